//! Jupyter notebooks of format 4. Cells are kept as their raw text, so an edit touches one only.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{Content, Media};

use super::MAX_IMAGE_BYTES;

const MAX_OUTPUT_BYTES: usize = 8 << 10;

#[derive(Deserialize)]
pub(crate) struct Notebook<'t> {
    #[serde(borrow)]
    pub(crate) cells: &'t RawValue,
    #[serde(default)]
    pub(crate) nbformat_minor: u32,
}

pub(crate) struct Cell<'t> {
    pub(crate) raw: &'t str,
    pub(crate) fields: BTreeMap<String, &'t RawValue>,
    /// Its own id, or `cell-N` in a notebook from before ids.
    pub(crate) id: String,
}

impl<'t> Notebook<'t> {
    pub(crate) fn parse(text: &'t [u8]) -> serde_json::Result<(Self, Vec<Cell<'t>>)> {
        let notebook: Self = serde_json::from_slice(text)?;
        let raws: Vec<&RawValue> = serde_json::from_str(notebook.cells.get())?;
        let cells = raws.into_iter().enumerate().map(|(index, raw)| {
            let (raw, id) = (raw.get(), format!("cell-{index}"));
            let mut cell = Cell { raw, fields: serde_json::from_str(raw)?, id };
            if let Value::String(id) = cell.field("id") {
                cell.id = id;
            }
            Ok(cell)
        });
        Ok((notebook, cells.collect::<serde_json::Result<_>>()?))
    }
}

impl Cell<'_> {
    pub(crate) fn field(&self, name: &str) -> Value {
        self.fields
            .get(name)
            .and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default()
    }
}

/// Cells and their outputs as text.
#[derive(Default)]
pub(crate) struct Rendered {
    pub(crate) text: String,
    /// Each image, with the number of the line that stands for it.
    pub(crate) images: Vec<(u64, Content)>,
    lines: u64,
}

impl Rendered {
    pub(crate) fn of(cells: &[Cell]) -> Self {
        let mut rendered = Self::default();
        for cell in cells {
            rendered.push(&format!(
                "--- {} cell, id {} ---",
                joined(&cell.field("cell_type")),
                cell.id
            ));
            rendered.push(&joined(&cell.field("source")));
            for output in cell.field("outputs").as_array().into_iter().flatten() {
                rendered.push("--- output ---");
                rendered.output(output);
            }
        }
        rendered
    }

    fn output(&mut self, output: &Value) {
        let data = &output["data"];
        let text = match output["output_type"].as_str() {
            Some("stream") => joined(&output["text"]),
            Some("error") => {
                let frames = output["traceback"].as_array().into_iter().flatten().map(joined);
                let summary =
                    format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]));
                [summary].into_iter().chain(frames).collect::<Vec<_>>().join("\n")
            }
            _ => {
                let kinds = ["text/markdown", "text/plain", "text/html", "text/latex"];
                kinds.iter().find_map(|kind| data.get(kind)).map(joined).unwrap_or_default()
            }
        };
        self.push(&shorten(&without_colours(&text), MAX_OUTPUT_BYTES));
        let image = ["image/png", "image/jpeg"].into_iter().find(|kind| data.get(kind).is_some());
        if let Some(kind) = image {
            let media = Media::from_base64(kind, joined(&data[kind]).replace(['\r', '\n'], ""));
            if media.size() as u64 > MAX_IMAGE_BYTES {
                return self.push(&format!("[{kind}, too large to show]"));
            }
            self.push(&format!("[{kind}]"));
            self.images.push((self.lines, Content::Image(media)));
        }
    }

    fn push(&mut self, text: &str) {
        for line in text.lines() {
            self.text.extend([line, "\n"]);
            self.lines += 1;
        }
    }
}

/// The format allows text as one string or as a list of lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next();
    let after_code =
        |part| str::split_once(part, |c: char| c.is_ascii_alphabetic()).map(|(_, rest)| rest);
    first.into_iter().chain(parts.filter_map(after_code)).collect()
}
