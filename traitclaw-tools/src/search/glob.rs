use std::cmp::Reverse;
use std::path::Path;
use std::time::SystemTime;

use globset::{GlobBuilder, GlobSet};
use ignore::DirEntry;
use traitclaw_core::{Access, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::listing::{Listing, show_path};
use super::walk::Walk;
use crate::blocking::blocking;
use crate::call::{given, room_for_text};
use crate::rules::{Use, with_plain_brackets};
use crate::workspace::{Place, Scope};

const MAX_FILES: usize = 200;
const NOTHING: &str = "No files found.";

/// Find files by name, newest first. Ignored files, such as those in .gitignore, are left out.
#[derive(Tool)]
#[tool(name = "Glob", read_only)]
pub(crate) struct Glob {
    /// A glob such as `**/*.rs` or `src/*.{js,ts}`. Only `**` crosses folders
    pattern: String,
    /// The folder to look in; the workspace if left out
    path: Option<String>,
    #[tool(state)]
    scope: Scope,
    #[tool(context)]
    cx: ToolContext,
}

impl Glob {
    /// The folder where the walk starts, and the part of the pattern below it.
    fn split(&self) -> (String, &str) {
        let pattern = self.pattern.trim();
        let plain = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
        let (folders, rest) = pattern.split_at(plain.rfind('/').map_or(0, |at| at + 1));
        let start = Path::new(given(&self.path).unwrap_or(".")).join(folders);
        (start.to_string_lossy().into(), if rest.is_empty() { "*" } else { rest })
    }
}

#[async_trait]
impl ToolExecute for Glob {
    type Output = String;

    fn access(&self) -> Access {
        self.scope.access(&self.split().0, Use::Read, &self.cx)
    }

    async fn execute(&self) -> Result<String, ToolError> {
        if self.pattern.trim().is_empty() {
            return Err("`pattern` is blank. Use `**/*` for every file.".into());
        }
        let (start, pattern) = self.split();
        let (start, pattern) = (self.scope.place(&start)?, pattern.to_owned());
        let folder = given(&self.path).map(|path| start.workspace().root().join(path));
        blocking(&self.cx, move |cx| match start.absolute().is_dir() {
            true => list(&start, &pattern, cx),
            false if folder.is_none_or(|folder| folder.is_dir()) => Ok(NOTHING.into()),
            false => Err("`path` is not a folder, or does not exist.".into()),
        })
        .await
    }
}

fn list(start: &Place, pattern: &str, cx: &ToolContext) -> Result<String, ToolError> {
    let globs = compile(pattern)?;
    let mut walk = Walk::new(start, cx)?;
    let is_recursive = pattern.contains("**");
    walk.builder.max_depth((!is_recursive).then(|| pattern.split('/').count()));
    let listing = Listing::new(0..MAX_FILES);
    walk.run(|| {
        |entry: &DirEntry, path: &Path| {
            if path.strip_prefix(start.relative()).is_ok_and(|below| globs.is_match(below))
                && let Some(time) = modified(entry, start)
            {
                listing.add((Reverse(time), path.to_owned()), vec![show_path(path)], 1);
            }
        }
    })?;
    let page = listing.into_page(room_for_text(cx));
    let text = match page.total {
        0 if is_recursive => NOTHING.into(),
        0 => format!("{NOTHING} Start the pattern with `**/` to look in every folder."),
        total if total == page.shown.len() => page.text,
        total => format!(
            "{}\n[The list is cut: these are the newest {} of {total} files. Narrow the pattern.]",
            page.text,
            page.shown.len()
        ),
    };
    Ok(text + &walk.note())
}

fn compile(pattern: &str) -> Result<GlobSet, globset::Error> {
    let other_reading = with_plain_brackets(pattern);
    let glob = |pattern| GlobBuilder::new(pattern).literal_separator(true).build();
    GlobSet::new([glob(pattern)?].into_iter().chain(glob(&other_reading).ok()))
}

/// When a file last changed. A link counts if it leads to a file in the workspace.
fn modified(entry: &DirEntry, start: &Place) -> Option<SystemTime> {
    let metadata = match entry.path_is_symlink() {
        true => start.workspace().locate(entry.path()).ok()?.absolute().metadata().ok()?,
        false => entry.metadata().ok()?,
    };
    metadata.modified().ok().filter(|_| metadata.is_file())
}
