//! A path as the gate sees it.

use std::path::{Path, PathBuf};

use traitclaw_core::{Access, Permission, Subject};

use super::pattern::{Strictness, literal};
use super::{PathRule, Use, is_sensitive};
use crate::workspace::Place;

struct PathSubject {
    root: PathBuf,
    caller: String,
    usage: Use,
    /// Where the path leads, and the path as it was given. A restriction on either one holds.
    spellings: [PathBuf; 2],
    /// The spelling that is secret or protected.
    sensitive: Option<PathBuf>,
}

/// What the gate must know of a call of the tool `caller` that uses `place`.
pub(crate) fn path_access(caller: &str, place: &Place, usage: Use) -> Access {
    let root = place.workspace().root();
    let spellings = [place.absolute().to_owned(), place.as_named().to_owned()];
    let find = |usage| {
        spellings.iter().find(|path| {
            path.strip_prefix(root)
                .is_ok_and(|inside| is_sensitive(inside, usage, || path.is_dir()))
        })
    };
    let (is_secret, sensitive) = (find(Use::Read).is_some(), find(usage).cloned());
    let is_guarded = sensitive.is_some();
    let subject =
        PathSubject { root: root.into(), caller: caller.into(), usage, spellings, sensitive };
    let access = Access::to(subject);
    if !is_guarded {
        return access;
    }
    let danger = if is_secret { "may hold secrets" } else { "can run code or set permissions" };
    access.needing(Permission::FullAccess, format!("{place} {danger}"))
}

/// For a call that will fail by itself. No pattern holds it back, so the model learns the real cause.
pub(crate) fn refused_anyway() -> Access {
    struct Nothing;

    impl Subject for Nothing {
        fn is_covered_by(&self, _: &str, _: &str) -> bool {
            false
        }

        fn pattern(&self) -> String {
            "<nothing>".into()
        }
    }
    Access::to(Nothing)
}

impl PathSubject {
    fn rule(&self, tool: &str, pattern: &str, how: Strictness) -> Option<PathRule> {
        PathRule::new(&self.root, &self.caller, tool, pattern, how)
    }

    /// The spelling that an allow rule has to cover.
    fn decisive(&self) -> &Path {
        self.sensitive.as_ref().unwrap_or(&self.spellings[0])
    }
}

impl Subject for PathSubject {
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool {
        self.rule(tool, pattern, Strictness::Wide)
            .is_some_and(|rule| self.spellings.iter().any(|path| rule.restricts(path, self.usage)))
    }

    fn is_allowed_by(&self, tool: &str, pattern: &str) -> bool {
        self.rule(tool, pattern, Strictness::Narrow)
            .is_some_and(|rule| rule.allows(self.decisive(), self.usage, self.needs_naming()))
    }

    fn needs_naming(&self) -> bool {
        self.sensitive.is_some()
    }

    fn pattern(&self) -> String {
        let path = self.decisive();
        format!("./{}", literal(path.strip_prefix(&self.root).unwrap_or(path)))
    }
}
