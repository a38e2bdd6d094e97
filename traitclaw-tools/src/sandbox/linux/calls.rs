//! The system calls that make a name, and where each has its arguments.

use libc::{O_CREAT, O_RDWR, O_WRONLY, c_long};

/// The flags with which `open` makes or changes a file.
pub(super) const WRITING: [i32; 3] = [O_CREAT, O_WRONLY, O_RDWR];

/// Which arguments hold a path: a folder's descriptor, if there is one, and the text.
#[derive(Clone, Copy)]
pub(super) struct Name(pub(super) Option<usize>, pub(super) usize);

#[derive(Clone, Copy)]
pub(super) enum Call {
    /// With the argument that holds its flags.
    Open(Name, Option<usize>),
    OpenHow,
    Make(Name),
    Link(Name),
    Rename(Name, Name),
    Bind,
}

/// Every call that gives something a name.
pub(super) const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(Name(Some(0), 1), Some(2))),
    (libc::SYS_openat2, Call::OpenHow),
    (libc::SYS_mkdirat, Call::Make(Name(Some(0), 1))),
    (libc::SYS_mknodat, Call::Make(Name(Some(0), 1))),
    (libc::SYS_linkat, Call::Link(Name(Some(2), 3))),
    (libc::SYS_symlinkat, Call::Link(Name(Some(1), 2))),
    (libc::SYS_renameat2, Call::Rename(Name(Some(0), 1), Name(Some(2), 3))),
    (libc::SYS_bind, Call::Bind),
    #[cfg(target_arch = "aarch64")]
    (38, Call::Rename(Name(Some(0), 1), Name(Some(2), 3))), // `renameat`
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, Call::Rename(Name(Some(0), 1), Name(Some(2), 3))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Call::Rename(Name(None, 0), Name(None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open(Name(None, 0), Some(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Call::Open(Name(None, 0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Call::Make(Name(None, 0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Call::Make(Name(None, 0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Call::Link(Name(None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Call::Link(Name(None, 1))),
];
