//! The one definition of secrets files and protected paths. Letter case is ignored, as it is by
//! many file systems.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Names of files that hold secrets. A `*` stands for any start or end.
const SECRET_FILES: &[&str] = &[
    "*.env",
    ".env.*",
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
];

/// Endings that mark a secrets file's public template, as in `.env.example`.
const TEMPLATES: &[&str] = &["*.example", "*.sample", "*.template", "*.dist"];

/// The usual names of certificate bundles, which hold no key.
const PUBLIC_BUNDLES: &[&str] =
    &["cacert.pem", "cacerts.pem", "*ca-bundle.pem", "ca-certificates.pem", "roots.pem"];

/// Places that tools fill with other people's files, which are neither the user's secrets nor
/// the user's settings.
const INSTALLED: &[&[&str]] = &[
    &["site-packages"],
    &["dist-packages"],
    &["node_modules"],
    &["target", "debug"],
    &["target", "release"],
    &["target", "tmp"],
    &[".cargo", "registry"],
    &["vendor", "bundle"],
];

/// Places that hold secrets, with all that is under them, at any depth.
const SECRET_PLACES: &[&[&str]] = &[
    &[".ssh"],
    &[".aws"],
    &[".azure"],
    &[".gnupg"],
    &[".kube"],
    &[".docker", "config.json"],
    &[".cargo", "credentials*"],
    &[".config", "gcloud"],
    &[".config", "gh"],
];

/// Places that later run code or set permissions, with all that is under them, at any depth.
const PROTECTED_PLACES: &[&[&str]] = &[
    &["traitclaw.toml"],
    &["traitclaw.toon"],
    &[".traitclaw"],
    &[".mcp.json"],
    &[".gitconfig"],
    &[".gitmodules"],
    &[".githooks"],
    &[".husky"],
    &[".pre-commit-config.yaml"],
    &[".github", "workflows"],
    &[".gitlab-ci.yml"],
    &[".cargo", "config"],
    &[".cargo", "config.toml"],
    &[".vscode"],
    &[".idea"],
    &[".bashrc"],
    &[".bash_profile"],
    &[".profile"],
    &[".zshrc"],
    &[".zshenv"],
    &[".zprofile"],
];

/// What names programs to run in a git folder, a submodule's or a worktree's.
const GIT_SETTINGS: &[&str] = &["hooks", "config", "config.worktree", "commondir"];

/// Whether reading `path` needs approval. `is_dir` is asked only where the name leaves it open.
pub(crate) fn is_secret(path: &Path, is_dir: impl FnOnce() -> bool) -> bool {
    let names: Vec<_> = path.iter().collect();
    let is_one_of = |patterns| names.last().is_some_and(|name| fits_any(name, patterns));
    let is_public =
        || is_one_of(TEMPLATES) || is_one_of(PUBLIC_BUNDLES) || lies_in(&names, INSTALLED);
    // A folder called `.env` is a Python environment.
    lies_in_own(&names, SECRET_PLACES) || (is_one_of(SECRET_FILES) && !is_public() && !is_dir())
}

/// Whether writing `path` could run code later, or change permissions.
pub(crate) fn is_protected(path: &Path, is_dir: impl FnOnce() -> bool) -> bool {
    let names: Vec<_> = path.iter().collect();
    let in_git = names.iter().position(|name| fits(name, ".git")).map(|at| &names[at + 1..]);
    lies_in_own(&names, PROTECTED_PLACES)
        || match in_git {
            None => false,
            // As a file, it says where the hooks and the config are.
            Some([]) => !is_dir(),
            // A branch may be called `config`.
            Some([first, ..]) if fits_any(first, &["refs", "logs", "objects"]) => false,
            Some(inside) => inside.iter().any(|name| fits_any(name, GIT_SETTINGS)),
        }
}

pub(crate) fn protected_places() -> impl Iterator<Item = PathBuf> {
    PROTECTED_PLACES.iter().map(|place| place.iter().collect())
}

/// Whether the path lies in one of `places` that did not come with a dependency.
fn lies_in_own(names: &[&OsStr], places: &[&[&str]]) -> bool {
    lies_in(names, places) && {
        let installed = (1..names.len()).find(|end| lies_in(&names[..*end], INSTALLED));
        installed.is_none_or(|end| lies_in(&names[..end], places))
    }
}

fn lies_in(names: &[&OsStr], places: &[&[&str]]) -> bool {
    places.iter().any(|place| {
        names.windows(place.len()).any(|run| run.iter().zip(*place).all(|(n, p)| fits(n, p)))
    })
}

fn fits_any(name: &OsStr, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| fits(name, pattern))
}

fn fits(name: &OsStr, pattern: &str) -> bool {
    let name = name.as_encoded_bytes();
    let (part, text) = match pattern.as_bytes() {
        [b'*', end @ ..] => (&name[name.len().saturating_sub(end.len())..], end),
        [start @ .., b'*'] => (&name[..start.len().min(name.len())], start),
        whole => (name, whole),
    };
    part.eq_ignore_ascii_case(text)
}
