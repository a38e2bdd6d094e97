//! Git, with every setting that writes or runs a program overridden.

use std::path::Path;

use serde::Deserialize;
use traitclaw_core::{Param, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use crate::call::given;
use crate::sandbox::Sandbox;
use crate::shell::{Exit, Launch, path_outside};
use crate::{Clearance, Workspace};

const SETTINGS: &[&str] = &[
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "core.safecrlf=false",
    "color.ui=false",
    "diff.autoRefreshIndex=false",
    "log.showSignature=false",
    "log.follow=false",
    "status.relativePaths=true",
];
/// A submodule has settings of its own, so git must not look inside one.
const DIFF: &[&str] = &[
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-renames",
    "--relative",
    "--submodule=short",
    "--ignore-submodules=dirty",
];
const MAX_LISTING_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Param, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Status,
    Diff,
    Log,
    Show,
    Blame,
}

/// Look at the workspace's git repository, without changing anything.
#[derive(Tool)]
#[tool(name = "Git", read_only, timeout = 120)]
pub(crate) struct Git {
    /// What to look at
    action: Action,
    /// A commit, or for diff and log also a range such as `main..HEAD`
    revision: Option<String>,
    /// Only this file or folder. Blame needs a file
    path: Option<String>,
    /// For diff: what is staged
    staged: Option<bool>,
    /// For diff, show and log: counts of changed lines
    stat: Option<bool>,
    /// For log: how many commits. Default: 20
    limit: Option<u32>,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

#[async_trait]
impl ToolExecute for Git {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let rules = self.workspace.path_rules(&self.cx);
        let place = self.workspace.locate(given(&self.path).unwrap_or("."))?;
        let path = Path::new(".").join(place.relative()).to_string_lossy().into_owned();
        if rules.read(place.absolute()) != Clearance::Open {
            return Err(format!("{place} is secret, or a rule restricts it.").into());
        }
        let revision = given(&self.revision).map(commits_only).transpose()?;
        let filters = self.filters().await?;
        if self.git(&["rev-parse", "--is-inside-work-tree"], &[], None).await?.trim() != "true" {
            return Err("The workspace is not in a git work tree.".into());
        }

        let (limit, only) =
            (format!("--max-count={}", self.limit.unwrap_or(20)), format!(":(literal){path}"));
        let mut arguments = match self.action {
            Action::Status => {
                vec!["status", "--short", "--branch", "--no-renames", "--ignore-submodules=dirty"]
            }
            Action::Diff => [&["diff"], DIFF].concat(),
            Action::Show => {
                [&["show", "--format=medium", "--diff-merges=first-parent"], DIFF].concat()
            }
            Action::Log => {
                [&["log", &limit, "--date=short", "--format=%h %ad %an%d %s"], DIFF].concat()
            }
            Action::Blame if given(&self.path).is_none() => {
                return Err("Blame needs a `path`.".into());
            }
            Action::Blame => {
                vec!["blame", "--no-textconv", "--no-ignore-revs-file", "--date=short"]
            }
        };
        arguments.extend(
            (self.action == Action::Diff && self.staged == Some(true)).then_some("--cached"),
        );
        arguments.extend(revision.as_deref().filter(|_| self.action != Action::Status));

        let excluded = self.exclusions(&arguments, &only, &filters).await?;
        arguments.extend(self.has_stat().then_some("--stat"));
        if self.action == Action::Log && !excluded.is_empty() && given(&self.path).is_none() {
            // Or a commit of hidden files alone would give way to an older one, which was not listed.
            arguments.extend(["--full-history", "--sparse"]);
        }
        arguments.extend(["--", if self.action == Action::Blame { &path } else { &only }]);
        arguments.extend(excluded.iter().map(String::as_str));
        let output = self.git(&arguments, &filters, None).await?;
        Ok(if output.is_empty() { "Nothing to show.".into() } else { output })
    }
}

impl Git {
    fn has_stat(&self) -> bool {
        self.stat == Some(true) && !matches!(self.action, Action::Status | Action::Blame)
    }

