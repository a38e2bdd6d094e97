//! Takes back a turn's file edits, but never over a later change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use serde_json::Value;
use traitclaw::internal::lock;
use traitclaw::{Hook, Refusal, ToolCall, ToolResult, Values, async_trait};

/// Larger files are not kept in memory, and so cannot be restored.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// A file's bytes; none if it does not exist.
type Snapshot = Option<Vec<u8>>;

/// A hook that remembers files around each edit. A clone is a handle.
#[derive(Clone)]
pub(super) struct Undo {
    root: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Files as they were when a call that is under way reached the gate, each with how many of
    /// the folders above it were missing.
    before_call: BTreeMap<PathBuf, (Snapshot, usize)>,
    /// Each file before and after the edits of the last turn that made any.
    edits: BTreeMap<PathBuf, (Snapshot, Snapshot)>,
    /// The folders that those edits made.
    new_folders: BTreeSet<PathBuf>,
    turn_is_new: bool,
}

impl Undo {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.into(), state: Arc::default() }
    }

    pub(super) fn begin_turn(&self) {
        lock(&self.state).turn_is_new = true;
    }

    /// Restores what it can and says what it did; none if there is nothing to take back.
    pub(super) fn take_back(&self) -> Option<String> {
        let mut state = lock(&self.state);
        let edits = std::mem::take(&mut state.edits);
        let restore = |(path, (before, after)): (PathBuf, (Snapshot, Snapshot))| {
            let name = path.strip_prefix(&self.root).unwrap_or(&path).display();
            if !is_in_place(&path) || snapshot(&path) != Some(after) {
                return format!("Left {name} alone: it has changed since.");
            }
            match before.map_or_else(
                || fs::remove_file(&path).map(|()| "Removed"),
                |bytes| replace(&path, &bytes).map(|()| "Restored"),
            ) {
                Ok(done) => format!("{done} {name}."),
                Err(error) => format!("Could not restore {name}: {error}."),
            }
        };
        let report = Vec::from_iter(edits.into_iter().map(restore));
        // The deepest first. One that is not empty stays.
        let folders = std::mem::take(&mut state.new_folders).into_iter().rev();
        folders
            .filter(|folder| is_in_place(folder))
            .for_each(|folder| drop(fs::remove_dir(folder)));
        (!report.is_empty()).then(|| report.join("\n"))
    }

    fn edited_file(&self, call: &ToolCall) -> Option<PathBuf> {
        let field = match &*call.name {
            "Write" | "Edit" => "file_path",
            "NotebookEdit" => "notebook_path",
            _ => return None,
        };
        Some(self.root.join(serde_json::from_str::<Value>(&call.arguments).ok()?[field].as_str()?))
    }
}

/// Whether a path that was canonical still is, and so leads through no new link.
fn is_in_place(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// None for what cannot be kept: a large file, a device, a file that cannot be read.
fn snapshot(path: &Path) -> Option<Snapshot> {
    match fs::metadata(path) {
        Ok(file) if file.is_file() && file.len() <= MAX_FILE_BYTES => fs::read(path).ok().map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Some(None),
        _ => None,
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::Write::write_all(&mut file, bytes)?;
    file.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

#[async_trait]
impl Hook for Undo {
    async fn before_tool(&self, call: &mut ToolCall, _: &Values) -> Result<(), Refusal> {
        let Some(path) = self.edited_file(call) else { return Ok(()) };
        let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists()).count();
        let before = snapshot(&path).map(|before| (path, (before, missing)));
        lock(&self.state).before_call.extend(before);
        Ok(())
    }

    async fn after_tool(
        &self,
        call: &ToolCall,
        result: &mut ToolResult,
        _: &Values,
    ) -> Result<(), Refusal> {
        let Some(path) = self.edited_file(call) else { return Ok(()) };
        let mut state = lock(&self.state);
        let before = state.before_call.remove(&path);
        if result.is_error() {
            return Ok(());
        }
        // Also for a file that cannot be kept, or an earlier turn would be undone in its place.
        if std::mem::take(&mut state.turn_is_new) {
            state.edits.clear();
            state.new_folders.clear();
        }
        let (Some((before, missing)), Some(after), Ok(path)) =
            (before, snapshot(&path), path.canonicalize())
        else {
            return Ok(());
        };
        state.new_folders.extend(path.ancestors().skip(1).take(missing).map(Into::into));
        // Where something else changed the file between two edits, only the later one is undone.
        let first = state
            .edits
            .remove(&path)
            .filter(|(_, earlier_after)| *earlier_after == before)
            .map(|(first, _)| first);
        state.edits.insert(path, (first.unwrap_or(before), after));
        Ok(())
    }

    fn reviews_replies(&self) -> bool {
        false
    }
}
