//! How the values in a condition compare.

use std::cmp::Ordering;

use serde_json::Value;

use crate::expr::{Datum, EvalError, Scope};
use crate::js;

pub(super) enum Operand {
    Absent,
    Scalar(Value),
    /// An array or an object. It may be large, so it is parsed only to be compared with another.
    Container(Datum),
}

impl Operand {
    pub fn read(datum: Datum, scope: &Scope) -> Result<Self, EvalError> {
        if let Datum::Json(json) = &datum
            && scope.read(json)?.trim_start().starts_with(['[', '{'])
        {
            return Ok(Self::Container(datum));
        }
        Ok(datum.value(scope)?.map_or(Self::Absent, Self::Scalar))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Absent => false,
            Self::Scalar(value) => js::is_truthy(value),
            Self::Container(_) => true,
        }
    }

    /// Strict and deep: absent is not `null`, and `"3"` is not `3`.
    pub fn equals(&self, other: &Self, scope: &Scope) -> Result<bool, EvalError> {
        Ok(match (self, other) {
            (Self::Absent, Self::Absent) => true,
            (Self::Scalar(left), Self::Scalar(right)) => same(left, right),
            (Self::Container(left), Self::Container(right)) => {
                left.value(scope)?.zip(right.value(scope)?).is_some_and(|(left, right)| same(&left, &right))
            }
            _ => false,
        })
    }

    /// Only numbers, and strings that spell one, have an order.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        self.number()?.partial_cmp(&other.number()?)
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Scalar(Value::Number(number)) => Some(js::to_f64(number)),
            Self::Scalar(Value::String(text)) => js::parse_number(text),
            _ => None,
        }
    }
}

/// Numbers compare as `Object.is` does: `1.0` is `1`, and `-0` is not `0`.
fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => js::to_f64(left).total_cmp(&js::to_f64(right)).is_eq(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}
