//! The commands that turn items into text.

use indexmap::IndexSet;
use taskflow_core::Failure;

use super::Yield;
use crate::js;
use crate::pipeline::item::Item;
use crate::pipeline::placeholders::Placeholders;
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;
use crate::pipeline::word::Word;
use crate::pipeline::{Host, Viewer};

/// The rows that decide a table's columns.
const SAMPLE_ROWS: usize = 20;
const NARROWEST_COLUMN: usize = 3;

pub(super) async fn template<H: Host>(run: &Run<'_, H>, stage: &Stage, items: &[Item]) -> Yield {
    let mut text = stage.word("text").filter(|text| !text.text().is_empty()).cloned();
    if let (None, Some(file)) = (&text, stage.text("file")) {
        let missing = || Failure::permanent(format_args!("there is no file {file}"));
        let written = run.host.read(file.as_ref()).await?.ok_or_else(missing)?;
        text = Some(written.trim_start_matches('\u{feff}')).filter(|text| !text.is_empty()).map(Word::from);
    }
    let text = text.or_else(|| stage.sentence()).ok_or_else(|| stage.needs("text, --text or --file"))?;
    let text = Placeholders::with_filters(&text);
    items.iter().map(|item| text.fill(item).map(Item::from)).collect()
}

/// Prints the items, or keeps the text as a step's `.stdout`. A program gets the items themselves.
pub(super) fn show<H: Host>(
    run: &mut Run<'_, H>,
    items: Vec<Item>,
    render: fn(&[Item]) -> String,
) -> Vec<Item> {
    if run.alone && run.viewer == Viewer::Program {
        return items;
    }
    let rendered = run.progress.rendered.get_or_insert_default();
    if run.alone {
        run.host.print(render(&items));
    } else {
        rendered.push_str(&render(&items));
    }
    Vec::new()
}

pub(super) fn json(items: &[Item]) -> String {
    Item::array(items).pretty() + "\n"
}

pub(super) fn table(items: &[Item]) -> String {
    let sample = &items[..items.len().min(SAMPLE_ROWS)];
    if items.is_empty() {
        return "(no results)\n".into();
    }
    if !sample.iter().all(Item::is_object) {
        return items.iter().map(|item| item.text() + "\n").collect();
    }
    let keys: IndexSet<_> = sample.iter().flat_map(Item::fields).map(|(key, _)| key).collect();
    let cells = |item: &Item| keys.iter().map(|key| item.get(key).text().replace('\n', " ")).collect();
    let mut rows: Vec<Vec<String>> = vec![keys.iter().map(|key| key.replace('\n', " ")).collect()];
    rows.extend(items.iter().map(cells));
    let width =
        |column: usize| rows.iter().map(|row| js::length(&row[column])).fold(NARROWEST_COLUMN, usize::max);
    let widths: Vec<_> = (0..keys.len()).map(width).collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());

    let pad = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width - js::length(cell));
    rows.iter().map(|row| row.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("  ") + "\n").collect()
}
