//! HTML for email, files and feeds. Styles are inline and layout is by table, as mail clients require.

use super::{Block, Kind, Span, Style, groups};

const FONT: &str = "-apple-system,BlinkMacSystemFont,'Segoe UI',Inter,Roboto,Helvetica,Arial,sans-serif";
const MONOSPACE: &str = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:13px;background:#f1f3f6";
const SMALL_PRINT: &str = "font-size:13px;line-height:20px;color:#5f6b7a";
const TABLE: &str = r#"<table role="presentation" width="100%" cellpadding="0" cellspacing="0""#;
/// For the mail clients and browsers that honour it. It must outrank the inline styles.
const DARK: &str = "@media (prefers-color-scheme:dark){\
    body,code,pre{background:#11151c!important}body>table{background:#1c222c!important}\
    td>div{color:#e6eaf0!important}.small{color:#9aa7b8!important}a,.marker{color:#82b1ff!important}\
    td td,p,hr{border-color:#323b49!important}.warning{background:#3d3115!important;color:#ffd980!important}}";

pub fn page(title: &str, blocks: &[Block]) -> String {
    format!(
        r#"<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>{DARK}</style>
</head>
<body style="margin:0;padding:24px 12px;background:#f1f3f6">
{TABLE} style="max-width:680px;margin:0 auto;table-layout:fixed;background:#ffffff;border-radius:10px;border-top:4px solid #1f5fbf">
<tr><td style="padding:28px 5% 8px">
{body}
</td></tr>
</table>
</body>
</html>
"#,
        title = escape(title),
        body = fragment(blocks),
    )
}

pub fn fragment(blocks: &[Block]) -> String {
    let body: String = groups(blocks).map(group).collect();
    format!(
        "<div style=\"font-family:{FONT};font-size:16px;line-height:24px;color:#1b2430;overflow-wrap:anywhere\">\n{body}</div>"
    )
}

/// An author's page, with `blocks` at the top of its body.
pub fn prepend(blocks: &[Block], page: &str) -> String {
    let tag = page.to_ascii_lowercase().find("<body");
    let inside = tag.and_then(|at| Some(at + page.get(at..)?.find('>')? + 1));
    let (head, body) = page.split_at(inside.unwrap_or_default());
    format!("{head}{}{body}", fragment(blocks))
}

fn group(blocks: &[Block]) -> String {
    let body: String = blocks.iter().map(block).collect();
    let Some(Kind::Item(number)) = blocks.first().map(|first| first.kind) else {
        return format!("<div style=\"margin:0 0 16px\">{body}</div>\n");
    };
    let (marker, cell) = match number {
        Some(number) => (number.to_string(), "padding:16px 0;border-top:1px solid #e4e8ee"),
        None => ("•".to_owned(), "padding:0 0 8px"),
    };
    format!(
        "{TABLE} style=\"font:inherit;color:inherit\"><tr>\
         <td class=\"marker\" width=\"32\" valign=\"top\" style=\"{cell};color:#1f5fbf;font-weight:700\">{marker}</td>\
         <td style=\"{cell}\">{body}</td></tr></table>\n"
    )
}

fn block(block: &Block) -> String {
    let (tag, style) = match block.kind {
        Kind::Rule => {
            return r#"<hr style="margin:28px 0;border:0;border-top:2px dashed #c5ccd6">"#.to_owned();
        }
        Kind::Title => ("h1", "margin:0;font-size:26px;line-height:32px;letter-spacing:-0.3px".to_owned()),
        Kind::Heading => ("h2", "margin:0;font-size:19px;line-height:26px".to_owned()),
        Kind::Paragraph | Kind::Item(_) => ("p", "margin:0;white-space:pre-wrap".to_owned()),
        Kind::Detail => ("p", format!("margin:4px 0 0;{SMALL_PRINT}")),
        Kind::Footer => {
            ("p", format!("margin:0;padding-top:16px;border-top:1px solid #e4e8ee;{SMALL_PRINT}"))
        }
        Kind::Code => {
            ("pre", format!("margin:0;padding:12px;border-radius:6px;white-space:pre-wrap;{MONOSPACE}"))
        }
        Kind::Warning => (
            "p",
            "margin:0;padding:10px 14px;border-radius:6px;font-size:14px;background:#fff6e0;color:#6b4700"
                .to_owned(),
        ),
    };
    let spans: String = block.spans.iter().map(span).collect();
    let class = match block.kind {
        Kind::Detail | Kind::Footer => " class=\"small\"",
        Kind::Warning => " class=\"warning\"",
        _ => "",
    };
    format!("<{tag}{class} dir=\"auto\" style=\"{style}\">{spans}</{tag}>")
}

fn span(span: &Span) -> String {
    let text = escape(&span.text).replace('\n', "<br>");
    let styled = match span.style {
        Style::Plain => text,
        Style::Strong => format!("<strong>{text}</strong>"),
        Style::Emphasis => format!("<em>{text}</em>"),
        Style::Code => format!("<code style=\"padding:2px 5px;border-radius:4px;{MONOSPACE}\">{text}</code>"),
        Style::Flag => format!(
            "<strong class=\"warning\" style=\"padding:1px 7px;border-radius:9px;font-size:12px;white-space:nowrap;background:#ffe9b8;color:#6b4700\">{text}</strong>"
        ),
    };
    match &span.link {
        Some(link) => {
            format!(
                "<a href=\"{}\" style=\"color:#1f5fbf;text-decoration:none\">{styled}</a>",
                escape(link.as_str())
            )
        }
        None => styled,
    }
}

/// Safe in text and in double-quoted attributes, of HTML and XML alike.
pub fn escape(text: &str) -> String {
    escape_text(text).replace('"', "&quot;")
}

/// Safe between tags.
pub fn escape_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
