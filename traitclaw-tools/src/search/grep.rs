use serde::Deserialize;
use traitclaw_core::{Access, Param, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::query::Query;
use crate::blocking::blocking;
use crate::call::given;
use crate::rules::Use;
use crate::workspace::Scope;

const DEFAULT_LINES: usize = 250;
/// The most lines that are kept for one result, those before the offset included.
const MAX_LINES: usize = 100_000;
const MAX_CONTEXT: usize = 1000;

/// Search the contents of files with a regular expression, as ripgrep does. Results are sorted by
/// path. Binary files and ignored files, such as those in .gitignore, are left out.
#[derive(Tool)]
#[tool(name = "Grep", read_only)]
pub(crate) struct Grep {
    /// The regular expression, in Rust's syntax
    pattern: String,
    /// The file or folder to search; the workspace if left out
    path: Option<String>,
    /// Search only files that fit this glob, such as `*.{js,ts}`
    glob: Option<String>,
    /// Search only files of this type, such as rust, py or js
    #[serde(rename = "type")]
    file_type: Option<String>,
    /// What to show: the files' paths (the default), the matching lines, or their count in each file
    output_mode: Option<OutputMode>,
    /// Ignore letter case
    #[serde(rename = "-i", alias = "case_insensitive")]
    ignore_case: Option<bool>,
    /// Show line numbers; true if left out
    #[serde(rename = "-n")]
    line_numbers: Option<bool>,
    /// Lines to show after each match
    #[serde(rename = "-A")]
    after: Option<usize>,
    /// Lines to show before each match
    #[serde(rename = "-B")]
    before: Option<usize>,
    /// Lines to show before and after each match
    #[serde(rename = "-C", alias = "context")]
    around: Option<usize>,
    /// Let a match span lines
    multiline: Option<bool>,
    /// The most lines of output; 250 if left out, and as many as fit if 0
    #[serde(alias = "limit")]
    head_limit: Option<usize>,
    /// Lines of output to skip
    offset: Option<usize>,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Clone, Copy, PartialEq, Param, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OutputMode {
    FilesWithMatches,
    Content,
    Count,
}

impl Grep {
    fn start(&self) -> &str {
        given(&self.path).unwrap_or(".")
    }

    fn query(&self) -> Result<Query, ToolError> {
        if self.pattern.trim().is_empty() {
            return Err("`pattern` is blank. To look for spaces, write `\\s` or `[ ]`.".into());
        }
        let offset = self.offset.unwrap_or(0);
        if offset >= MAX_LINES {
            return Err(format!("`offset` must be below {MAX_LINES}. Narrow the search.").into());
        }
        let limit = Some(self.head_limit.unwrap_or(DEFAULT_LINES)).filter(|limit| *limit > 0);
        let mode = self.output_mode.unwrap_or(OutputMode::FilesWithMatches);
        let context = |side: Option<usize>| match mode {
            OutputMode::Content => side.or(self.around).unwrap_or(0).min(MAX_CONTEXT),
            _ => 0,
        };
        Ok(Query {
            pattern: self.pattern.clone(),
            glob: given(&self.glob).map(Into::into),
            file_type: given(&self.file_type).map(Into::into),
            mode,
            ignore_case: self.ignore_case.unwrap_or(false),
            line_numbers: self.line_numbers.unwrap_or(true),
            multiline: self.multiline.unwrap_or(false),
            before: context(self.before),
            after: context(self.after),
            wanted: offset..offset.saturating_add(limit.unwrap_or(MAX_LINES)).min(MAX_LINES),
        })
    }
}

#[async_trait]
impl ToolExecute for Grep {
    type Output = String;

    fn access(&self) -> Access {
        self.scope.access(self.start(), Use::Read, &self.cx)
    }

    async fn execute(&self) -> Result<String, ToolError> {
        let (query, start) = (self.query()?, self.scope.place(self.start())?);
        blocking(&self.cx, move |cx| query.run(&start, cx)).await
    }
}
