//! A parallel walk that honours ignore files and deny rules, and follows no link.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ignore::overrides::Override;
use ignore::{DirEntry, WalkBuilder, WalkState};
use traitclaw_core::{ToolContext, ToolError};

use crate::rules::Use;
use crate::workspace::Place;
use crate::{Clearance, PathRules};

const REPOSITORY_FOLDERS: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

pub(super) struct Walk<'a> {
    pub(super) builder: WalkBuilder,
    /// Narrows the walk. The builder's own overrides would also bring back ignored files.
    pub(super) only: Override,
    pub(super) rules: PathRules,
    unreadable: AtomicUsize,
    start: &'a Place,
    cx: &'a ToolContext,
}

impl<'a> Walk<'a> {
    pub(super) fn new(start: &'a Place, cx: &'a ToolContext) -> Result<Self, ToolError> {
        let path = start.absolute();
        path.metadata().map_err(|cause| start.failed(cause))?;
        let mut builder = WalkBuilder::new(path);
        // In a repository, ignore files above it do not count. Outside one, all of them do.
        builder.hidden(false).require_git(path.ancestors().any(|dir| dir.join(".git").exists()));
        builder.current_dir(start.workspace().root());
        let rules = start.workspace().path_rules(cx).within(path);
        Ok(Self { builder, only: Override::empty(), rules, unreadable: 0.into(), start, cx })
    }

    /// Gives each entry but the folders, with its path in the workspace, to a visitor of its thread.
    pub(super) fn run<V>(&self, mut visitor: impl FnMut() -> V) -> Result<(), ToolError>
    where
        V: FnMut(&DirEntry, &Path) + Send,
    {
        self.builder.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if self.cx.is_cancelled() {
                    return WalkState::Quit;
                }
                let Ok(entry) = entry.inspect_err(|_| self.count_unreadable()) else {
                    return WalkState::Continue;
                };
                let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
                if entry.depth() > 0 && self.leaves_out(&entry, is_dir) {
                    return WalkState::Skip;
                }
                if !is_dir
                    && let Ok(path) = entry.path().strip_prefix(self.start.workspace().root())
                {
                    visit(&entry, path);
                }
                WalkState::Continue
            })
        });
        if self.cx.is_cancelled() { Err("The search was cancelled.".into()) } else { Ok(()) }
    }

    fn leaves_out(&self, entry: &DirEntry, is_dir: bool) -> bool {
        REPOSITORY_FOLDERS.iter().any(|name| entry.file_name() == *name)
            || self.only.matched(entry.path(), is_dir).is_ignore()
            || self.rules.by_rules(entry.path(), Use::Read) == Clearance::Denied
    }

    pub(super) fn count_unreadable(&self) {
        self.unreadable.fetch_add(1, Relaxed);
    }

    /// A last line for the result, if anything could not be read.
    pub(super) fn note(&self) -> String {
        match self.unreadable.load(Relaxed) {
            0 => String::new(),
            count => format!("\n[Files or folders that could not be read: {count}.]"),
        }
    }
}
