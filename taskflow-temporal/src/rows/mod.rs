//! The rows of the embedded driver's tables, outside any database, and the changes between two sets of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::store::sql::Json;
use taskflow_core::{StoreError, Tx, id};

pub struct Table {
    name: &'static str,
    /// The columns that name a row in every store.
    key: &'static [&'static str],
    /// A column that only numbers the rows of one store, and stays there.
    serial: Option<&'static str>,
}

const fn table(name: &'static str, key: &'static [&'static str]) -> Table {
    Table { name, key, serial: None }
}

/// In each group, a table comes before those that refer to it.
pub const MAIL: &[Table] = &[
    Table { serial: Some("seq"), ..table("letters", &["key"]) },
    table("deliveries", &["letter", "destination"]),
];
pub const SUBJECT: &[Table] = &[
    table("alerts", &["subject"]),
    table("cron_jobs", &["id"]),
    table("cron_definitions", &["job_id"]),
    table("cron_broken_files", &["path"]),
    table("cron_runs", &["id"]),
];
pub const SESSION: &[Table] = &[
    table("sessions", &["id"]),
    Table { serial: Some("id"), ..table("session_summaries", &["session", "run_id"]) },
    table("session_notes", &["session", "id"]),
    table("session_stories", &["session", "key", "destination", "run_id"]),
];

/// The key's columns, and then the others in the table's order.
type Row = Vec<Value>;

/// By table, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows(BTreeMap<String, Vec<Row>>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub table: String,
    /// Only the key of a row that is `gone`.
    row: Row,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    gone: bool,
    /// The fingerprint of the row that this replaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    was: Option<String>,
}

fn tables() -> impl DoubleEndedIterator<Item = &'static Table> {
    [MAIL, SUBJECT, SESSION].into_iter().flatten()
}

impl Rows {
    pub fn read(tx: &Tx, groups: &[&[Table]]) -> Result<Self, StoreError> {
        let mut rows = Self::default();
        for table in groups.iter().copied().flatten() {
            let columns: Vec<_> = table.columns(tx)?.iter().map(|column| portable(column)).collect();
            let order = table.serial.map_or_else(|| table.key.join(", "), Into::into);
            let sql =
                format!("SELECT json_array({}) FROM {} ORDER BY {order}", columns.join(", "), table.name);
            rows.0.insert(table.name.into(), tx.all(&sql, [], |row| row.get(0).map(|Json(row)| row))?);
        }
        Ok(rows)
    }

    pub fn write(&self, tx: &Tx) -> Result<(), StoreError> {
        write(tx, &Self::default().changes_to(self))
    }

    pub fn has(&self, table: &str) -> bool {
        !self.of(table).is_empty()
    }

    /// Takes out the letters that `others` has too, with their deliveries.
    pub fn split_off_mail(&mut self, others: &Self) -> Self {
        let keys: HashSet<_> = others.of("letters").iter().map(|letter| letter.first()).collect();
        let take = |table: &Table| {
            let rows = self.0.entry(table.name.into()).or_default();
            (table.name.into(), rows.extract_if(.., |row| keys.contains(&row.first())).collect())
        };
        Self(MAIL.iter().map(take).collect())
    }

    /// Removals come first, those of rows that refer to others before the rest.
    pub fn changes_to(&self, next: &Self) -> Vec<Change> {
        let (mut removed, mut put) = (Vec::new(), Vec::new());
        for table in tables() {
            let change = |row: &[Value], gone, was: Option<&Row>| Change {
                table: table.name.into(),
                row: row.to_vec(),
                gone,
                was: was.map(fingerprint),
            };
            let mut before: HashMap<_, _> =
                self.of(table.name).iter().map(|row| (table.key_of(row), row)).collect();
            for row in next.of(table.name) {
                let was = before.remove(table.key_of(row));
                put.extend((was != Some(row)).then(|| change(row, false, was)));
            }
            let left = self.of(table.name).iter().filter(|row| before.contains_key(table.key_of(row)));
            removed.extend(left.map(|row| change(table.key_of(row), true, Some(row))));
        }
        removed.into_iter().rev().chain(put).collect()
    }

    /// Leaves alone a row that is no longer what the change was made to.
    pub fn apply(&mut self, changes: &[Change]) {
        for table in tables().filter(|table| changes.iter().any(|change| change.table == table.name)) {
            let rows = self.0.entry(table.name.into()).or_default();
            let places: HashMap<_, _> =
                rows.iter().enumerate().map(|(place, row)| (table.key_of(row).to_vec(), place)).collect();
            for Change { row, gone, was, .. } in changes.iter().filter(|change| change.table == table.name) {
                match places.get(table.key_of(row)).and_then(|&place| rows.get_mut(place)) {
                    Some(now) if Some(fingerprint(now)) == *was => {
                        *now = if *gone { Row::new() } else { row.clone() }
                    }
                    None if was.is_none() => rows.push(row.clone()),
                    _ => {}
                }
            }
            rows.retain(|row| !row.is_empty());
        }
    }

    fn of(&self, table: &str) -> &[Row] {
        self.0.get(table).map_or(&[], Vec::as_slice)
    }
}

/// Makes the changes in a database. A row from before a column was added gives that its default.
pub fn write(tx: &Tx, changes: &[Change]) -> Result<(), StoreError> {
    for alike in changes.chunk_by(|one, next| one.table == next.table) {
        let Some(table) = tables().find(|table| alike.iter().any(|change| change.table == table.name)) else {
            continue;
        };
        let (name, columns) = (table.name, table.columns(tx)?);
        for Change { row, gone, .. } in alike {
            let columns = &columns[..row.len().min(columns.len())];
            let values: Vec<_> =
                columns.iter().enumerate().map(|(index, column)| local(column, index)).collect();
            let (columns, values) = (columns.join(", "), values.join(", "));
            let sql = if *gone {
                format!("DELETE FROM {name} WHERE ({columns}) = ({values})")
            } else {
                format!(
                    "INSERT INTO {name} ({columns}) VALUES ({values}) ON CONFLICT DO UPDATE SET ({columns}) = ({values})"
                )
            };
            tx.run(&sql, [Json(row)])?;
        }
    }
    Ok(())
}

impl Table {
    fn columns(&self, tx: &Tx) -> Result<Vec<String>, StoreError> {
        let all =
            tx.all("SELECT name FROM pragma_table_info(?)", [self.name], |row| row.get::<_, String>(0))?;
        let others =
            all.into_iter().filter(|column| !self.key.contains(&&**column) && self.serial != Some(column));
        Ok(self.key.iter().map(|&column| column.into()).chain(others).collect())
    }

    fn key_of<'a>(&self, row: &'a [Value]) -> &'a [Value] {
        row.get(..self.key.len()).unwrap_or(row)
    }
}

/// A delivery names its letter by serial number within a store, and by key outside.
fn portable(column: &str) -> String {
    if column == "letter" { "(SELECT key FROM letters WHERE seq = letter)" } else { column }.into()
}

fn local(column: &str, index: usize) -> String {
    let value = format!("?1 ->> {index}");
    if column == "letter" { format!("(SELECT seq FROM letters WHERE key = {value})") } else { value }
}

fn fingerprint(row: &Row) -> String {
    id::digest(Value::from(row.as_slice()).to_string()).split_off(48)
}

#[cfg(test)]
mod tests;
