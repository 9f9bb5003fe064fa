//! The top-level steps and what connects them, in the text that Lobster prints.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::{details, kind};
use crate::expr::{Args, Reference, Scope, Stdin, ValueTemplate};
use crate::js;
use crate::workflow::{Action, Step, Workflow};

const LONGEST_DETAILS: usize = 80;
const LONGEST_CONDITION: usize = 70;
/// A line break in a label, as Mermaid spells it.
const BREAK: &str = r"\n";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum GraphFormat {
    #[default]
    Mermaid,
    Dot,
    Ascii,
}

struct Node<'a> {
    step: &'a Step,
    label: String,
}

/// Between two nodes, by position.
#[derive(PartialEq, Eq, Hash)]
struct Edge {
    from: usize,
    to: usize,
    label: String,
}

/// The graph's text, without a final newline.
pub fn graph(workflow: &Workflow, args: Args, format: GraphFormat) -> String {
    let scope = Scope::new(args);
    let nodes: Vec<_> = workflow.steps.iter().map(|step| Node { step, label: label(step, &scope) }).collect();
    let edges = edges(&nodes);
    let lines = match format {
        GraphFormat::Mermaid => mermaid(&nodes, &edges),
        GraphFormat::Dot => dot(&nodes, &edges),
        GraphFormat::Ascii => ascii(&nodes, &edges),
    };
    lines.join("\n")
}

fn label(step: &Step, scope: &Scope) -> String {
    match details(step, scope) {
        details if details.is_empty() => step.id.clone(),
        details => format!("{}{BREAK}{}", step.id, shorten(&details, LONGEST_DETAILS)),
    }
}

fn shorten(text: &str, longest: usize) -> String {
    if js::prefix(text, longest) == text {
        text.to_owned()
    } else {
        format!("{}…", js::prefix(text, longest - 1))
    }
}

fn edges(nodes: &[Node]) -> IndexSet<Edge> {
    let positions: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (&node.step.id, at)).collect();
    let mut edges = IndexSet::new();
    for (to, node) in nodes.iter().enumerate() {
        edges.extend(to.checked_sub(1).map(|from| Edge { from, to, label: "next".into() }));
        for (label, references) in inputs(node.step) {
            let sources = references.iter().filter_map(|reference| match reference {
                Reference::Step(reference) => positions.get(&reference.step),
                Reference::Arg(_) => None,
            });
            edges.extend(sources.map(|&from| Edge { from, to, label: label.clone() }));
        }
    }
    edges
}

/// The references in each part of a step that gets an edge, with that edge's label.
fn inputs(step: &Step) -> impl Iterator<Item = (String, Vec<Reference>)> {
    let in_text = |text: &str| Reference::find_all(text).map(|(reference, _)| reference).collect();
    let stdin = step.stdin.as_ref().map(|stdin| match stdin {
        Stdin::Step(reference) => vec![Reference::Step(reference.clone())],
        Stdin::Text(template) => in_text(template.source()),
        Stdin::Literal(value) => ValueTemplate(value.clone()).references(),
    });
    let action = match &step.action {
        Action::ForEach(each) => vec![Reference::Step(each.items.clone())],
        Action::Added(added) => added.body.references(),
        _ => Vec::new(),
    };
    let when = step.when.as_ref().map(ToString::to_string).unwrap_or_default();
    [
        ("stdin".to_owned(), stdin.unwrap_or_default()),
        (kind(step).to_owned(), action),
        (shorten(&format!("when: {}", when.trim()), LONGEST_CONDITION), in_text(&when)),
    ]
    .into_iter()
}

fn mermaid(nodes: &[Node], edges: &IndexSet<Edge>) -> Vec<String> {
    let escape = |text: &str| {
        let entities = [('&', "&amp;"), ('"', "&quot;"), ('<', "&lt;"), ('>', "&gt;"), ('|', "&#124;")];
        entities.iter().fold(text.to_owned(), |text, (letter, entity)| text.replace(*letter, entity))
    };
    let names = mermaid_names(nodes);
    let mut lines = vec!["flowchart TD".to_owned()];
    lines.extend(nodes.iter().zip(&names).map(|(Node { step, label }, name)| {
        let (open, close) = if step.approval.is_some() { ('{', '}') } else { ('[', ']') };
        format!("  {name}{open}\"{}\"{close}", escape(label))
    }));
    lines.push(String::new());
    lines.extend(
        edges
            .iter()
            .map(|edge| format!("  {} -->|{}| {}", names[edge.from], escape(&edge.label), names[edge.to])),
    );
    lines
}

/// A distinct name for each node, in the letters that Mermaid allows.
fn mermaid_names(nodes: &[Node]) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut last_suffix = HashMap::new();
    let name_of = |node: &Node| {
        let plain = node.step.id.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let starts_with_digit = plain.starts_with(|letter: char| letter.is_ascii_digit());
        let mut name = if starts_with_digit { format!("s_{plain}") } else { plain.clone() };
        let suffix = last_suffix.entry(plain.clone()).or_insert(1);
        while !taken.insert(name.clone()) {
            *suffix += 1;
            name = format!("{plain}_{suffix}");
        }
        name
    };
    nodes.iter().map(name_of).collect()
}

fn dot(nodes: &[Node], edges: &IndexSet<Edge>) -> Vec<String> {
    let quote = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
    let name = |at: usize| quote(&nodes[at].step.id);
    let mut lines = vec!["digraph workflow {".to_owned(), "  rankdir=TB;".to_owned()];
    lines.extend(nodes.iter().map(|Node { step, label }| {
        let shape = if step.approval.is_some() { "diamond" } else { "box" };
        format!("  {} [shape={shape},label={}];", quote(&step.id), quote(label))
    }));
    lines.push(String::new());
    lines.extend(
        edges.iter().map(|edge| {
            format!("  {} -> {} [label={}];", name(edge.from), name(edge.to), quote(&edge.label))
        }),
    );
    lines.push("}".into());
    lines
}

fn ascii(nodes: &[Node], edges: &IndexSet<Edge>) -> Vec<String> {
    let name = |at: usize| &nodes[at].step.id;
    let mut lines = ["Workflow Graph", "", "Nodes:"].map(String::from).to_vec();
    lines.extend(nodes.iter().map(|Node { step, label }| {
        let details = label.split(BREAK).nth(1).map(|details| format!(" ({details})"));
        format!("- {} [{}]{}", step.id, kind(step), details.unwrap_or_default())
    }));
    lines.extend(["", "Edges:"].map(String::from));
    lines.extend(
        edges.iter().map(|edge| format!("- {} -> {} ({})", name(edge.from), name(edge.to), edge.label)),
    );
    lines.extend(edges.is_empty().then(|| "- (none)".to_owned()));
    lines
}
