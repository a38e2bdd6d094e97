//! A server's answers as text for the model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_lsp::lsp_types::{
    Diagnostic, DocumentSymbol, DocumentSymbolResponse, GotoDefinitionResponse, Hover,
    HoverContents, Location, MarkedString, Position,
};
use traitclaw_core::ToolContext;
use traitclaw_core::internal::text::head;

use super::disk;
use crate::call::lines_or;
use crate::{Clearance, PathRules, Workspace};

const MAX_PLACES: usize = 200;

pub(super) fn clip(line: &str) -> &str {
    head(line.trim(), 200)
}

pub(super) struct Presenter {
    workspace: Workspace,
    rules: PathRules,
    /// Of the file that was asked about.
    text: String,
}

/// `line:character`, from 1, and in characters where the line is known.
fn place(position: Position, lines: &[&str]) -> String {
    let in_characters = |line: &&str| {
        let before = line.encode_utf16().take(position.character as usize);
        char::decode_utf16(before).count()
    };
    let character =
        lines.get(position.line as usize).map_or(position.character as usize, in_characters);
    format!("{}:{}", u64::from(position.line) + 1, character + 1)
}

impl Presenter {
    pub(super) fn new(workspace: &Workspace, cx: &ToolContext, text: String) -> Self {
        Self { workspace: workspace.clone(), rules: workspace.path_rules(cx), text }
    }

    pub(super) fn definitions(self, found: Option<GotoDefinitionResponse>) -> String {
        self.locations(match found {
            None => Vec::new(),
            Some(GotoDefinitionResponse::Scalar(location)) => vec![location],
            Some(GotoDefinitionResponse::Array(locations)) => locations,
            Some(GotoDefinitionResponse::Link(links)) => links
                .into_iter()
                .map(|link| Location::new(link.target_uri, link.target_selection_range))
                .collect(),
        })
    }

    /// Places in files that the rules guard are left out. Outside the workspace, no text is shown.
    pub(super) fn locations(self, found: Vec<Location>) -> String {
        let mut by_file: BTreeMap<PathBuf, Vec<Position>> = BTreeMap::new();
        for Location { uri, range } in found {
            let Ok(path) = uri.to_file_path() else { continue };
            by_file.entry(path).or_default().push(range.start);
        }
        let is_open = |path: &PathBuf| self.rules.read(path) == Clearance::Open;
        by_file.retain(|path, _| is_open(path) && path.canonicalize().iter().all(is_open));
        let total: usize = by_file.values().map(Vec::len).sum();
        let in_file = |(path, mut positions): (PathBuf, Vec<Position>)| {
            let text =
                self.workspace.locate(&path).and_then(|file| disk::read(&file)).unwrap_or_default();
            let lines: Vec<_> = text.lines().collect();
            let path = path.strip_prefix(self.workspace.root()).unwrap_or(&path).display();
            positions.sort();
            let show = |at: &Position| {
                let line = lines.get(at.line as usize).map_or("", |line| clip(line));
                format!("{path}:{}  {line}", place(*at, &lines))
            };
            positions.iter().take(MAX_PLACES).map(show).collect::<Vec<_>>()
        };
        let more = (total > MAX_PLACES).then(|| format!("[and {} more]", total - MAX_PLACES));
        lines_or(
            by_file.into_iter().flat_map(in_file).take(MAX_PLACES).chain(more),
            "Nothing found.",
        )
    }

    pub(super) fn symbols(self, found: Option<DocumentSymbolResponse>) -> String {
        fn add(symbols: &[DocumentSymbol], depth: usize, lines: &[&str], shown: &mut Vec<String>) {
            for DocumentSymbol { name, kind, selection_range, children, .. } in symbols {
                let (indent, at) = ("  ".repeat(depth), place(selection_range.start, lines));
                shown.push(format!("{indent}{at}  {kind:?} {name}"));
                add(children.as_deref().unwrap_or_default(), depth + 1, lines, shown);
            }
        }
        let (lines, mut shown): (Vec<_>, _) = (self.text.lines().collect(), Vec::new());
        match found {
            Some(DocumentSymbolResponse::Nested(symbols)) => add(&symbols, 0, &lines, &mut shown),
            Some(DocumentSymbolResponse::Flat(symbols)) => {
                shown.extend(symbols.iter().map(|symbol| {
                    format!(
                        "{}  {:?} {}",
                        place(symbol.location.range.start, &lines),
                        symbol.kind,
                        symbol.name
                    )
                }))
            }
            None => {}
        }
        lines_or(shown, "Nothing found.")
    }

    pub(super) fn diagnostics(self, found: Option<Vec<Diagnostic>>) -> String {
        let Some(found) = found else {
            return "The server has not checked this file yet, so nothing is known. Ask again."
                .into();
        };
        let lines: Vec<_> = self.text.lines().collect();
        let show = |Diagnostic { range, severity, message, .. }: &Diagnostic| {
            let severity = severity.map_or("Error".into(), |severity| format!("{severity:?}"));
            format!("{}  {severity}: {message}", place(range.start, &lines))
        };
        lines_or(found.iter().map(show), "No problems.")
    }
}

pub(super) fn hover(found: Option<Hover>) -> String {
    let text = |piece| match piece {
        MarkedString::String(text) => text,
        MarkedString::LanguageString(code) => code.value,
    };
    let pieces = match found.map(|hover| hover.contents) {
        Some(HoverContents::Markup(markup)) => vec![markup.value],
        Some(HoverContents::Scalar(piece)) => vec![text(piece)],
        Some(HoverContents::Array(pieces)) => pieces.into_iter().map(text).collect(),
        None => Vec::new(),
    };
    lines_or(pieces, "Nothing found.")
}
