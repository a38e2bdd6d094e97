//! The macOS sandbox, which has not been run on a Mac. Other systems have none.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::deeds::Deeds;
use super::{Bounds, Guard};

/// Later rules win.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
"#;

/// Seatbelt has no private network, so there is nothing to share.
pub(crate) struct Network;

impl Network {
    pub(crate) fn new() -> io::Result<Self> {
        cfg!(target_os = "macos")
            .then_some(Self)
            .ok_or_else(|| io::Error::other("there is one for Linux and macOS only"))
    }
}

/// [`Bounds`] as the arguments of `sandbox-exec`.
pub(crate) struct Confinement(Vec<OsString>);

impl Confinement {
    pub(super) fn new(bounds: &Bounds, _: Arc<Network>) -> io::Result<Self> {
        let (mut profile, mut arguments) = (BASE.to_owned(), Vec::new());
        // Paths go in as parameters, so that no name can be read as part of the profile.
        let mut rule = |action: &str, filter: &str, path: &Path| {
            let name = format!("P{}", arguments.len());
            profile += &format!("({action} ({filter} (param \"{name}\")))\n");
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            arguments.push(definition);
        };
        bounds.writable.iter().for_each(|path| rule("allow file-write*", "subpath", path));
        bounds.pinned.iter().for_each(|path| rule("deny file-write-unlink", "literal", path));
        for (path, guard) in &bounds.guarded {
            match guard {
                Guard::ReadOnly => rule("deny file-write* file-link", "subpath", path),
                _ => rule("deny file-read-data file-write* file-link", "subpath", path),
            }
        }
        arguments.extend(["-p".into(), profile.into(), "--".into()]);
        Ok(Self(arguments))
    }

    /// Seatbelt does not say what a command makes.
    pub(super) fn recording(self, _: Option<Arc<Deeds>>) -> Self {
        self
    }

    /// Seatbelt guards a path, whichever file has it.
    pub(super) fn renew(_: &Bounds, _: Arc<Network>, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        command.args(&self.0).arg(program);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_denials_come_last() {
        assert_eq!(Network::new().is_ok(), cfg!(target_os = "macos"));
        let folder = Path::new("/w\") (allow default");
        let mut bounds = Bounds::read_only(folder);
        bounds.writable.insert(folder.into());
        bounds.guarded.insert(folder.join(".env"), Guard::Secret);
        let command = Confinement::new(&bounds, Arc::new(Network))
            .unwrap()
            .recording(None)
            .command("ls".as_ref());
        assert!(Confinement::renew(&bounds, Arc::new(Network), 0).is_ok());
        let arguments: Vec<_> = command.get_args().map(|a| a.to_str().unwrap()).collect();
        let [granted, _, "-p", profile, "--", "ls"] = arguments[..] else {
            panic!("{arguments:?}")
        };
        assert_eq!(granted, "-DP0=/w\") (allow default");
        assert!(!profile.contains("allow default"));
        assert!(profile.lines().last().unwrap().starts_with("(deny file-read-data"));
    }
}
