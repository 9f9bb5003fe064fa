//! The kinds of value that keys have: how each is read, and its JSON Schema.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::field::{Keys, Shape};
use super::problem::Report;
use super::tree::{Entry, Kind, Node};
use crate::js;
use crate::workflow::{ArgType, OnError};

macro_rules! shapes {
    ($($shape:ty: $expected:literal, $example:literal, $read:expr;)+) => {
        $(impl Shape for $shape {
            const EXPECTED: &'static str = $expected;
            const EXAMPLE: &'static str = $example;

            fn read(node: &Node) -> Option<Self> {
                let read: fn(&Node) -> Option<Self> = $read;
                read(node)
            }
        })+
    };
}

shapes! {
    String: "text", "\"some text\"", |node| node.text().map(str::to_owned);
    Name: "a name", "some_name", |node| node.text().filter(|name| !name.is_empty()).map(|name| Self(name.into()));
    Scalar: "text", "\"some text\"", scalar;
    bool: "true or false", "true", deserialize;
    Value: "a value", "VALUE", |node| Some(node.to_value());
    Vec<Value>: "a list", "[a, b]", deserialize;
    Map<String, Value>: "a mapping", "{type: object}", deserialize;
    Count: "a whole number above 0", "3", |node| whole(node, f64::INFINITY).map(Self);
    Timeout: "a whole number of milliseconds, from 1 to 2147483647", "30000", timeout;
    Delay: "a number of milliseconds", "1000", delay;
    Dollars: "an amount of US dollars", "0.50", dollars;
    OnError: "`stop`, `continue` or `skip_rest`", "continue", deserialize;
    Backoff: "`fixed` or `exponential`", "exponential", deserialize;
    Finish: "`all` or `any`", "all", deserialize;
    OverLimit: "`warn` or `stop`", "stop", deserialize;
    ArgType: "`string`, `number`, `integer`, `boolean`, `array` or `object`", "string", deserialize;
}

#[derive(JsonSchema)]
#[schemars(inline)]
pub struct Name(#[schemars(length(min = 1))] pub String);

// Text that may be written without quotes even when it looks like a number.
#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number", "boolean"]))]
pub struct Scalar(pub String);

#[derive(JsonSchema)]
#[schemars(inline)]
pub struct Count(pub NonZeroU32);

#[derive(JsonSchema)]
#[schemars(inline, extend("type" = "integer", "minimum" = 1, "maximum" = i32::MAX))]
pub struct Timeout(#[schemars(with = "f64")] pub Duration);

#[derive(JsonSchema)]
#[schemars(inline, extend("minimum" = 0))]
pub struct Delay(#[schemars(with = "f64")] pub Duration);

#[derive(JsonSchema)]
#[schemars(inline, extend("minimum" = 0))]
pub struct Dollars(pub f64);

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Backoff {
    /// The same delay each time.
    Fixed,
    /// Double the delay each time, up to `max_delay_ms`.
    Exponential,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// Wait for every branch, then fail if one did.
    All,
    /// Take the first branch to succeed, and stop the rest.
    Any,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OverLimit {
    /// Say so, and go on.
    Warn,
    /// Fail the flow.
    Stop,
}

/// A value that its reader takes apart. `T` is there for the schema.
pub struct Nested<T, const IS_LIST: bool>(pub Node, PhantomData<T>);
pub type Mapping<T> = Nested<T, false>;
pub type NamesTo<T> = Mapping<IndexMap<String, T>>;
pub type ListOf<T> = Nested<Vec<T>, true>;

impl<T> Mapping<T> {
    pub fn entries(&self) -> &[Entry] {
        self.0.entries().unwrap_or_default()
    }
}

impl<T: Keys> Mapping<T> {
    pub fn keys(&self, report: &mut Report) -> T {
        T::of(&self.0, report)
    }
}

impl<T> ListOf<T> {
    pub fn items(&self) -> &[Node] {
        self.0.items().unwrap_or_default()
    }
}

impl<T, const IS_LIST: bool> Shape for Nested<T, IS_LIST> {
    const EXPECTED: &'static str = if IS_LIST { "a list of one or more steps" } else { "a mapping" };
    const EXAMPLE: &'static str = if IS_LIST { "[{id: hello, run: echo hello}]" } else { "{KEY: VALUE}" };

    fn read(node: &Node) -> Option<Self> {
        let fits = if IS_LIST {
            node.items().is_some_and(|items| !items.is_empty())
        } else {
            node.entries().is_some()
        };
        fits.then(|| Self(node.clone(), PhantomData))
    }
}

impl<T: JsonSchema, const IS_LIST: bool> JsonSchema for Nested<T, IS_LIST> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut schema = generator.subschema_for::<T>();
        if IS_LIST {
            schema.insert("minItems".into(), 1.into());
        }
        schema
    }
}

fn deserialize<T: for<'de> Deserialize<'de>>(node: &Node) -> Option<T> {
    serde_json::from_value(node.to_value()).ok()
}

fn scalar(node: &Node) -> Option<Scalar> {
    let is_scalar = matches!(node.kind, Kind::Text(_) | Kind::Number(_) | Kind::Bool(_));
    is_scalar.then(|| Scalar(js::text_of(&node.to_value())))
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
fn whole(node: &Node, largest: f64) -> Option<NonZeroU32> {
    let number = node.number().filter(|&number| number.fract() == 0.0 && number <= largest)?;
    NonZeroU32::new(number as u32)
}

fn timeout(node: &Node) -> Option<Timeout> {
    whole(node, i32::MAX.into()).map(|millis| Timeout(Duration::from_millis(millis.get().into())))
}

fn delay(node: &Node) -> Option<Delay> {
    let millis = node.number().filter(|&millis| millis.is_finite() && millis >= 0.0)?;
    Some(Delay(Duration::from_secs_f64(millis.min(u32::MAX.into()) / 1000.0)))
}

/// Lobster takes a number in quotes too.
fn dollars(node: &Node) -> Option<Dollars> {
    let amount = node.number().or_else(|| node.text()?.trim().parse().ok())?;
    (amount.is_finite() && amount >= 0.0).then_some(Dollars(amount))
}
