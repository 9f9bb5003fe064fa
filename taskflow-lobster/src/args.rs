//! Gives a workflow's args their values: the defaults, then whatever the caller passed.

use serde_json::{Map, Value};

use crate::expr::{Arg, Args, Origin};
use crate::workflow::{ArgSpec, ArgType, Workflow};
use crate::{js, spelling};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgError {
    #[error("`--arg {0}` has no value; write `--arg NAME=VALUE`")]
    NoValue(String),
    #[error("the workflow has no arg `{name}`; did you mean `{meant}`?")]
    Misspelt { name: String, meant: String },
    #[error(
        "the list `{0}` was given text with a comma, which could be one item or several; \
         repeat `--arg {0}=ITEM`, or write JSON: `--arg '{0}=[\"a\",\"b\"]'`"
    )]
    AmbiguousList(String),
    #[error(
        "arg `{name}` must be {}, but it is {found}; pass one such as `--arg {name}={}`",
        .kind.noun(), .kind.example()
    )]
    WrongType { name: String, kind: ArgType, found: String },
    #[error("a required arg has no value; pass {}", .0.iter().map(|name| format!("`--arg {name}=VALUE`")).collect::<Vec<_>>().join(" and "))]
    Missing(Vec<String>),
}

impl ArgType {
    pub fn admits(self, value: &Value) -> bool {
        match self {
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            _ => Self::of(value) == Some(self),
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::String => "text",
            Self::Number => "a number",
            Self::Integer => "a whole number",
            Self::Boolean => "true or false",
            Self::Array => "a list",
            Self::Object => "an object",
        }
    }

    fn example(self) -> &'static str {
        match self {
            Self::String => "TEXT",
            Self::Number => "2.5",
            Self::Integer => "3",
            Self::Boolean => "true",
            Self::Array => r#"'["a","b"]'"#,
            Self::Object => r#"'{"key":"value"}'"#,
        }
    }

    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::Bool(_) => Some(Self::Boolean),
            Value::Number(_) => Some(Self::Number),
            Value::String(_) => Some(Self::String),
            Value::Array(_) => Some(Self::Array),
            Value::Object(_) => Some(Self::Object),
        }
    }

    /// The value of this type that `text` spells, or else the text.
    pub fn convert(self, text: &str) -> Value {
        let parsed = match self {
            Self::String => None,
            Self::Boolean => js::parse(&text.to_ascii_lowercase()).ok(),
            _ => js::parse(text).ok(),
        };
        parsed.filter(|value| self.admits(value)).unwrap_or_else(|| text.into())
    }
}

impl ArgSpec {
    fn expected(&self) -> Option<ArgType> {
        self.kind.or_else(|| ArgType::of(self.default.as_ref()?))
    }
}

pub(crate) fn default_args<'a>(specs: impl Iterator<Item = (&'a String, &'a ArgSpec)>) -> Args {
    let default = |spec: &ArgSpec| Some(Arg { value: spec.default.clone()?, origin: Origin::Author });
    specs.filter_map(|(name, spec)| Some((name.clone(), default(spec)?))).collect()
}

impl Workflow {
    /// The args that have a default, with that value.
    pub fn default_args(&self) -> Args {
        default_args(self.args.iter())
    }

    /// The values of `--arg NAME=VALUE` flags, each in its arg's declared type or that of its default.
    /// A list takes JSON, or one item a flag.
    pub fn parse_arg_flags(&self, flags: &[String]) -> Result<Map<String, Value>, ArgError> {
        let mut values = Map::new();
        for flag in flags {
            let pair = flag.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, text) = pair.ok_or_else(|| ArgError::NoValue(flag.clone()))?;
            let value = self.parse_arg(name, text)?;
            match (values.get_mut(name), value) {
                (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
                (_, value) => drop(values.insert(name.to_owned(), value)),
            }
        }
        Ok(values)
    }

    fn parse_arg(&self, name: &str, text: &str) -> Result<Value, ArgError> {
        let Some(spec) = self.args.get(name) else {
            return match spelling::closest(name, self.args.keys().map(String::as_str)) {
                Some(meant) => Err(ArgError::Misspelt { name: name.into(), meant: meant.into() }),
                None => Ok(text.into()),
            };
        };
        let kind = spec.expected().unwrap_or(ArgType::String);
        match (kind, kind.convert(text)) {
            (ArgType::Array, Value::String(_)) if text.contains(',') => {
                Err(ArgError::AmbiguousList(name.into()))
            }
            (ArgType::Array, Value::String(_)) if text.is_empty() => Ok(Value::Array(Vec::new())),
            (ArgType::Array, item @ Value::String(_)) => Ok(Value::Array(vec![item])),
            (_, value) => Ok(value),
        }
    }

    /// The args of a run that a person or a program started with `passed`.
    pub fn bind_passed(&self, passed: Map<String, Value>) -> Result<Args, ArgError> {
        self.bind(
            passed.into_iter().map(|(name, value)| (name, Arg { value, origin: Origin::Argument })).collect(),
        )
    }

    /// The args of a run as a child. A template only yields text, so text takes an arg's declared type.
    pub fn bind_as_child(&self, mut given: Args) -> Result<Args, ArgError> {
        for (name, arg) in &mut given {
            if let (Some(kind), Some(text)) =
                (self.args.get(name).and_then(|spec| spec.kind), arg.value.as_str())
            {
                arg.value = kind.convert(text);
            }
        }
        self.bind(given)
    }

    fn bind(&self, given: Args) -> Result<Args, ArgError> {
        for (name, Arg { value, .. }) in &given {
            let kind = self.args.get(name).and_then(|spec| spec.kind);
            if let Some(kind) = kind.filter(|kind| !value.is_null() && !kind.admits(value)) {
                let found = js::prefix(&js::compact(value), 60).to_owned();
                return Err(ArgError::WrongType { name: name.clone(), kind, found });
            }
        }
        let mut args = self.default_args();
        args.extend(given);
        let required = self.args.iter().filter(|(_, spec)| spec.required).map(|(name, _)| name);
        let missing: Vec<_> =
            required.filter(|&name| args.get(name).is_none_or(|arg| arg.value.is_null())).cloned().collect();
        if missing.is_empty() { Ok(args) } else { Err(ArgError::Missing(missing)) }
    }
}
