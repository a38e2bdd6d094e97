//! Skills in the Agent Skills format.

mod file;
mod find;

use std::path::Path;
use std::sync::Arc;

use file::{SkillFile, read_text};
use find::Found;
pub use find::Skills;
use traitclaw_core::{
    Access, Subject, Tool, ToolContext, ToolError, ToolExecute, async_trait, is_same_tool_name,
};

use crate::blocking::blocking;
use crate::call::{choose, given};
use crate::rules::{Use, refused_anyway};
use crate::{Clearance, PathRules, Workspace};

const MAX_LISTED_FILES: usize = 50;
const PLACEHOLDER: &str = "$ARGUMENTS";
/// Most that filling in the arguments may add.
const MAX_FILLED_BYTES: usize = 1 << 20;

/// Load a skill: instructions for one kind of task. When a task fits a skill's description, load it
/// before you start, and follow it.
#[derive(Tool)]
#[tool(name = "Skill", read_only)]
pub(super) struct Skill {
    /// The skill's name
    skill: String,
    /// What to apply it to
    args: Option<String>,
    /// Read this file of the skill instead, by its path in the skill's folder
    file: Option<String>,
    #[tool(state)]
    skills: Arc<Skills>,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

impl Skill {
    fn name(&self) -> Result<&str, String> {
        let known = self.skills.found.keys().map(|name| &**name);
        choose("skill", self.skill.trim().trim_start_matches('/'), known)
            .map_err(|error| [&[error], self.skills.problems()].concat().join("\n"))
    }
}

#[async_trait]
impl ToolExecute for Skill {
    type Output = String;

    fn access(&self) -> Access {
        self.name().map_or_else(|_| refused_anyway(), |name| Access::to(Named(name.into())))
    }

    async fn execute(&self) -> Result<String, ToolError> {
        let (name, skills, workspace) =
            (self.name()?.to_owned(), self.skills.clone(), self.workspace.clone());
        let args = self.args.clone().unwrap_or_default();
        let file = given(&self.file).map(|file| file.trim().to_owned());
        blocking(&self.cx, move |cx| {
            let rules = workspace.path_rules(cx);
            let reader = Reader { skill: &skills.found[&name], rules, root: workspace.root() };
            let text =
                file.map_or_else(|| reader.instructions(args.trim()), |file| reader.file(&file))?;
            let note =
                format!("You used the skill `{name}`. If you still need it, call Skill again.");
            cx.conversation().pin(&format!("skill.{name}"), &note)?;
            Ok(text)
        })
        .await
    }
}

struct Reader<'a> {
    skill: &'a Found,
    rules: PathRules,
    root: &'a Path,
}

impl Reader<'_> {
    fn instructions(&self, args: &str) -> Result<String, ToolError> {
        let Found { file, folder, .. } = self.skill;
        // It may have become a link since it was found.
        if file.canonicalize()? != *file || !self.may_read(file) {
            return Err("The permission rules keep this skill from being read.".into());
        }
        let body =
            SkillFile::read(file).map_err(|error| format!("{}: {error}", file.display()))?.body;
        let mut text = match body.matches(PLACEHOLDER).count() {
            0 if args.is_empty() => body,
            0 => format!("{body}\n\nARGUMENTS: {args}"),
            count if count * args.len() > MAX_FILLED_BYTES => {
                return Err("`args` is too long.".into());
            }
            _ => body.replace(PLACEHOLDER, args),
        };
        let files = self.other_files();
        if !files.is_empty() {
            let (folder, files) = (folder.display(), files.join(", "));
            text += &format!(
                "\n\n[The skill's folder is {folder}. Read its files with `file`: {files}]"
            );
        }
        Ok(text)
    }

    fn file(&self, name: &str) -> Result<String, ToolError> {
        let path = self.skill.folder.join(name).canonicalize().ok();
        match path.filter(|path| path.starts_with(&self.skill.folder)) {
            Some(path) if self.may_read(&path) => {
                Ok(read_text(&path).map_err(|error| format!("{name}: {error}."))?)
            }
            Some(_) => Err(format!("The permission rules keep {name} from being read.").into()),
            None => {
                let files = self.other_files().join(", ");
                Err(format!("The skill has no file {name}. It has: {files}").into())
            }
        }
    }

    fn other_files(&self) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(&self.skill.folder);
        let files = walk.parents(false).sort_by_file_name(Ord::cmp).build().flatten();
        let files = files.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        files
            .filter(|entry| entry.path() != self.skill.file && self.may_read(entry.path()))
            .filter_map(|entry| {
                Some(entry.path().strip_prefix(&self.skill.folder).ok()?.display().to_string())
            })
            .take(MAX_LISTED_FILES)
            .collect()
    }

    fn may_read(&self, path: &Path) -> bool {
        // Outside the workspace, the user chose the folder: only names within it can mark a secret.
        let judged = match path.strip_prefix(&self.skill.folder) {
            Ok(inside) if !path.starts_with(self.root) => inside,
            _ => path,
        };
        self.rules.read(judged).max(self.rules.by_rules(path, Use::Read)) == Clearance::Open
    }
}

/// For rules such as `Skill(deploy)`.
struct Named(String);

impl Subject for Named {
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool {
        let (name, pattern) = (self.0.to_lowercase(), pattern.to_lowercase());
        is_same_tool_name(tool, "Skill")
            && pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start))
    }

    fn pattern(&self) -> String {
        self.0.clone()
    }
}
