//! The readable part of a web page, as Markdown.

use std::time::{Duration, Instant};

use htmd::HtmlToMarkdown;
use html5ever::tendril::TendrilSink;
use scraper::{Html, HtmlTreeSink, Node, Selector};
use traitclaw_core::ToolError;
use traitclaw_core::internal::text::head;
use url::Url;

use crate::blocking::on_deep_stack;

const MAX_DEPTH: usize = 400;
const MAX_TIME: Duration = Duration::from_secs(20);

/// What a reader does not see, or does not come for.
const CLUTTER: &str = "script, style, noscript, template, svg, iframe, nav, [role=navigation], \
    [hidden]:not([hidden=until-found]), body > footer, img[src^='data:']";

#[derive(Debug, thiserror::Error)]
#[error("The page is nested more than {MAX_DEPTH} deep, or is too complex to read.")]
pub(crate) struct TooComplex;

/// Parses in pieces, since the parser's time grows with the square of the depth.
pub(crate) fn parse(mut text: &str) -> Result<Html, TooComplex> {
    let deadline = Instant::now() + MAX_TIME;
    let sink = HtmlTreeSink::new(Html::new_document());
    let mut parser = html5ever::parse_document(sink, Default::default());
    while !text.is_empty() {
        let piece = head(text, 2 << 10);
        text = &text[piece.len()..];
        parser.process(piece.into());
        let page = parser.tokenizer.sink.sink.0.borrow();
        let newest = page.tree.nodes().next_back();
        if newest.is_some_and(|node| node.ancestors().count() > MAX_DEPTH)
            || Instant::now() > deadline
        {
            return Err(TooComplex);
        }
    }
    Ok(parser.finish())
}

/// A selector that is written in this crate.
pub(crate) fn selector(css: &'static str) -> Selector {
    Selector::parse(css).expect("the selector is valid")
}

/// The page's main content, with its links made absolute.
pub(crate) fn markdown(text: &str, url: &Url) -> Result<String, ToolError> {
    on_deep_stack(|| {
        let mut page = parse(text)?;
        let title = page.select(&selector("head > title")).next();
        let title = title.map(|title| title.text().collect::<String>()).unwrap_or_default();
        remove_clutter(&mut page);
        make_links_absolute(&mut page, url);
        let content = ["main, [role=main]", "body"].into_iter().find_map(|css| {
            let parts: Vec<_> = page.select(&selector(css)).take(2).collect();
            (parts.len() == 1).then(|| parts[0].html())
        });
        let nesting_depth_limit = htmd::options::NestingDepthLimit::Error(MAX_DEPTH);
        let options = htmd::options::Options { nesting_depth_limit, ..Default::default() };
        let converter = HtmlToMarkdown::builder().options(options).build();
        let body = converter.convert(content.unwrap_or_default().as_str()).or(Err(TooComplex))?;
        Ok(match title.trim() {
            "" => body,
            title => format!("Title: {title}\n\n{body}"),
        })
    })?
}

fn remove_clutter(page: &mut Html) {
    let clutter: Vec<_> = page.select(&selector(CLUTTER)).map(|element| element.id()).collect();
    for id in clutter {
        if let Some(mut node) = page.tree.get_mut(id) {
            node.detach();
        }
    }
}

fn make_links_absolute(page: &mut Html, url: &Url) {
    let base = page.select(&selector("base[href]")).next();
    let base = base.and_then(|base| url.join(base.attr("href")?).ok());
    for node in page.tree.values_mut() {
        let Node::Element(element) = node else { continue };
        for (name, value) in &mut element.attrs {
            if matches!(&*name.local, "href" | "src")
                && !value.starts_with('#')
                && let Ok(absolute) = base.as_ref().unwrap_or(url).join(value)
            {
                *value = absolute.as_str().into();
            }
        }
    }
}
