use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;
use traitclaw_core::{Access, Param, Tool, ToolContext, ToolError, ToolExecute, async_trait};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::change::{Change, commit, preview};
use crate::call::given;
use crate::format::notebook::{Cell, Notebook};
use crate::format::text::TextFile;
use crate::rules::Use;
use crate::workspace::{Place, Scope};

/// Replace, insert or delete one cell of a Jupyter notebook that you have read.
#[derive(Tool)]
#[tool(name = "NotebookEdit", permission = "workspace-write")]
pub(crate) struct NotebookEdit {
    /// The notebook's path, absolute or relative to the workspace
    notebook_path: String,
    /// The cell's id, as Read shows it. A new cell goes after this one, or first if there is no id
    cell_id: Option<String>,
    /// The cell's new text; empty to delete
    new_source: String,
    /// The cell's type. A new cell is code unless you say otherwise
    cell_type: Option<CellType>,
    /// What to do; replace unless you say otherwise
    edit_mode: Option<EditMode>,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Clone, Copy, PartialEq, Param, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Code,
    Markdown,
    Raw,
}

#[derive(Clone, Copy, PartialEq, Param, Deserialize)]
#[serde(rename_all = "lowercase")]
enum EditMode {
    Replace,
    Insert,
    Delete,
}

#[derive(Debug, thiserror::Error)]
enum NotebookError {
    #[error("The file is not a Jupyter notebook of format 4: {0}.")]
    Invalid(#[from] serde_json::Error),
    #[error("Give `cell_id` to replace or delete a cell.")]
    NoId,
    #[error("No cell has the id {id:?}. The first ids are {known:?}.")]
    UnknownCell { id: String, known: Vec<String> },
}

impl NotebookEdit {
    fn change(&self) -> CellChange {
        CellChange {
            id: given(&self.cell_id).map(Into::into),
            source: self.new_source.clone(),
            kind: self.cell_type,
            mode: self.edit_mode.unwrap_or(EditMode::Replace),
        }
    }
}

#[async_trait]
impl ToolExecute for NotebookEdit {
    type Output = String;

    fn access(&self) -> Access {
        self.scope.access(&self.notebook_path, Use::Write, &self.cx)
    }

    fn preview(&self) -> Option<String> {
        preview(&self.scope.place(&self.notebook_path).ok()?, &self.change(), &self.cx)
    }

    async fn execute(&self) -> Result<String, ToolError> {
        commit(self.scope.place(&self.notebook_path)?, self.change(), &self.cx).await
    }
}

struct CellChange {
    id: Option<String>,
    source: String,
    kind: Option<CellType>,
    mode: EditMode,
}

impl Change for CellChange {
    fn apply(&self, place: &Place, old: Option<&TextFile>) -> Result<(Vec<u8>, String), ToolError> {
        let text = old.map_or(&[][..], |file| &file.text);
        let (notebook, cells) = Notebook::parse(text).map_err(NotebookError::from)?;
        let (list, layout) = (notebook.cells.get(), Layout::of(notebook.cells.get()));
        let mut raws: Vec<String> = cells.iter().map(|cell| cell.raw.into()).collect();
        let (verb, id) = match (self.mode, self.position(&cells)?) {
            (EditMode::Insert, after) => {
                let index = after.map_or(0, |after| after + 1);
                let id = (notebook.nbformat_minor >= 5).then(|| unused_id(&cells, &self.source));
                let mut fields = BTreeMap::from([("metadata", "{}".to_owned())]);
                fields.extend(id.as_ref().map(|id| ("id", json!(id).to_string())));
                raws.insert(index, self.cell(fields, self.kind.unwrap_or(CellType::Code), &layout));
                ("Inserted", id.unwrap_or_else(|| format!("cell-{index}")))
            }
            (_, None) => return Err(NotebookError::NoId.into()),
            (EditMode::Delete, Some(index)) => {
                raws.remove(index);
                ("Deleted", cells[index].id.clone())
            }
            (EditMode::Replace, Some(index)) => {
                let cell = &cells[index];
                let own_kind = CellType::deserialize(cell.field("cell_type"));
                let kind = self.kind.map_or(own_kind, Ok).map_err(NotebookError::from)?;
                let fields =
                    cell.fields.iter().map(|(name, raw)| (name.as_str(), raw.get().into()));
                raws[index] = self.cell(fields.collect(), kind, &layout);
                ("Replaced", cell.id.clone())
            }
        };
        let Range { start, end } = span_in(text, list);
        let text =
            [&text[..start], layout.join(1, '[', raws, ']').as_bytes(), &text[end..]].concat();
        Ok((text, format!("{verb} cell {id} in {place}.")))
    }
}

impl CellChange {
    fn position(&self, cells: &[Cell]) -> Result<Option<usize>, NotebookError> {
        let Some(id) = &self.id else { return Ok(None) };
        let by_index =
            || id.strip_prefix("cell-")?.parse().ok().filter(|index| *index < cells.len());
        cells.iter().position(|cell| cell.id == *id).or_else(by_index).map(Some).ok_or_else(|| {
            let known = cells.iter().take(30).map(|cell| cell.id.clone()).collect();
            NotebookError::UnknownCell { id: id.clone(), known }
        })
    }

    /// A cell with these fields and the new source, and with just what its type may have.
    fn cell(&self, mut fields: BTreeMap<&str, String>, kind: CellType, layout: &Layout) -> String {
        let lines = self.source.split_inclusive('\n').map(|line| json!(line).to_string());
        fields.insert("source", layout.join(3, '[', lines.collect(), ']'));
        fields.insert("cell_type", json!(kind).to_string());
        if kind == CellType::Code {
            // The outputs were those of the old source.
            fields.extend([("outputs", "[]".into()), ("execution_count", "null".into())]);
            fields.remove("attachments");
        } else {
            fields.retain(|name, _| !matches!(*name, "outputs" | "execution_count"));
        }
        let fields = fields.iter().map(|(name, value)| format!("{}: {value}", json!(name)));
        layout.join(2, '{', fields.collect(), '}')
    }
}

fn unused_id(cells: &[Cell], source: &str) -> String {
    let ids =
        (0..).map(|seed| format!("{:08x}", xxh3_64_with_seed(source.as_bytes(), seed) as u32));
    ids.into_iter().find(|id| cells.iter().all(|cell| cell.id != *id)).unwrap_or_default()
}

/// Where `part`, which is borrowed from `whole`, lies in it.
fn span_in(whole: &[u8], part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The line ending and indentation that the file was saved with.
struct Layout<'t> {
    ending: &'t str,
    indent: &'t str,
}

impl<'t> Layout<'t> {
    fn of(cell_list: &'t str) -> Self {
        let Some((gap, _)) = cell_list[1..].split_once('{') else {
            return Self { ending: "\n", indent: " " };
        };
        let (ending, two_levels) = gap.split_at(gap.trim_end_matches([' ', '\t']).len());
        Self { ending, indent: &two_levels[..two_levels.len() / 2] }
    }

    fn join(&self, depth: usize, open: char, items: Vec<String>, close: char) -> String {
        if items.is_empty() {
            return format!("{open}{close}");
        }
        let [outer, inner] =
            [depth, depth + 1].map(|n| self.ending.to_owned() + &self.indent.repeat(n));
        format!("{open}{inner}{}{outer}{close}", items.join(&format!(",{inner}")))
    }
}
