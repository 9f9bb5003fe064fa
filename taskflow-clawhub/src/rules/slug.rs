//! The name that a skill has on ClawHub.

use std::ops::RangeInclusive;

use crate::Error;

const LENGTH: RangeInclusive<usize> = 3..=96;

const RESERVED: &str = "about account-banned admin api auth blog callback clawd clawdbot clawhub cli contact create \
    dashboard delete doc docs edit explore false health help home import internal legal login logout management mod \
    moderator new news null oauth official onlycrabs openclaw orgs owner packages plugins pricing privacy private \
    public publish publish-plugin publish-skill publishers register remove root search self settings signin signout \
    signup skills soulhub souls staff stars status support system team terms true undefined update upload users";

/// No slug may begin or end with one of these words.
const PROTECTED: &str =
    "admin clawd clawdbot clawhub moderator official onlycrabs openclaw soulhub staff verified";

/// `name` in lower case, with one hyphen for each run of other characters.
pub(crate) fn of(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

pub(crate) fn is_well_formed(slug: &str) -> bool {
    !slug.is_empty() && of(slug) == slug
}

pub(crate) fn check(slug: &str) -> Result<(), Error> {
    let ends = [slug.split_once('-').map(|(first, _)| first), slug.rsplit_once('-').map(|(_, last)| last)];
    let problem = if !is_well_formed(slug) || !LENGTH.contains(&slug.len()) {
        format!("must be {} to {} of a-z, 0-9 and single inner hyphens", LENGTH.start(), LENGTH.end())
    } else if RESERVED.split(' ').any(|word| word == slug) {
        "is reserved by ClawHub".to_owned()
    } else if let Some(word) = PROTECTED.split(' ').find(|word| ends.contains(&Some(word))) {
        format!("may not begin or end with `{word}` on ClawHub")
    } else {
        return Ok(());
    };
    Err(Error::refused(format_args!("the slug `{slug}` {problem}; choose another with --slug")))
}

/// `market-brief` as `Market Brief`.
pub(crate) fn title(slug: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    };
    slug.split('-').map(capitalised).collect::<Vec<_>>().join(" ")
}
