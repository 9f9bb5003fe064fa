//! Divides a long message among several, between points wherever it can.

use unicode_segmentation::UnicodeSegmentation;

use super::{Block, Kind, Span, groups};

/// Room for the blank line after a block.
const GAP: usize = 2;

/// Ever finer ways to cut a text that does not fit.
const CUTS: [fn(&str) -> Vec<&str>; 4] = [
    |text| text.split_inclusive('\n').collect(),
    |text| text.split_inclusive(' ').collect(),
    |text| text.graphemes(true).collect(),
    |text| text.split_inclusive(|_| true).collect(),
];

/// How much one message of a channel holds.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub limit: usize,
    /// How much of the limit a block takes. Joined text must weigh no more than its pieces do.
    pub weigh: fn(&Block) -> usize,
}

/// The length that chats count, in UTF-16 code units.
pub fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

impl Capacity {
    pub fn split(self, blocks: &[Block]) -> Vec<Vec<Block>> {
        let runs = groups(blocks).flat_map(|group| {
            if self.weight(group) <= self.limit {
                vec![group.to_vec()]
            } else {
                group.iter().flat_map(|block| self.cut(block)).map(|piece| vec![piece]).collect()
            }
        });
        let mut parts = pack(runs.map(|run| (self.weight(&run), run)), self.limit);
        // Chats refuse a message that is only white space.
        parts.retain(|part| part.iter().flatten().any(|block| !block.text().trim().is_empty()));
        parts.iter().map(|part| part.concat()).collect()
    }

    fn weight(self, blocks: &[Block]) -> usize {
        blocks.iter().map(|block| (self.weigh)(block) + GAP).sum()
    }

    fn weight_alone(self, kind: Kind, span: &Span) -> usize {
        self.weight(&[Block::new(kind, [span.clone()])])
    }

    /// The block in pieces that each fit a message.
    fn cut(self, block: &Block) -> Vec<Block> {
        if self.weight(std::slice::from_ref(block)) <= self.limit {
            return vec![block.clone()];
        }
        let spans = block.spans.iter().flat_map(|span| {
            // An address that leaves no room for words cannot be a link; readers still get it, as text.
            let linked = Span { text: "link".to_owned(), ..span.clone() };
            let span = match &span.link {
                Some(link) if self.weight_alone(block.kind, &linked) > self.limit / 2 => {
                    let address = if span.is_bare_link() { String::new() } else { format!(" {link}") };
                    Span::styled(span.style, &format!("{}{address}", span.text))
                }
                _ => span.clone(),
            };
            self.shred(block.kind, span, &CUTS)
        });
        let pieces = pack(spans.map(|span| (self.weight_alone(block.kind, &span), span)), self.limit);
        let rest = if matches!(block.kind, Kind::Item(_)) { Kind::Paragraph } else { block.kind };
        let kinds = std::iter::once(block.kind).chain(std::iter::repeat(rest));
        kinds.zip(pieces).map(|(kind, spans)| Block::new(kind, spans)).collect()
    }

    /// The span in pieces that each fit a message, cut as coarsely as possible.
    fn shred(self, kind: Kind, span: Span, cuts: &[fn(&str) -> Vec<&str>]) -> Vec<Span> {
        let fits = |span: &Span| self.weight_alone(kind, span) <= self.limit;
        let Some((cut, finer)) = cuts.split_first().filter(|_| !fits(&span)) else { return vec![span] };
        let piece =
            |units: &[&str]| Span { text: units.concat(), style: span.style, link: span.link.clone() };
        let units = cut(&span.text);
        let (mut pieces, mut left) = (Vec::new(), units.as_slice());
        while !left.is_empty() {
            let mut bytes = 0;
            let within_reach = left.iter().take_while(|unit| {
                bytes += unit.len();
                bytes <= self.limit * char::MAX.len_utf8()
            });
            let counts: Vec<_> = (1..=within_reach.count()).collect();
            let most = counts.partition_point(|&count| fits(&piece(left.split_at(count).0)));
            let (taken, rest) = left.split_at(most.max(1));
            pieces.extend(self.shred(kind, piece(taken), finer));
            left = rest;
        }
        pieces
    }
}

/// Fills bins in order, each up to `limit`.
fn pack<T>(weighed: impl Iterator<Item = (usize, T)>, limit: usize) -> Vec<Vec<T>> {
    let mut bins: Vec<Vec<T>> = Vec::new();
    let mut used = 0;
    for (weight, item) in weighed {
        if let Some(bin) = bins.last_mut().filter(|_| used + weight <= limit) {
            bin.push(item);
            used += weight;
        } else {
            bins.push(vec![item]);
            used = weight;
        }
    }
    bins
}
