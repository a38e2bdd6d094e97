//! Works out which path a command's system call is about to make.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use libc::{O_CREAT, O_RDWR, O_WRONLY, c_long};
use rustix::fs::StatVfsMountFlags;
use rustix::io::Errno;

use super::calls::{CALLS, Call, Name, WRITING};
use super::checked;
use crate::sandbox::Guard;
use crate::sandbox::deeds::Deeds;

/// As many as the kernel follows.
const MAX_LINKS: u32 = 40;

/// A call on a guarded path that is bound to fail gets its error from us. If it were noted, a later
/// file of the user's would be blamed on it. If it were let go unnoted, it might succeed after all.
pub(super) type Verdict = Result<(), Errno>;

/// A thread of the command, which is held in a system call.
pub(super) struct Caller<'a> {
    pub(super) thread: u32,
    pub(super) deeds: &'a Deeds,
}

impl Caller<'_> {
    /// Notes what the call will make. It fails if that cannot be told.
    pub(super) fn note(&self, number: c_long, arguments: [u64; 6]) -> io::Result<Verdict> {
        let (_, call) = CALLS.iter().find(|(known, _)| *known == number).ok_or_else(unclear)?;
        let path = |Name(folder, text), follows| {
            let text = self.read(arguments[text], libc::PATH_MAX as usize)?;
            if !text.contains(&0) {
                return Err(unclear());
            }
            self.resolve(folder.map(|at| arguments[at] as i32), &text, follows)
        };
        Ok(match *call {
            Call::Open(name, flags) => {
                let flags = flags.map_or(O_CREAT | O_WRONLY, |at| arguments[at] as i32);
                self.opens(path(name, true)?, flags)
            }
            Call::OpenHow => {
                let how = self.read(arguments[2], 24)?;
                let ([flags, _, resolve], _) = how.as_chunks() else { return Err(unclear()) };
                match u64::from_ne_bytes(*flags) as i32 {
                    flags if WRITING.iter().all(|flag| flags & flag == 0) => Ok(()),
                    _ if u64::from_ne_bytes(*resolve) & libc::RESOLVE_IN_ROOT != 0 => {
                        return Err(unclear());
                    }
                    flags => self.opens(path(Name(Some(0), 1), true)?, flags),
                }
            }
            Call::Make(name) => self.makes(path(name, false)?, Errno::EXIST),
            Call::Link(name) => self.places(path(name, false)?, Some(Errno::EXIST)),
            Call::Rename(from, to) => {
                let (from, to) = (path(from, false)?, path(to, false)?);
                let flags = if number == libc::SYS_renameat2 { arguments[4] as u32 } else { 0 };
                self.moves(&from, to.clone(), flags).and_then(|()| {
                    match flags & libc::RENAME_EXCHANGE {
                        0 => Ok(()),
                        _ => self.moves(&to, from, flags),
                    }
                })
            }
            Call::Bind => {
                let length = (arguments[2] as u32 as usize).min(size_of::<libc::sockaddr_un>());
                let address = self.read(arguments[1], length)?;
                match address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()) {
                    Some(text @ [1..=255, ..]) => {
                        self.makes(self.resolve(None, text, false)?, Errno::ADDRINUSE)
                    }
                    _ => Ok(()),
                }
            }
        })
    }

    fn opens(&self, path: PathBuf, flags: i32) -> Verdict {
        let has = |flag| flags & flag != 0;
        match self.guard_of(&path).map(|guard| (guard, self.exists(&path))) {
            Some((_, false)) if !has(O_CREAT) => Err(Errno::NOENT),
            Some((_, true)) if has(O_CREAT) && has(libc::O_EXCL) => Err(Errno::EXIST),
            Some((_, false)) => self.attempts(path, None),
            // To write to a secret that another has just made does not make it one's own.
            Some((Guard::ReadOnly, true)) if has(O_WRONLY | O_RDWR) => self.attempts(path, None),
            _ => Ok(()),
        }
    }

    fn makes(&self, path: PathBuf, if_taken: Errno) -> Verdict {
        self.guard_of(&path).map_or(Ok(()), |_| self.attempts(path, Some(if_taken)))
    }

    /// What is put at `path` may be a link, which can bring guarded paths along.
    fn places(&self, path: PathBuf, if_taken: Option<Errno>) -> Verdict {
        Guard::of_link(&path, &self.deeds.lookout.rules)
            .map_or(Ok(()), |_| self.attempts(path, if_taken))
    }

    fn moves(&self, from: &Path, to: PathBuf, flags: u32) -> Verdict {
        match self.seen(from).symlink_metadata() {
            Ok(moved) if !moved.is_dir() => {
                return self
                    .places(to, (flags & libc::RENAME_NOREPLACE != 0).then_some(Errno::EXIST));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            _ if to.starts_with(self.deeds.lookout.rules.root()) => self.deeds.note_move(to),
            _ => {}
        }
        Ok(())
    }

    fn attempts(&self, path: PathBuf, if_taken: Option<Errno>) -> Verdict {
        let seen = self.seen(&path);
        let found = seen.symlink_metadata().ok();
        found.as_ref().and(if_taken).map_or(Ok(()), Err)?;
        let is_itself = found.is_some_and(|found| !found.is_symlink());
        match rustix::fs::statvfs(seen.parent().filter(|_| !is_itself).unwrap_or(&seen)) {
            Ok(mount) if mount.f_flag.contains(StatVfsMountFlags::RDONLY) => {
                return Err(Errno::ROFS);
            }
            Err(Errno::NOENT) => return Err(Errno::NOENT),
            _ => self.deeds.note_made(path),
        }
        Ok(())
    }

    fn guard_of(&self, path: &Path) -> Option<Guard> {
        Guard::of(path, &self.deeds.lookout.rules)
    }

    fn exists(&self, path: &Path) -> bool {
        self.seen(path).symlink_metadata().is_ok()
    }

    /// Our way to what the caller sees at the absolute `path`.
    fn seen(&self, path: &Path) -> PathBuf {
        let own = PathBuf::from(format!("/proc/{}", self.thread));
        match path.strip_prefix("/proc/self").or_else(|_| path.strip_prefix("/proc/thread-self")) {
            Ok(rest) => own.join(rest),
            Err(_) => own.join("root").join(path.strip_prefix("/").unwrap_or(path)),
        }
    }

    /// The absolute path, with no link on the way, that `text` names up to its first NUL.
    fn resolve(&self, folder: Option<i32>, text: &[u8], follows: bool) -> io::Result<PathBuf> {
        let own = |name: &str| fs::read_link(format!("/proc/{}/{name}", self.thread));
        let path =
            Path::new(OsStr::from_bytes(text.split(|byte| *byte == 0).next().unwrap_or(text)));
        if own("root")? != Path::new("/") {
            return Err(unclear());
        }
        let mut at = match folder.filter(|folder| *folder != libc::AT_FDCWD) {
            _ if path.is_absolute() => PathBuf::new(),
            Some(folder) => own(&format!("fd/{folder}"))?,
            None => own("cwd")?,
        };
        self.walk(&mut at, path, follows, &mut 0)?;
        Ok(at)
    }

    /// Unlike `canonicalize`, this sees the caller's mounts and follows a link to a missing file.
    fn walk(
        &self,
        at: &mut PathBuf,
        path: &Path,
        follows: bool,
        links: &mut u32,
    ) -> io::Result<()> {
        let mut steps = path.components().peekable();
        while let Some(step) = steps.next() {
            match step {
                Component::CurDir => {}
                Component::ParentDir => drop(at.pop()),
                _ => at.push(step),
            }
            if !matches!(step, Component::Normal(_)) || (steps.peek().is_none() && !follows) {
                continue;
            }
            match fs::read_link(self.seen(at)).map_err(|error| error.raw_os_error()) {
                Ok(target) if *links < MAX_LINKS => {
                    *links += 1;
                    at.pop();
                    self.walk(at, &target, true, links)?;
                }
                Ok(_) | Err(Some(libc::EINVAL | libc::ENOENT | libc::ENOTDIR)) => {}
                Err(_) if at.starts_with(self.deeds.lookout.rules.root()) => return Err(unclear()),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Up to `most` bytes of the caller's memory.
    fn read(&self, address: u64, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0_u8; most];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: most };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: most };
        // SAFETY: the kernel writes only to our buffer, whose true size it gets.
        let length = unsafe { libc::process_vm_readv(self.thread as i32, &ours, 1, &theirs, 1, 0) };
        bytes.truncate(checked(length)? as usize);
        Ok(bytes)
    }
}

fn unclear() -> io::Error {
    io::ErrorKind::InvalidData.into()
}
