//! HTML as the text that a reader would see.

use dom_query::Document;
use dom_smoothie::{Config, Readability, TextMode};

use super::{nesting, tidy_date};

const DATE_TAGS: &str = "meta[itemprop=datePublished], meta[name=date i], meta[name='dc.date' i], \
    meta[name='dc.date.issued' i], meta[name=pubdate i], meta[name=citation_publication_date]";

/// The part of a document that is worth reading.
pub(super) struct Readable {
    pub title: String,
    pub text: String,
    /// As the document itself states it.
    pub date: Option<String>,
}

pub(super) fn to_text(html: &str) -> String {
    if !html.contains(['<', '&']) {
        return html.trim().lines().map(str::trim).collect::<Vec<_>>().join(" ");
    }
    visible_text(&Document::from(nesting::bounded(html)))
}

/// The page's article, without its menus and asides.
pub(super) fn readable(html: &str) -> Readable {
    let mut page = Readability::from(nesting::bounded(html));
    page.config = Config { text_mode: TextMode::Formatted, ..Config::default() };
    let about = page.get_article_metadata(page.parse_json_ld());
    let date = about.published_time.or_else(|| marked_date(&page.doc)).or(about.modified_time);
    let text = page
        .parse()
        .map_or_else(|_| visible_text(&page.doc), |article| article.text_content.trim().to_owned());
    Readable { title: about.title, text, date: date.as_deref().map(tidy_date) }
}

/// A date that is plainly the page's own, not that of a comment or a teaser beside it.
fn marked_date(page: &Document) -> Option<String> {
    page.select("aside time, nav time, body > footer time").remove_attr("datetime");
    let date =
        page.select(DATE_TAGS).attr("content").or_else(|| page.select("time[datetime]").attr("datetime"));
    date.map(|date| date.to_string())
}

fn visible_text(document: &Document) -> String {
    document.select("head, script, style, template").remove();
    // Without a blank line between them, a list's entries would read as one wrapped sentence.
    document.select("li").rename("p");
    document.formatted_text().trim().to_owned()
}
