//! A form made from a JSON Schema, and the JSON that its fields amount to.
//!
//! Whether that fits the schema is for the gate to say.

use askama::Template;
use askama::filters::HtmlSafe;
use serde_json::{Map, Value};

use super::visitor::Submission;

/// A text that may be longer than this gets several lines.
const LONGEST_LINE: u64 = 120;

#[derive(Template)]
#[template(path = "parts/form.html")]
pub struct Form {
    fields: Vec<Field>,
}

impl HtmlSafe for Form {}

struct Field {
    /// The property that it sets. Without one, it is the whole answer.
    property: Option<String>,
    label: String,
    help: String,
    required: bool,
    control: Control,
    /// As the browser sends them. A choice is sent as its JSON.
    entries: Vec<String>,
}

enum Control {
    Line,
    Paragraphs,
    Number,
    OneOf(Vec<Value>),
    SomeOf(Vec<Value>),
    /// A list of texts.
    Lines,
    Json,
}

impl Form {
    pub fn new(schema: &Value, defaults: Option<&Value>) -> Self {
        let defaults = defaults.or(schema.get("default"));
        let Some(properties) = schema["properties"].as_object().filter(|properties| !properties.is_empty())
        else {
            return Self { fields: vec![Field::new(None, schema, true, defaults)] };
        };
        let field = |(name, property): (&String, _)| {
            let required =
                schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name));
            Field::new(Some(name), property, required, defaults.and_then(|defaults| defaults.get(name)))
        };
        Self { fields: properties.iter().map(field).collect() }
    }

    pub fn fill(&mut self, sent: &Submission) {
        for (place, field) in self.fields.iter_mut().enumerate() {
            field.entries = sent.all(&format!("field{place}")).map(Into::into).collect();
        }
    }

    pub fn answer(&self) -> Result<Value, String> {
        let mut answer = Map::new();
        for field in &self.fields {
            match (&field.property, field.value()?) {
                (None, Some(whole)) => return Ok(whole),
                (Some(property), Some(value)) => drop(answer.insert(property.clone(), value)),
                (_, None) if field.required => return Err(format!("`{}` needs an answer", field.label)),
                (_, None) => {}
            }
        }
        Ok(answer.into())
    }
}

impl Field {
    fn new(property: Option<&String>, schema: &Value, required: bool, default: Option<&Value>) -> Self {
        let control = Control::of(schema);
        Self {
            property: property.cloned(),
            label: schema["title"].as_str().or(property.map(String::as_str)).unwrap_or("Your answer").into(),
            help: schema["description"].as_str().unwrap_or_default().into(),
            required,
            entries: default
                .or(schema.get("default"))
                .map(|value| control.entries(value))
                .unwrap_or_default(),
            control,
        }
    }

    fn text(&self) -> &str {
        self.entries.first().map_or("", String::as_str)
    }

    fn has_chosen(&self, choice: &Value) -> bool {
        self.entries.contains(&choice.to_string())
    }

    /// `None` if it was left blank.
    fn value(&self) -> Result<Option<Value>, String> {
        let (text, label) = (self.text(), &self.label);
        let json = |text: &str| {
            serde_json::from_str(text).map_err(|error| format!("`{label}` is not JSON: {error}"))
        };
        let is_list = matches!(self.control, Control::SomeOf(_) | Control::Lines);
        if text.trim().is_empty() && !(is_list && self.required) {
            return Ok(None);
        }
        Ok(Some(match self.control {
            Control::Line | Control::Paragraphs => text.into(),
            Control::Number => number(text.trim()).ok_or_else(|| format!("`{label}` must be a number"))?,
            Control::OneOf(_) | Control::Json => json(text)?,
            Control::SomeOf(_) => self.entries.iter().map(|entry| json(entry)).collect::<Result<_, _>>()?,
            Control::Lines => text.lines().map(str::trim).filter(|line| !line.is_empty()).collect(),
        }))
    }
}

