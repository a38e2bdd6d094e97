//! What one command may touch, in terms that every system's sandbox can enforce.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::rules::Use;
use crate::{Clearance, PathRules};

/// Where programs keep credentials, relative to the home folder.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude",
    ".claude.json",
    ".codex",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".config/traitclaw",
    ".docker",
    ".env",
    ".gem/credentials",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/traitclaw",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
    "Library/Application Support/traitclaw",
    "Library/Cookies",
    "Library/Keychains",
];

/// Variables that move such a place, and the place within what they name.
const MOVED_CREDENTIALS: &[(&str, &str)] = &[
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("TRAITCLAW_HOME", ""),
    ("XDG_CONFIG_HOME", "gcloud"),
    ("XDG_CONFIG_HOME", "gh"),
    ("XDG_CONFIG_HOME", "traitclaw"),
    ("XDG_DATA_HOME", "keyrings"),
    ("XDG_DATA_HOME", "traitclaw"),
];

const SYSTEM_CREDENTIALS: &[&str] = &["/etc/shadow", "/etc/gshadow", "/run/secrets"];

/// How a path is kept from a command, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    /// It cannot be changed.
    ReadOnly,
    /// It reads as empty, which programs that look for their credentials take best.
    Blank,
    /// It cannot be opened.
    Secret,
    /// A folder that we may not list, and so cannot tell what it holds.
    Unlisted,
}

impl Guard {
    /// What `rules` call for at the absolute `path`.
    pub(super) fn of(path: &Path, rules: &PathRules) -> Option<Self> {
        if !path.starts_with(rules.root()) {
            let is_restricted = rules.by_rules(path, Use::Read) != Clearance::Open;
            (is_restricted || rules.is_secret_nearby(path)).then_some(Self::Secret)
        } else if rules.read(path) != Clearance::Open {
            Some(Self::Secret)
        } else {
            (rules.write(path) != Clearance::Open).then_some(Self::ReadOnly)
        }
    }

    /// The same for a link. One in the place of `.git`, `.cargo` or `.github` brings their settings.
    pub(super) fn of_link(path: &Path, rules: &PathRules) -> Option<Self> {
        let brings = |name| {
            let anywhere = || Self::of(&path.with_file_name("folder").join(name), rules);
            Self::of(&path.join(name), rules).filter(|_| anywhere().is_none())
        };
        Self::of(path, rules).or_else(|| brings("config")).or_else(|| brings("workflows"))
    }
}

/// Everything may be read and nothing written, but for what is named here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub(super) workspace: PathBuf,
    pub(super) writable: BTreeSet<PathBuf>,
    pub(super) guarded: BTreeMap<PathBuf, Guard>,
    /// What may not be renamed or removed, because a guarded path leads through it.
    pub(super) pinned: BTreeSet<PathBuf>,
}

impl Bounds {
    pub(super) fn read_only(workspace: &Path) -> Self {
        let (writable, guarded, pinned) = Default::default();
        Self { workspace: workspace.into(), writable, guarded, pinned }
    }

    pub(super) fn hide_credentials(&mut self) {
        let home = std::env::home_dir();
        let at_home = home.iter().flat_map(|home| CREDENTIALS.iter().map(|name| home.join(name)));
        let moved = MOVED_CREDENTIALS.iter().filter_map(|(variable, name)| {
            let base = std::env::var_os(variable).filter(|base| !base.is_empty())?;
            Some(Path::new(&base).join(name).components().collect())
        });
        let places = at_home.chain(moved).chain(SYSTEM_CREDENTIALS.iter().map(PathBuf::from));
        for real in places.filter(|place| place.exists()).flat_map(|place| place.canonicalize()) {
            if !self.holds_grant(&real) {
                let guard = if self.is_writable(&real) { Guard::Secret } else { Guard::Blank };
                self.guard(&real, guard);
            }
        }
    }

    /// A folder that the program grants by name stays usable wherever it lies.
    fn holds_grant(&self, place: &Path) -> bool {
        self.writable.iter().chain([&self.workspace]).any(|path| path.starts_with(place))
    }

    /// Whether `path` already reads as empty, or has to stay usable.
    pub(super) fn has_settled(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| {
            self.holds_grant(&real)
                || real.ancestors().any(|at| self.guarded.get(at) == Some(&Guard::Blank))
        })
    }

    /// Guards `path`, and what it leads to if it is a link.
    pub(super) fn guard_through_link(&mut self, path: &Path, guard: Guard) {
        self.pin(path);
        if let Ok(target) = path.canonicalize() {
            self.guard(&target, guard);
        }
    }

    pub(super) fn guard(&mut self, path: &Path, guard: Guard) {
        if guard > Guard::ReadOnly || self.is_writable(path) {
            let known = self.guarded.entry(path.into()).or_insert(guard);
            *known = guard.max(*known);
            path.parent().into_iter().for_each(|folder| self.pin(folder));
        }
    }

    fn pin(&mut self, path: &Path) {
        for path in path.ancestors() {
            let can_move = path.parent().is_some_and(|folder| self.is_writable(folder));
            if !can_move || !self.pinned.insert(path.into()) {
                break;
            }
        }
    }

    /// Whether the workspace may be changed.
    pub(super) fn writes(&self) -> bool {
        self.is_writable(&self.workspace)
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }
}
