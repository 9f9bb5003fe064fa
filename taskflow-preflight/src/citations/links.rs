//! Finds what a chat or mail client would turn into a link.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::text::pattern;

/// Stands where a link was.
pub(super) const LINK_MARK: &str = "[link]";

/// Besides these, every ending of two letters is taken for a country's.
const GENERIC_ENDINGS: &str = "com net org edu gov mil int info biz app dev xyz top site online club shop \
    store tech blog news live link click cloud page zip mov pro vip win icu work world today space website \
    finance money bank email support help example test invalid onion";
/// File names that would otherwise pass for hosts.
const FILE_ENDINGS: &str = "md rs js ts py rb sh go cs kt hs ml pl pm cc so gz xz db rc in tf el ex";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Link {
    pub span: Range<usize>,
    /// Just a name, such as `Booking.com`: no scheme, path or mailbox.
    pub is_name: bool,
}

pub(super) fn find(text: &str) -> impl Iterator<Item = Link> {
    static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x)
              (?P<url> (?i-u: [a-z][a-z0-9+]*:// | \b(?:mailto|tel|javascript): | \bwww\. ) [^\s<>"]+
                     | [0-9]{1,3} (?:\.[0-9]{1,3}){3} [:/] [^\s<>"]+ )
            | \]\( (?P<target> [^\s)]+ ) \)
            | (?P<mailbox> [\w.+-]+ @ )? (?: [\w-]+ \. )+ (?P<ending> [A-Za-z][A-Za-z0-9_]* ) (?P<path> (?: :[0-9]+ )? [/?] [^\s<>"]+ )?"#,
        )
    });
    CANDIDATE.captures_iter(text).filter_map(|found| {
        let whole = found.name("target").unwrap_or(found.get_match());
        let trimmed = whole.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '\'']);
        let span = whole.start()..whole.start() + trimmed.len();
        let Some(ending) = found.name("ending").map(|ending| ending.as_str()) else {
            return Some(Link { span, is_name: false });
        };
        let is_name = found.name("mailbox").is_none() && found.name("path").is_none();
        let is_link = if is_name { is_known_ending(ending) } else { may_be_ending(ending) };
        is_link.then_some(Link { span, is_name })
    })
}

fn may_be_ending(ending: &str) -> bool {
    ending.len() > 1 && ending != "js" && ending.chars().all(char::is_alphabetic)
}

fn is_known_ending(ending: &str) -> bool {
    let among = |list: &str| list.split_whitespace().any(|known| known.eq_ignore_ascii_case(ending));
    // Mixed case is a sentence that lacks its space: "rose.It".
    let one_case = ending.chars().all(char::is_lowercase) || ending.chars().all(char::is_uppercase);
    among(GENERIC_ENDINGS) || (ending.len() == 2 && one_case && !among(FILE_ENDINGS))
}

/// `text` with `[link]` for each link. A name such as `Booking.com` only loses its ending.
pub fn without_links(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut from = 0;
    for Link { span, is_name } in find(text) {
        kept.push_str(text.get(from..span.start).unwrap_or_default());
        from = span.end;
        let name = text.get(span).filter(|_| is_name).and_then(|name| name.rsplit_once('.'));
        kept.push_str(&name.map_or_else(|| LINK_MARK.to_owned(), |(name, _)| name.replace('.', " ")));
    }
    kept + text.get(from..).unwrap_or_default()
}
