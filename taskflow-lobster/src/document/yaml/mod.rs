//! From YAML 1.2 or JSON text to a tree, within the limits on size, nesting and aliases.
//!
//! This reads the parser's events rather than going through serde, which would hide the tags that
//! swallow a leading `!`, and stop at the first repeated key.

mod scalar;
mod syntax_error;

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{Event, Options, Parser, Tag};

use super::problem::{Problem, Report};
use super::tree::{Entry, Kind, Node};
use super::{DEEPEST_NESTING, LARGEST_EXPANSION, LARGEST_FILE, MEBIBYTE};
use crate::js;
use crate::workflow::Span;

/// What a value weighs beside its text, so that aliases of empty values are not free.
const VALUE_WEIGHT: usize = 16;

/// The file's one document, unless its syntax is wrong.
pub fn parse(text: &str, is_json: bool, report: &mut Report) -> Option<Node> {
    let root = check_text(text, is_json, report).and_then(|()| {
        let anchors = HashMap::new();
        Builder { text, is_json, report, open: Vec::new(), anchors, expanded: 0, root: None }.build()
    });
    root.map_err(|problem| report.add(problem)).ok()
}

fn check_text(text: &str, is_json: bool, report: &mut Report) -> Result<(), Problem> {
    const SAVE_AS_UTF8: &str = "save the file as UTF-8";
    if text.len() > LARGEST_FILE {
        let message = format!("the file is larger than {} MiB", LARGEST_FILE / MEBIBYTE);
        return Err(Problem::error(
            &(0..0),
            message,
            "move data into files of its own, and read them in a step",
        ));
    }
    if text.contains('\0') {
        return Err(Problem::error(&(0..0), "the file has zero bytes in it, as UTF-16 does", SAVE_AS_UTF8));
    }
    if let Some((at, mark)) = text.match_indices(char::REPLACEMENT_CHARACTER).next() {
        report.warn(&(at..at + mark.len()), "a character here is not UTF-8, and is lost", SAVE_AS_UTF8);
    }
    if is_json {
        // JSON is YAML, so the YAML parser finds the places once the text is known to be JSON.
        let json = text.trim_start_matches('\u{feff}');
        serde_json::from_str::<IgnoredAny>(json).map_err(|error| syntax_error::in_json(text, &error))?;
    }
    Ok(())
}

/// A node with the size and depth that it has once its aliases are expanded.
#[derive(Clone)]
struct Measured {
    node: Node,
    weight: usize,
    height: usize,
}

/// A list or mapping whose end is still to come. A mapping's children are its keys and values in turn.
struct Open {
    span: Span,
    anchor: usize,
    children: Vec<Node>,
    weight: usize,
    height: usize,
}

struct Builder<'a, 'text> {
    text: &'a str,
    is_json: bool,
    report: &'a mut Report<'text>,
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    expanded: usize,
    root: Option<Node>,
}

impl Builder<'_, '_> {
    fn build(mut self) -> Result<Node, Problem> {
        let mut options = Options::default();
        options.set_emit_comments(false);
        for event in Parser::new_from_str_with_options(self.text, options) {
            let (event, place) = event.map_err(|error| syntax_error::in_yaml(self.text, &error))?;
            let span = place.byte_range().unwrap_or_default();
            if let Some(tag) = event.tag().filter(|tag| tag.is_custom()) {
                self.warn_of_tag(
                    tag,
                    &place.tag_span().and_then(|tag| tag.byte_range()).unwrap_or(span.clone()),
                );
            }
            self.accept(event, span)?;
        }
        Ok(self.root.unwrap_or(Node { kind: Kind::Null, span: 0..0 }))
    }

