//! A command's view of the files.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_RECURSIVE, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY};

use super::checked;
use crate::sandbox::{Bounds, Guard};

// From <linux/mount.h>.
const OPEN_TREE_CLONE: i32 = 1;
const MOVE_MOUNT_F_EMPTY_PATH: i32 = 4;
const READ_ONLY: u64 = 1;
const NO_DEVICES: u64 = 4;

const DEVICES: [&CStr; 6] =
    [c"/dev/null", c"/dev/zero", c"/dev/full", c"/dev/random", c"/dev/urandom", c"/dev/tty"];

pub(super) struct Mounts {
    workspace: CString,
    /// Each folder, with room for a copy of its mounts from before all became read-only.
    writable: Vec<(CString, Option<OwnedFd>)>,
    pinned: Vec<CString>,
    guarded: Vec<(CString, Cover)>,
}

/// What is mounted over a guarded path.
enum Cover {
    ItselfReadOnly,
    EmptyFolder,
    /// To all but root, a name in it is refused rather than missing.
    ClosedFolder,
    EmptyFile,
    UnopenableFile,
}

impl Mounts {
    pub(super) fn new(bounds: &Bounds) -> io::Result<Self> {
        require_device(Path::new("/dev/null"))?;
        let c = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let cover = |path: &Path, guard| match guard {
            Guard::ReadOnly => Cover::ItselfReadOnly,
            Guard::Blank if path.is_dir() => Cover::EmptyFolder,
            _ if path.is_dir() => Cover::ClosedFolder,
            Guard::Blank => Cover::EmptyFile,
            Guard::Secret | Guard::Unlisted => Cover::UnopenableFile,
        };
        let writable = bounds.writable.iter().map(|path| c(path).map(|path| (path, None)));
        let guarded =
            bounds.guarded.iter().map(|(path, guard)| c(path).map(|c| (c, cover(path, *guard))));
        Ok(Self {
            workspace: c(&bounds.workspace)?,
            writable: writable.collect::<Result<_, _>>()?,
            pinned: bounds.pinned.iter().map(|path| c(path)).collect::<Result<_, _>>()?,
            guarded: guarded.collect::<Result<_, _>>()?,
        })
    }

    /// Changes the mount namespace of this process, which must be a new one.
    pub(super) fn apply(&mut self) -> io::Result<()> {
        mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        for (folder, kept) in &mut self.writable {
            *kept = Some(copy(folder)?);
        }
        change(AT_FDCWD, c"/", READ_ONLY | NO_DEVICES, 0)?;
        // A mount point cannot be renamed or removed, even where another mount lies over it. So
        // these go beneath the writable copy, and moving a file across one stays a plain rename.
        for path in &self.pinned {
            if_present(bind(path, path, 0, 0))?;
        }
        for (folder, kept) in &self.writable {
            kept.iter().try_for_each(|tree| attach(tree, folder))?;
        }
        self.mount_devices()?;
        mount(c"proc", c"/proc", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, c"hidepid=4")?;
        self.cover()?;
        // The current folder is still the one beneath the mounts.
        // SAFETY: the path ends in a NUL.
        checked(unsafe { libc::chdir(self.workspace.as_ptr()) }).map(drop)
    }

    /// Mounts something over each guarded path.
    pub(super) fn cover(&self) -> io::Result<()> {
        for (path, cover) in &self.guarded {
            if_present(match cover {
                Cover::ItselfReadOnly => bind(path, path, READ_ONLY, 0),
                Cover::EmptyFolder => mount(c"tmpfs", path, MS_RDONLY, c"mode=555"),
                Cover::ClosedFolder => mount(c"tmpfs", path, MS_RDONLY, c"mode=444"),
                Cover::EmptyFile => bind(c"/dev/null", path, 0, 0),
                Cover::UnopenableFile => bind(c"/dev/null", path, NO_DEVICES, 0),
            })?;
        }
        Ok(())
    }

    fn mount_devices(&self) -> io::Result<()> {
        for device in DEVICES {
            if_present(bind(device, device, 0, NO_DEVICES))?;
        }
        if_present(mount(c"devpts", c"/dev/pts", MS_NOSUID | MS_NOEXEC, c"ptmxmode=666"))?;
        if_present(bind(c"/dev/pts/ptmx", c"/dev/ptmx", 0, 0))?;
        let is_in_shm = |path: &CString| path.to_bytes().starts_with(b"/dev/shm");
        if is_in_shm(&self.workspace) || self.writable.iter().any(|(path, _)| is_in_shm(path)) {
            return Ok(());
        }
        if_present(mount(c"tmpfs", c"/dev/shm", MS_NOSUID | MS_NODEV, c"size=256m"))
    }
}

/// Anything else would show its own contents in the place of each secret.
fn require_device(cover: &Path) -> io::Result<()> {
    match cover.symlink_metadata() {
        Ok(found) if found.file_type().is_char_device() => Ok(()),
        _ => Err(io::Error::other(format!("{} is not a character device", cover.display()))),
    }
}

/// What has gone since the bounds were set needs no guard.
fn if_present(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn mount(kind: &CStr, at: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
    let (kind, options) = (kind.as_ptr(), options.as_ptr().cast());
    // SAFETY: every string ends in a NUL.
    checked(unsafe { libc::mount(kind, at.as_ptr(), kind, flags, options) }).map(drop)
}

fn bind(from: &CStr, to: &CStr, set: u64, clear: u64) -> io::Result<()> {
    let tree = copy(from)?;
    change(tree.as_raw_fd(), c"", set, clear)?;
    attach(&tree, to)
}

fn copy(path: &CStr) -> io::Result<OwnedFd> {
    let flags = OPEN_TREE_CLONE | libc::O_CLOEXEC | AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW;
    // SAFETY: the path ends in a NUL, and the descriptor is new, so no one else owns it.
    unsafe {
        let tree = checked(libc::syscall(libc::SYS_open_tree, AT_FDCWD, path.as_ptr(), flags))?;
        Ok(OwnedFd::from_raw_fd(tree as RawFd))
    }
}

fn change(tree: RawFd, path: &CStr, set: u64, clear: u64) -> io::Result<()> {
    let attributes = [set, clear, 0, 0];
    let flags = AT_RECURSIVE | AT_EMPTY_PATH;
    let (call, size) = (libc::SYS_mount_setattr, size_of_val(&attributes));
    // SAFETY: the path ends in a NUL, and the array has the layout of `struct mount_attr`.
    checked(unsafe { libc::syscall(call, tree, path.as_ptr(), flags, attributes.as_ptr(), size) })
        .map(drop)
}

fn attach(tree: &OwnedFd, at: &CStr) -> io::Result<()> {
    let (call, tree, flags) = (libc::SYS_move_mount, tree.as_raw_fd(), MOVE_MOUNT_F_EMPTY_PATH);
    // SAFETY: both paths end in a NUL.
    checked(unsafe { libc::syscall(call, tree, c"".as_ptr(), AT_FDCWD, at.as_ptr(), flags) })
        .map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_regular_file_is_no_cover() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = super::require_device(file.path()).unwrap_err();
        assert!(error.to_string().contains("not a character device"));
    }
}
