//! The flags of commands that list.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use taskflow_core::flows::Window;

#[derive(clap::Args)]
pub struct Paging {
    /// How many to list, newest first
    #[arg(long, value_name = "N", default_value_t = Window::default().limit)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// How many of the newest to pass over
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u32,
}

impl Paging {
    pub fn window(&self) -> Window {
        Window { limit: self.limit, offset: self.offset }
    }
}

/// Says how to get the rest of a list, if it goes on.
pub fn note_more(next_offset: Option<u32>) {
    if let Some(offset) = next_offset {
        super::note(format_args!("There are older ones: add --offset {offset}, or raise --limit."));
    }
}

/// Parses an enum by name, and has help and errors list the names.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}
