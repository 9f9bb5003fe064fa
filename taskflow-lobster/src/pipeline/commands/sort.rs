//! `sort`: two numbers by value, any other pair as text, and nothing last.

use std::cmp::Ordering;

use crate::pipeline::item::Item;
use crate::pipeline::stage::Stage;

/// JavaScript orders text by UTF-16 unit.
type Units = Vec<u16>;

pub(super) fn sort(stage: &Stage, mut items: Vec<Item>) -> Vec<Item> {
    let path = stage.text("key").unwrap_or_default();
    let descending = stage.is_on("desc");
    let directed = |order: Ordering| if descending { order.reverse() } else { order };
    let text_of = |key: &Item| key.to_js_string().encode_utf16().collect::<Units>();

    let (mut numbers, mut texts, mut nothings) = (Vec::new(), Vec::new(), Vec::new());
    for (at, key) in items.iter().map(|item| item.at(&path)).enumerate() {
        match key.number() {
            // Adding zero makes -0 equal to 0.
            Some(number) => numbers.push((number + 0.0, at)),
            None if key.is_nothing() => nothings.push(at),
            None => texts.push((text_of(&key), at)),
        }
    }
    numbers.sort_by(|one, other| directed(one.0.total_cmp(&other.0)));
    texts.sort_by(|one, other| directed(one.0.cmp(&other.0)));

    // Among numbers and text together the rule is no order (2 < 10 < "1x" < 2), so each kind is sorted
    // apart, and the two are merged.
    let mut texts = texts.into_iter().peekable();
    let mut order = Vec::with_capacity(items.len());
    for (_, at) in numbers {
        let precedes = |(text, place): &(Units, usize)| {
            directed(text.cmp(&text_of(&items[at].at(&path)))).then(place.cmp(&at)).is_lt()
        };
        order.extend(std::iter::from_fn(|| texts.next_if(precedes)).map(|(_, place)| place));
        order.push(at);
    }
    order.extend(texts.map(|(_, place)| place));

    let parts = if descending { [nothings, order] } else { [order, nothings] };
    parts.into_iter().flatten().map(|at| std::mem::take(&mut items[at])).collect()
}