    fn accept(&mut self, event: Event, span: Span) -> Result<(), Problem> {
        match event {
            Event::DocumentStart { .. } if self.root.is_some() => {
                let fix = "remove this `---`, or give each workflow a file of its own";
                return Err(Problem::error(&span, "a second YAML document starts here", fix));
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let node = Node { kind: scalar::resolve(&value, style, tag.as_deref()), span };
                self.attach(Measured { node, weight: VALUE_WEIGHT + value.len(), height: 0 }, anchor_id);
            }
            Event::Alias { anchor_id, .. } => self.expand(anchor_id, span)?,
            Event::SequenceStart { anchor_id: anchor, .. }
            | Event::MappingStart { anchor_id: anchor, .. } => {
                self.check_depth(1, &span)?;
                self.open.push(Open { span, anchor, children: Vec::new(), weight: VALUE_WEIGHT, height: 1 });
            }
            Event::SequenceEnd { .. } => self.close(&span, |_, children| Kind::List(children.into())),
            Event::MappingEnd { .. } => self.close(&span, Self::mapping),
            _ => {}
        }
        Ok(())
    }

    fn warn_of_tag(&mut self, tag: &Tag, span: &Span) {
        let message = format!("YAML takes `{}` for a tag and drops it from the value", tag.original());
        self.report.warn(span, message, "put a value that starts with `!` in quotes");
    }

    fn check_depth(&self, height: usize, span: &Span) -> Result<(), Problem> {
        if self.open.len() + height > DEEPEST_NESTING {
            return Err(syntax_error::too_deep(span));
        }
        Ok(())
    }

    fn expand(&mut self, anchor: usize, span: Span) -> Result<(), Problem> {
        let Some(mut named) = self.anchors.get(&anchor).cloned() else {
            return Err(Problem::error(
                &span,
                "this alias is inside the value that it names",
                "write the value out",
            ));
        };
        self.check_depth(named.height, &span)?;
        self.expanded += named.weight;
        if self.expanded > LARGEST_EXPANSION {
            let message = format!("the aliases stand for more than {} MiB", LARGEST_EXPANSION / MEBIBYTE);
            return Err(Problem::error(&span, message, "use fewer aliases of large values"));
        }
        named.node.span = span;
        self.attach(named, 0);
        Ok(())
    }

    fn close(&mut self, last: &Span, kind: fn(&mut Self, Vec<Node>) -> Kind) {
        let Some(Open { span, anchor, children, weight, height }) = self.open.pop() else { return };
        // A block has no closing bracket, and its end is reported where the next thing starts.
        let end = children.last().filter(|_| last.is_empty()).map_or(last.end, |child| child.span.end);
        let node = Node { kind: kind(self, children), span: span.start..end.max(span.start) };
        self.attach(Measured { node, weight, height }, anchor);
    }

    fn mapping(&mut self, children: Vec<Node>) -> Kind {
        let mut entries = IndexMap::with_capacity(children.len() / 2);
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let name = self.key_name(&key);
            let entry = Entry { key: name.clone(), key_span: key.span.clone(), value };
            if entries.insert(name.clone(), entry).is_some() {
                // `JSON.parse` lets the last one win, so Lobster loads such a file.
                let problem = if self.is_json { Problem::warning } else { Problem::error };
                self.report.add(problem(
                    &key.span,
                    format!("`{name}` is here twice"),
                    "remove one of the two",
                ));
            }
        }
        Kind::Map(entries.into_values().collect())
    }

    fn key_name(&mut self, key: &Node) -> Rc<str> {
        match &key.kind {
            Kind::Text(name) => name.clone(),
            Kind::Null => "".into(),
            Kind::Bool(_) | Kind::Number(_) => js::compact(&key.to_value()).into(),
            Kind::List(_) | Kind::Map(_) => {
                let message = "YAML reads this as a key, and nothing replaces it";
                self.report.warn(
                    &key.span,
                    message,
                    "write an arg as `${name}`, and put text with brackets in quotes",
                );
                self.text.get(key.span.clone()).unwrap_or_default().into()
            }
        }
    }

    fn attach(&mut self, child: Measured, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, child.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(child.node);
            return;
        };
        parent.weight += child.weight;
        parent.height = parent.height.max(child.height + 1);
        parent.children.push(child.node);
    }
}
