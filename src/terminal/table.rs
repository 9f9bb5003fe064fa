//! Tables for people.

use std::io;

use comfy_table::{Attribute, Cell, ContentArrangement, Row, Table, presets};

use super::inert;

/// One line a row. On a terminal, what does not fit is cut short.
pub fn print(
    header: &[&str],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(header.iter().map(|title| Cell::new(title).add_attribute(Attribute::Dim)));
    for cells in rows {
        let mut row = Row::from(cells.into_iter().map(|cell| inert(&cell).replace(['\n', '\t'], " ")));
        row.max_height(1);
        table.add_row(row);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    super::print(table.trim_fmt())
}

/// One record, a field to a line. A field that is missing or empty is left out.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> io::Result<()> {
    let present = |(name, value): (_, Option<String>)| Some((name, value.filter(|value| !value.is_empty())?));
    let fields: Vec<(&str, _)> = fields.into_iter().filter_map(present).collect();
    let width = fields.iter().map(|(name, _)| name.len() + 2).max().unwrap_or_default();
    fields.iter().try_for_each(|(name, value)| {
        let value = inert(value.trim_end()).replace('\n', &format!("\n{:width$}", ""));
        super::print(format_args!("{:width$}{value}", console::style(name).dim()))
    })
}

/// The start of `text`, for a cell that would otherwise widen a whole table.
pub fn brief(text: &str) -> String {
    const WIDEST: usize = 100;
    console::truncate_str(&inert(text.trim()), WIDEST, "…").into_owned()
}