impl Control {
    fn of(schema: &Value) -> Self {
        let is_short = schema["maxLength"].as_u64().is_some_and(|most| most <= LONGEST_LINE)
            || schema.get("pattern").or(schema.get("format")).is_some();
        match schema["type"].as_str() {
            _ if let Some(choices) = schema["enum"].as_array() => Self::OneOf(choices.clone()),
            Some("boolean") => Self::OneOf(vec![true.into(), false.into()]),
            Some("number" | "integer") => Self::Number,
            Some("string") if is_short => Self::Line,
            Some("string") => Self::Paragraphs,
            Some("array") if let Some(choices) = schema["items"]["enum"].as_array() => {
                Self::SomeOf(choices.clone())
            }
            Some("array") if schema["items"]["type"] == "string" => Self::Lines,
            _ => Self::Json,
        }
    }

    fn entries(&self, value: &Value) -> Vec<String> {
        match (self, value) {
            (Self::Line | Self::Paragraphs, Value::String(text)) => vec![text.clone()],
            (Self::SomeOf(_), Value::Array(chosen)) => chosen.iter().map(Value::to_string).collect(),
            (Self::Lines, Value::Array(lines)) => {
                vec![lines.iter().map(caption).collect::<Vec<_>>().join("\n")]
            }
            (Self::Json, value) => vec![format!("{value:#}")],
            (_, value) => vec![value.to_string()],
        }
    }
}

fn caption(choice: &Value) -> String {
    match choice {
        Value::String(text) => text.clone(),
        Value::Bool(yes) => if *yes { "Yes" } else { "No" }.into(),
        other => other.to_string(),
    }
}

/// Browsers allow spellings that JSON does not, such as `.5` and `007`.
fn number(text: &str) -> Option<Value> {
    let fraction = || serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number);
    text.parse::<i64>().ok().map(Value::from).or_else(fraction)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Value {
        json!({"type": "object", "required": ["tone"], "properties": {
            "tone": {"enum": ["calm", 2, null]},
            "urgent": {"type": "boolean"},
            "points": {"type": "integer", "default": 5},
            "note": {"type": "string"},
            "desks": {"type": "array", "items": {"enum": ["rates", "fx"]}},
            "names": {"type": "array", "items": {"type": "string"}},
            "extra": {"type": "object"},
        }})
    }

    fn answer(schema: &Value, body: &str) -> Result<Value, String> {
        let mut form = Form::new(schema, None);
        form.fill(&Submission::parse(body.as_bytes()));
        form.answer()
    }

    #[test]
    fn an_untouched_form_answers_with_its_defaults() {
        let defaults = json!({
            "tone": null, "urgent": false, "note": "a\nb", "desks": ["fx"], "names": ["x", "y"], "extra": {"k": 1},
        });
        let mut expected = defaults.clone();
        expected["points"] = 5.into();
        assert_eq!(Form::new(&schema(), Some(&defaults)).answer(), Ok(expected));
    }

    #[test]
    fn fields_keep_their_types_and_blank_ones_are_left_out() {
        let body = r#"field0=2&field2=007&field3=1%0D%0A2&field4="rates"&field4="fx"&field5=&field6=+"#;
        let expected = json!({"tone": 2, "points": 7, "note": "1\n2", "desks": ["rates", "fx"]});
        assert_eq!(answer(&schema(), body), Ok(expected));
        assert_eq!(answer(&json!({"type": "string"}), "field0=42"), Ok(json!("42")));
    }

    #[test]
    fn a_field_that_cannot_be_read_is_named() {
        assert_eq!(answer(&schema(), "").unwrap_err(), "`tone` needs an answer");
        assert_eq!(answer(&schema(), "field0=2&field2=NaN").unwrap_err(), "`points` must be a number");
        assert!(answer(&schema(), "field0=2&field6={").unwrap_err().starts_with("`extra` is not JSON"));
    }
}
