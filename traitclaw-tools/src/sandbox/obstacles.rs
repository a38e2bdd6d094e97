//! Tells from a command's output which guard it ran into, and what would let it pass.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::lookout::Lookout;
use super::{Bounds, Guard};

const MAX_LINES: usize = 20;
const MAX_NOTES: usize = 3;

/// How programs say that a path was refused.
const REFUSALS: &[&str] = &[
    "read-only file",
    "permission denied",
    "access denied",
    "cross-device link",
    "unsupported file type",
    "only add regular files",
    "could not write config",
    "unable to unlink",
    "eacces",
    "erofs",
    "ebusy",
    "not permitted",
    "resource busy",
];
const NO_NETWORK: &[&str] =
    &["eai_again", "unreachable", "resolve host", "name resolution", "offline"];

const ASK: &str = "run only that step with `dangerouslyDisableSandbox`, which asks the user";

/// What stands in the way of one command.
pub(crate) struct Obstacles {
    pub(super) bounds: Bounds,
    pub(super) lookout: Arc<Lookout>,
}

impl Obstacles {
    /// Keeps a model from taking the sandbox's refusal for a fault of its command.
    pub(crate) fn explain(&self, output: &str, has_failed: bool) -> Option<String> {
        let refusals = output.lines().filter(|line| shows(line, REFUSALS)).take(MAX_LINES);
        let notes: BTreeSet<_> = refusals.filter_map(|line| self.explain_line(line)).collect();
        if !notes.is_empty() {
            return Some(Vec::from_iter(notes.into_iter().take(MAX_NOTES)).join("\n"));
        }
        (has_failed && (shows(output, REFUSALS) || shows(output, NO_NETWORK))).then(|| {
            "The sandbox is the likely cause: it has no network, hides secrets, protects git's and \
             other settings, and allows writes only in the workspace and $TMPDIR (none in read-only \
             mode). `Bash` with `dangerouslyDisableSandbox` asks the user for more."
                .into()
        })
    }

    fn explain_line(&self, line: &str) -> Option<String> {
        let phrases = line.split(['\'', '"', '‘', '’', ':']).map(str::trim);
        let mut words: Vec<_> = phrases.flat_map(|p| p.split(' ').chain([p])).collect();
        words.sort_by_key(|word| Reverse(word.len()));
        let is_busy = shows(line, &["busy"]);
        words.into_iter().find_map(|word| {
            // The command may have been in any folder.
            let steps = Path::new(word).components();
            let named: PathBuf = steps
                .filter(|step| !matches!(step, Component::CurDir | Component::ParentDir))
                .collect();
            self.guard_note(&named, is_busy).or_else(|| self.repository_note(&named))
        })
    }

    /// A folder `is_busy` if it holds a guarded path.
    fn guard_note(&self, named: &Path, is_busy: bool) -> Option<String> {
        named.file_name()?;
        let guarded = self.bounds.guarded.iter().filter(|(_, guard)| **guard != Guard::Blank);
        let mut parts = named.ancestors().filter(|part| part.file_name().is_some());
        let (path, guard) = parts
            .find_map(|part| guarded.clone().find(|(path, _)| path.ends_with(part)))
            .or_else(|| {
                let mut busy = guarded.clone().filter(|_| is_busy);
                busy.find(|(path, _)| path.ancestors().any(|folder| folder.ends_with(named)))
            })?;
        let shown = path.strip_prefix(&self.bounds.workspace).unwrap_or(path);
        Some(match (guard, self.lookout.rules.pattern_to_allow(path)) {
            (Guard::ReadOnly, _) => format!(
                "The sandbox protects {shown:?} from being changed, moved or removed. To do that, {ASK}."
            ),
            // No rule would let it be changed.
            (_, Some(pattern)) if !self.bounds.writes() || shown.is_absolute() => format!(
                "The sandbox hides {shown:?}, since by its name it holds secrets. If it holds none, the \
                 user can add the allow rule `Read({pattern})`. Or {ASK}."
            ),
            (_, Some(pattern)) => format!(
                "The sandbox hides {shown:?}, since by its name it holds secrets. It cannot be read, \
                 moved or removed, and git can only ignore it. If it holds none, the user can add the \
                 allow rule `Read({pattern})`, and `Edit({pattern})` to change or remove it. Or {ASK}."
            ),
            (_, None) => format!(
                "The sandbox hides {shown:?}, so it cannot be read, moved or removed. To do that, {ASK}."
            ),
        })
    }

    fn repository_note(&self, named: &Path) -> Option<String> {
        let top = named.ancestors().find(|folder| folder.ends_with(".git"))?.parent()?;
        let is_outside = top.is_absolute() && !top.starts_with(&self.bounds.workspace);
        (is_outside && self.bounds.writes()).then(|| {
            format!(
                "The sandbox lets git read the repository in {top:?} but not change it, since its \
                 `.git` is outside the workspace. Either {ASK}, or have the user start in that folder."
            )
        })
    }
}

fn shows(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}
