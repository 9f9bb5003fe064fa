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
