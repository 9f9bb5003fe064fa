//! The commands that select, group and rebuild items.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use taskflow_core::Failure;

use super::Yield;
use crate::js::{self, JsonText};
use crate::pipeline::item::{Item, object, quoted, write_object};
use crate::pipeline::placeholders::Placeholders;
use crate::pipeline::stage::Stage;
use crate::pipeline::word::Word;

pub(super) fn head(stage: &Stage, mut items: Vec<Item>) -> Yield {
    items.truncate(stage.count("n", 10)?);
    Ok(items)
}

pub(super) fn pick(stage: &Stage, items: &[Item]) -> Yield {
    let list = stage.subject().ok_or_else(|| stage.needs("a list of fields"))?;
    let keys: IndexSet<_> = list.split(',').map(js::trim).filter(|key| !key.is_empty()).collect();
    let quoted_keys: Vec<_> = keys.iter().copied().map(quoted).collect();
    let mut values = vec![None; keys.len()];
    Ok(Item::rewrite(items, |item, out| match item.json() {
        // One pass over the object, however many keys are wanted.
        Some(object) if item.is_object() => {
            values.fill(None);
            for (name, value) in object.fields_as_written() {
                if let Some(at) = keys.iter().position(|key| *key == name) {
                    values[at] = Some(value);
                }
            }
            write_object(out, quoted_keys.iter().zip(values.iter().copied()));
        }
        _ if item.is_array() => {
            let values: Vec<_> = keys.iter().map(|key| item.get(key)).collect();
            write_object(out, quoted_keys.iter().zip(values.iter().map(Item::json)));
        }
        other => out.extend(other.map(JsonText::as_str)),
    }))
}

pub(super) fn dedupe(stage: &Stage, items: Vec<Item>) -> Vec<Item> {
    let keys = keys_at(&stage.text("key").unwrap_or_default(), &items);
    let mut seen = HashSet::with_capacity(items.len());
    items
        .into_iter()
        .zip(&keys)
        .filter(|(_, key)| seen.insert(key.identity()))
        .map(|(item, _)| item)
        .collect()
}

pub(super) fn group_by(stage: &Stage, items: Vec<Item>) -> Yield {
    let keys = keys_at(&stage.name("key").ok_or_else(|| stage.needs("--key"))?, &items);
    let mut groups = IndexMap::<_, (&Item, Vec<Item>)>::new();
    for (item, key) in items.into_iter().zip(&keys) {
        groups.entry(key.identity()).or_insert((key, Vec::new())).1.push(item);
    }
    let group = |(key, items): (&Item, Vec<Item>)| {
        object! {"key": key, "items": Item::array(&items), "count": items.len()}
    };
    Ok(groups.into_values().map(group).collect())
}

fn keys_at(path: &str, items: &[Item]) -> Vec<Item> {
    items.iter().map(|item| item.at(path)).collect()
}

pub(super) fn map(stage: &Stage, items: &[Item]) -> Yield {
    let (wrap, unwrap) = (stage.text("wrap"), stage.text("unwrap"));
    if let Some(key) = unwrap {
        if wrap.is_some() {
            return Err(Failure::permanent("give --wrap or --unwrap, not both"));
        }
        let unwrap = |item: &Item| if item.is_container() { item.get(&key) } else { Item::default() };
        return Ok(items.iter().map(unwrap).collect());
    }
    let assignments: Vec<_> = stage.words.iter().filter_map(assignment).collect();
    let map = |item: &Item| {
        let edits_itself = wrap.is_none() && item.is_object();
        let mut mapped = match &wrap {
            Some(key) => Item::object([(key, item.clone())]),
            None if edits_itself || assignments.is_empty() => item.clone(),
            None => object! {"value": item},
        };
        for (key, text) in &assignments {
            // As in Lobster, a field that has just been set is what the next assignment sees.
            mapped = mapped.with(key, text.fill(if edits_itself { &mapped } else { item })?);
        }
        Ok(mapped)
    };
    items.iter().map(map).collect()
}

fn assignment(word: &Word) -> Option<(String, Placeholders)> {
    let (key, text) = word.split_at_equals()?;
    let key = js::trim(&key.text()).to_owned();
    (!key.is_empty()).then(|| (key, Placeholders::without_filters(&text)))
}
