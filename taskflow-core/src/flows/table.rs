//! What the tables of flows and of tasks have in common.

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::FromSql;
use serde_json::Value;

use super::FlowError;
use crate::store::sql::{Json, Millis};
use crate::{StoreError, Tx};

/// Declares an enum that has the same `snake_case` names in JSON, in SQL and on the command line.
macro_rules! named_enum {
    ($(#[$attribute:meta])* pub enum $name:ident $variants:tt) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr)]
        #[derive(strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        $(#[$attribute])*
        pub enum $name $variants

        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign) -> rusqlite::Result<()> {
                rusqlite::ToSql::to_sql(<&str>::from(self), column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_str()?.parse().map_err(rusqlite::types::FromSqlError::other)
            }
        }
    };
}
pub(crate) use named_enum;

/// Which part of a list to fetch, counted from the newest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub limit: u32,
    pub offset: u32,
}

impl Default for Window {
    fn default() -> Self {
        Self { limit: 50, offset: 0 }
    }
}

/// Part of a list, newest first.
#[derive(Debug, Clone, PartialEq)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Where the next page starts, if there is one.
    pub next_offset: Option<u32>,
}

impl Window {
    /// The rows to ask for: one more than the limit shows whether the list goes on.
    pub fn rows(self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// This part of a whole list.
    pub fn cut<T>(self, all: Vec<T>) -> Page<T> {
        self.page(all.into_iter().skip(self.offset as usize).collect())
    }

    /// The page, from the items that start at the offset.
    pub fn page<T>(self, mut items: Vec<T>) -> Page<T> {
        let next_offset = (items.len() > self.limit as usize).then(|| self.offset.saturating_add(self.limit));
        items.truncate(self.limit as usize);
        Page { items, next_offset }
    }
}

/// Reads a row from left to right, which is much faster than finding each column by name.
pub(crate) struct Columns<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    pub fn of(row: &'a Row<'a>) -> Self {
        Self { row, next: 0 }
    }

    pub fn take<T: FromSql>(&mut self) -> rusqlite::Result<T> {
        self.next += 1;
        self.row.get(self.next - 1)
    }

    pub fn time(&mut self) -> rusqlite::Result<Timestamp> {
        self.take().map(|Millis(time)| time)
    }

    pub fn optional_time(&mut self) -> rusqlite::Result<Option<Timestamp>> {
        Ok(self.take::<Option<_>>()?.map(|Millis(time)| time))
    }

    pub fn json(&mut self) -> rusqlite::Result<Option<Value>> {
        Ok(self.take::<Option<_>>()?.map(|Json(value)| value))
    }
}

/// The transaction's time as it will be read back, so that a record equals its stored copy.
pub(crate) fn now(tx: &Tx) -> Timestamp {
    Timestamp::from_millisecond(tx.now().as_millisecond()).unwrap_or(tx.now())
}

/// The lowest `seq` of rows created at `time`.
pub(crate) fn first_seq(time: Timestamp) -> i64 {
    const COUNTER_BITS: u32 = 20;
    time.as_millisecond().clamp(0, (i64::MAX >> COUNTER_BITS) - 1) << COUNTER_BITS
}

#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub name: &'static str,
    pub id: &'static str,
}

impl Table {
    /// The `seq` for a new row that was created at `time`.
    pub fn next_seq(self, tx: &Tx, time: Timestamp) -> Result<i64, StoreError> {
        let first = first_seq(time);
        let sql = format!("SELECT max(seq) FROM {} WHERE seq BETWEEN ?1 AND ?1 + 0xFFFFF", self.name);
        let last: Option<i64> = tx.one(&sql, [first], |row| row.get(0))?.flatten();
        Ok(last.map_or(first, |last| last + 1))
    }

    /// The one id that starts with `prefix`, in either letter case.
    pub fn complete(self, tx: &Tx, prefix: &str) -> Result<Option<String>, FlowError> {
        let Self { name, id } = self;
        let sql = format!("SELECT {id} FROM {name} WHERE {id} >= ?1 AND {id} < ?1 || char(0x10FFFF) LIMIT 4");
        let mut ids: Vec<String> = tx.all(&sql, [prefix.to_lowercase()], |row| row.get(0))?;
        match ids.len() {
            _ if prefix.is_empty() => Ok(None),
            0 | 1 => Ok(ids.pop()),
            _ => Err(FlowError::Ambiguous { prefix: prefix.to_owned(), ids }),
        }
    }
}
