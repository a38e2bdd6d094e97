//! Has the kernel say which folders changed, so that a large tree need not be asked one by one.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

/// Up to this many folders, asking each is quick, and the user's watches are better left alone.
const FEW: usize = 200;

/// File systems that report every change: ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS and ZFS.
const LOCAL: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1];

#[derive(Default)]
pub(super) struct Changes {
    /// With the number of watches that we let ourselves take.
    inotify: Option<(OwnedFd, usize)>,
    folders: HashMap<i32, PathBuf>,
}

impl Changes {
    /// Says whether changes to `folder`, one of `known` so far, will be reported from now on.
    pub(super) fn watch(&mut self, folder: &Path, known: usize) -> bool {
        if self.inotify.is_none() && known > FEW {
            self.inotify = open();
        }
        let Some((inotify, budget)) = &self.inotify else { return false };
        let is_local =
            rustix::fs::statfs(folder).is_ok_and(|fs| LOCAL.contains(&(fs.f_type as u32)));
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let flags = entries | WatchFlags::ATTRIB | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        is_local
            && self.folders.len() < *budget
            && inotify::add_watch(inotify, folder, flags)
                .map(|watch| self.folders.insert(watch, folder.into()))
                .is_ok()
    }

    /// The watched folders that changed since this was last asked, unless reports were lost.
    pub(super) fn take(&mut self) -> Option<HashSet<PathBuf>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(&self.inotify.as_ref()?.0, &mut buffer);
        let (mut changed, mut is_whole) = (HashSet::new(), true);
        while let Ok(event) = events.next() {
            is_whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            changed.extend(self.folders.get(&event.wd()).cloned());
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            }
        }
        is_whole.then_some(changed)
    }
}

fn open() -> Option<(OwnedFd, usize)> {
    let most = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
    let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
    Some((inotify, most.trim().parse::<usize>().ok()? / 4))
}