    /// Lists the files that `arguments` concern, and gives a pathspec against each hidden one.
    async fn exclusions(
        &self,
        arguments: &[&str],
        only: &str,
        filters: &[String],
    ) -> Result<Vec<String>, ToolError> {
        let (rules, most) = (self.workspace.path_rules(&self.cx), Some(MAX_LISTING_BYTES));
        let is_hidden = |path: &str| rules.read(Path::new(path)) != Clearance::Open;
        let changed = [arguments, &["--format=", "--name-only"]].concat();
        let listing = match self.action {
            Action::Diff | Action::Show => changed,
            Action::Log if self.has_stat() => changed,
            Action::Status => vec!["ls-files", "--cached", "--others", "--exclude-standard"],
            Action::Log | Action::Blame => Vec::new(),
        };
        let mut excluded = Vec::new();
        if !listing.is_empty() {
            let mut names =
                self.git(&[&listing[..], &["-z", "--", only]].concat(), filters, most).await?;
            if self.action == Action::Status {
                // What is staged for removal is no longer in the index.
                let staged = [&["diff", "--cached", "--name-only", "-z"], DIFF].concat();
                names += &self.git(&staged, filters, most).await?;
            }
            if names.len() >= MAX_LISTING_BYTES / 2 {
                return Err("Too many files are concerned. Give a narrower `path`.".into());
            }
            // A warning that fell inside a name, or a name that looks like one, could hide a secret.
            if names.contains('\n') {
                return Err("Git's list of files is unclear. Give a narrower `path`.".into());
            }
            for name in names.split_terminator('\0').filter(|name| is_hidden(name)) {
                if name.contains(char::REPLACEMENT_CHARACTER) {
                    return Err("A hidden file's name is not UTF-8. Give a narrower `path`.".into());
                }
                excluded.push(format!(":(exclude,literal){name}"));
            }
        }
        Ok(excluded)
    }

    /// The names of the settings that give a filter's programs.
    async fn filters(&self) -> Result<Vec<String>, ToolError> {
        let names = self
            .git(&["config", "--list", "--name-only", "-z"], &[], Some(MAX_LISTING_BYTES))
            .await?;
        if names.len() >= MAX_LISTING_BYTES / 2 || names.contains(char::REPLACEMENT_CHARACTER) {
            return Err("The repository's settings are too many, or not UTF-8.".into());
        }
        Ok(names.split('\0').filter(|name| name.starts_with("filter.")).map(Into::into).collect())
    }

    async fn git(
        &self,
        arguments: &[&str],
        blanked: &[String],
        output_limit: Option<usize>,
    ) -> Result<String, ToolError> {
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]).map(String::from);
        // Unlike `-c`, this takes a name with `=` in it.
        let blanks = blanked.iter().map(|name| format!("--config-env={name}=GIT_ALLOW_PROTOCOL"));
        let mut launch = Launch::new(
            "git",
            settings.chain(blanks).chain(arguments.iter().map(|a| a.to_string())),
        );
        launch.output_limit = output_limit;
        for name in
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG", "GIT_LITERAL_PATHSPECS"]
        {
            launch.variables.push((name.into(), None));
        }
        for (name, value) in
            [("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]
        {
            launch.variables.push((name.into(), Some(value.into())));
        }
        launch.variables.push(("PATH".into(), Some(path_outside(self.workspace.root()))));
        let sandbox = self.workspace.check_sandbox().ok();
        let sandbox = sandbox.map(|()| Sandbox::for_reading(&self.workspace, &self.cx));
        let process = launch.start(sandbox.transpose()?, &self.workspace, &self.cx).await?;
        process.finished().await;
        let output = process.take_output().to_string();
        if process.exit() != Some(Exit::Status(0)) {
            return Err(output.into());
        }
        Ok(if output_limit.is_some() { without_warnings(&output) } else { output })
    }
}

/// Git's warnings share the pipe with a listing, and would run into the name that follows them.
fn without_warnings(listing: &str) -> String {
    let lines = listing.split_inclusive(['\0', '\n']);
    lines
        .filter(|line| {
            !(line.ends_with('\n')
                && ["warning: ", "error: ", "hint: "].iter().any(|w| line.starts_with(w)))
        })
        .collect()
}

/// A blob or a tree would show a file under no path, or another, and so past the rules.
fn commits_only(revision: &str) -> Result<String, ToolError> {
    let separator = if revision.contains("...") { "..." } else { ".." };
    let ends = revision.trim().splitn(2, separator).map(|end| match end {
        "" => Ok("HEAD^{commit}".into()),
        _ if end.starts_with(['-', '^']) || end.contains([':', ' ']) || end.contains("..") => {
            Err(format!("{revision:?} is not a commit or a range. Name a file in `path`."))
        }
        _ => Ok(format!("{end}^{{commit}}")),
    });
    Ok(ends.collect::<Result<Vec<_>, _>>()?.join(separator))
}
