//! Bounds how deeply HTML nests, since parsing takes time that grows with the square of the depth.

const DEEPEST: usize = 256;
/// Elements that hold no others, or that the next of their kind closes.
const NEVER_NESTED: &str = "area base br col dd dt embed hr img input li link meta option p script source style \
    td textarea th title tr track wbr";

/// The same text, without the tags that would open an element deeper than [`DEEPEST`].
pub(super) fn bounded(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    let mut open: Vec<&str> = Vec::new();
    for piece in pieces {
        if let Some(closed) = piece.strip_prefix('/').map(tag_name) {
            open.truncate(
                open.iter().rposition(|name| name.eq_ignore_ascii_case(closed)).unwrap_or(open.len()),
            );
        } else if let Some(name) = Some(tag_name(piece)).filter(|name| can_nest(name)) {
            if open.len() == DEEPEST {
                kept.extend([" ", piece.split_once('>').map_or("", |(_, text)| text)]);
                continue;
            }
            open.push(name);
        }
        kept.extend(["<", piece]);
    }
    kept
}

fn tag_name(piece: &str) -> &str {
    piece.split(|c: char| c.is_ascii_whitespace() || c == '>' || c == '/').next().unwrap_or_default()
}

fn can_nest(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !NEVER_NESTED.split(' ').any(|flat| flat.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::{DEEPEST, bounded};

    #[test]
    fn ordinary_markup_is_untouched_and_deep_markup_keeps_its_text() {
        let ordinary = "<div><p>1 < 2<br><B>bold</b><span></div>".repeat(1000);
        assert_eq!(bounded(&ordinary), ordinary);
        let deep = bounded(&"<div>word".repeat(1000));
        assert_eq!((deep.matches("<div>").count(), deep.matches("word").count()), (DEEPEST, 1000));
    }
}
