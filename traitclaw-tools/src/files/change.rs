//! The one way that a file is changed: checked against what was read, then replaced atomically.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::time::Duration;

use cap_std::fs::Dir;
use cap_tempfile::TempFile;
use similar::TextDiff;
use traitclaw_core::{ToolContext, ToolError};

use super::seen::Version;
use super::{MAX_WHOLE_BYTES, read_whole};
use crate::blocking::blocking;
use crate::format::text::{TextFile, show_line};
use crate::workspace::{FileError, Place};

/// A preview is made while the gate waits, so the file has to be small.
const MAX_PREVIEW_BYTES: u64 = 2 << 20;
const MAX_DIFF_LINE_BYTES: usize = 2000;

/// What a tool wants to do to a file.
pub(super) trait Change: Send + 'static {
    /// Whether it needs nothing of the old content, so that the file may be missing or binary.
    const REPLACES_ALL: bool = false;

    /// The new text, and what to tell the model.
    fn apply(&self, place: &Place, old: Option<&TextFile>) -> Result<(Vec<u8>, String), ToolError>;
}

struct Draft {
    /// The file and its version, if there is one.
    current: Option<(File, Version)>,
    old: Option<TextFile>,
    new: Vec<u8>,
    summary: String,
}

/// The diff that [`commit`] would make, or why it would fail.
pub(super) fn preview(place: &Place, change: &impl Change, cx: &ToolContext) -> Option<String> {
    match Draft::new(place, change, MAX_PREVIEW_BYTES, cx) {
        Ok(draft) => Some(draft.diff(place, usize::MAX)),
        Err(error) => match error.as_error().downcast_ref() {
            Some(FileError::TooLarge { .. }) => None,
            _ => Some(format!("As things stand, this call will fail: {error}")),
        },
    }
}

/// Makes the change, and says what it did.
pub(super) async fn commit<C: Change>(
    place: Place,
    change: C,
    cx: &ToolContext,
) -> Result<String, ToolError> {
    // Asks the gate to wait for a write that is under way when the call is cancelled.
    cx.cancellation();
    blocking(cx, move |cx| {
        let _in_this_workspace = place.workspace().lock_changes();
        let _in_any_process = place.parent(false).ok().and_then(|(dir, _)| lock_folder(&dir, cx));
        let draft = Draft::new(&place, &change, MAX_WHOLE_BYTES, cx)?;
        let stopped = place.workspace().warden().make_way_for(place.absolute());
        draft.write(&place, cx)?;
        let mut text = draft.summary.clone();
        if stopped > 0 {
            text += &format!(" Commands that were stopped, as they must not have it: {stopped}.");
        }
        if !C::REPLACES_ALL {
            text += &format!("\n{}", draft.diff(&place, MAX_DIFF_LINE_BYTES));
        }
        Ok(text)
    })
    .await
}

/// Gives nothing where the platform or the file system cannot lock a folder, or where some other
/// program keeps it locked. The last look before the rename then still catches most races.
fn lock_folder(dir: &Dir, cx: &ToolContext) -> Option<File> {
    let folder = dir.open(".").ok()?.into_std();
    for _ in 0..1000 {
        match folder.try_lock() {
            Ok(()) => return Some(folder),
            Err(TryLockError::WouldBlock) if !cx.is_cancelled() => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(_) => break,
        }
    }
    None
}

/// The file at `place` and its version, if there is one.
fn look(place: &Place) -> Result<Option<(File, Version)>, FileError> {
    let file = match place.open() {
        Err(FileError::Missing { .. }) => return Ok(None),
        file => file?,
    };
    let version = Version::of(&file).map_err(|cause| place.failed(cause))?;
    Ok(Some((file, version)))
}

impl Draft {
    fn new<C: Change>(
        place: &Place,
        change: &C,
        max_bytes: u64,
        cx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let (current, mut old) = (look(place)?, None);
        if let Some((file, version)) = &current {
            if !place.workspace().options.unread_writes {
                match Version::seen(place, cx)? {
                    None => return Err(FileError::Unread(place.to_string()).into()),
                    Some(seen) if seen == *version => {}
                    Some(_) => return Err(FileError::Changed(place.to_string()).into()),
                }
            }
            if file.metadata()?.permissions().readonly() {
                return Err(FileError::ReadOnly(place.to_string()).into());
            }
            old = TextFile::decode(read_whole(place, file, max_bytes)?);
        }
        if old.is_none() && !C::REPLACES_ALL {
            return Err(match current {
                Some(_) => FileError::Binary(place.to_string()).into(),
                None => place.failed(io::ErrorKind::NotFound.into()).into(),
            });
        }
        let (new, summary) = change.apply(place, old.as_ref())?;
        Ok(Self { current, old, new, summary })
    }

    fn write(&self, place: &Place, cx: &ToolContext) -> Result<(), ToolError> {
        let failed = |cause| place.failed(cause);
        let bytes = self.old.as_ref().map_or(self.new[..].into(), |old| old.encode(&self.new));
        let (dir, name) = place.parent(true)?;
        let temporary = TempFile::new(&dir).map_err(failed)?;
        let mut file = temporary.as_file().try_clone().map_err(failed)?.into_std();
        if let Some((old, _)) = &self.current {
            copy_attributes(old, &file).map_err(failed)?;
        }
        file.write_all(&bytes).and_then(|()| file.sync_all()).map_err(failed)?;
        let written = Version::of(&file).map_err(failed)?;
        let expected = self.current.as_ref().map(|(_, version)| version);
        if look(place)?.map(|(_, version)| version).as_ref() != expected {
            return Err(FileError::Changed(place.to_string()).into());
        }
        if cx.is_cancelled() {
            return Err("The call was cancelled, and the file is unchanged.".into());
        }
        temporary.replace(name).map_err(failed)?;
        written.record(place, cx)
    }

    fn diff(&self, place: &Place, max_line_bytes: usize) -> String {
        let old = String::from_utf8_lossy(self.old.as_ref().map_or(&[], |old| &old.text));
        let new = String::from_utf8_lossy(&self.new);
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&*old, &*new);
        let diff =
            diff.unified_diff().header(&format!("a/{place}"), &format!("b/{place}")).to_string();
        let lines = diff.lines().flat_map(|line| line.split_terminator('\r'));
        lines.map(|line| show_line(line.as_bytes(), max_line_bytes) + "\n").collect()
    }
}

/// Gives the new file the mode, the owner and the extended attributes of the one that it replaces.
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        use xattr::FileExt;

        // Only the superuser may give a file away or set some attributes. Others keep what they can.
        fchown(new, None, Some(metadata.gid())).ok();
        fchown(new, Some(metadata.uid()), None).ok();
        for name in old.list_xattr().into_iter().flatten() {
            if let Ok(Some(value)) = old.get_xattr(&name) {
                new.set_xattr(&name, &value).ok();
            }
        }
    }
    new.set_permissions(metadata.permissions())
}
