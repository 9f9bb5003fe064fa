//! What is wrong with a file: its place, the line with a mark under it, and the fix.

use console::style;
use miette::{GraphicalReportHandler, GraphicalTheme};
use taskflow_lobster::document::Located;

use super::{inert, note};

/// A longer line, as in minified JSON, would bury its mark.
const LONGEST_QUOTED_LINE: usize = 400;

pub fn show(problem: &Located) {
    let problem = problem.seen_from(&std::env::current_dir().unwrap_or_default());
    let label = if problem.problem.is_error() { style("error:").red() } else { style("warning:").yellow() };
    let text = quoted(&problem).unwrap_or_else(|| problem.one_line());
    note(format_args!("{} {}\n", label.for_stderr().bold(), inert(text.trim())));
}

fn quoted(problem: &Located) -> Option<String> {
    if problem.longest_line_nearby() > LONGEST_QUOTED_LINE {
        return None;
    }
    // Without colour, so that every escape code in the result can be taken for the file's own.
    let mut theme = GraphicalTheme::unicode_nocolor();
    theme.styles = miette::ThemeStyles::none();
    (theme.characters.error, theme.characters.warning) = Default::default();
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    let mut text = String::new();
    handler.render_report(&mut text, problem).ok().map(|()| text)
}
