//! Finding skills.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use traitclaw_core::internal::is_legal_tool_name;
use traitclaw_core::internal::text::head;

use super::file::{SkillError, SkillFile};
use crate::Workspace;

/// Where a workspace keeps skills, for this program and for others that read the format.
const USUAL_FOLDERS: [&str; 3] = [".traitclaw/skills", ".agents/skills", ".claude/skills"];
const MAX_SKILLS: usize = 200;
/// The format allows 1024 characters.
const MAX_DESCRIPTION_BYTES: usize = 4096;

/// The skills that an agent can use.
#[derive(Debug, Default)]
pub struct Skills {
    pub(super) found: BTreeMap<String, Found>,
    problems: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Found {
    description: String,
    /// Its folder, with no link in the path.
    pub(super) folder: PathBuf,
    /// Its `SKILL.md`, as spelt there.
    pub(super) file: PathBuf,
}

impl Skills {
    /// Looks in `folders`, then in the workspace's usual ones. The first skill of a name wins.
    ///
    /// A relative path starts at the workspace. No link is followed from there to the outside.
    pub fn find(workspace: &Workspace, folders: &[PathBuf]) -> Self {
        let (mut skills, root) = (Self::default(), workspace.root());
        let usual =
            USUAL_FOLDERS.map(|folder| root.join(folder)).into_iter().filter(|f| f.is_dir());
        for folder in folders.iter().map(|folder| root.join(folder)).chain(usual) {
            let leaves = folder.components().any(|name| name == Component::ParentDir);
            let bounds = (folder.starts_with(root) && !leaves).then_some(root);
            if let Err(error) = skills.search(&folder, bounds) {
                skills.leave_out(&folder, error);
            }
        }
        skills
    }

    /// What was left out, each with its path and the reason.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    fn leave_out(&mut self, path: &Path, why: impl std::fmt::Display) {
        self.problems.push(format!("{} is left out of the skills: {why}", path.display()));
    }

    /// `folder` is a skill, or holds a folder for each.
    fn search(&mut self, folder: &Path, bounds: Option<&Path>) -> Result<(), SkillError> {
        resolve(folder, bounds)?;
        let files = match skill_file(folder) {
            Some(file) => vec![file],
            None => entries(folder)?.iter().filter_map(|folder| skill_file(folder)).collect(),
        };
        for file in files {
            if self.found.len() >= MAX_SKILLS {
                self.leave_out(
                    &file,
                    format_args!("{MAX_SKILLS} are the most, so the rest are too"),
                );
                break;
            }
            self.add(&file, bounds).unwrap_or_else(|error| self.leave_out(&file, error));
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, bounds: Option<&Path>) -> Result<(), SkillError> {
        let (named, file) = (path.parent().unwrap_or(path), resolve(path, bounds)?);
        let mut fields = SkillFile::read(&file)?.fields;
        if fields.get("disable-model-invocation").is_some_and(|v| v.eq_ignore_ascii_case("true")) {
            return Ok(());
        }
        let description = fields.remove("description").ok_or(SkillError::NoDescription)?;
        let folder_name = named.file_name().map(|name| name.to_string_lossy().into_owned());
        let mut names = fields.remove("name").into_iter().chain(folder_name);
        let name = names.find(|name| is_legal_tool_name(name)).ok_or(SkillError::BadName)?;
        let description = head(&description, MAX_DESCRIPTION_BYTES).into();
        let folder = resolve(named, bounds)?;
        self.found.entry(name).or_insert(Found { description, folder, file });
        Ok(())
    }

    pub(in crate::orchestration) fn describe(&self) -> String {
        let line = |(name, found): (&String, &Found)| format!("\n- {name}: {}", found.description);
        match self.found.is_empty() {
            true => "No skills are installed.".into(),
            false => format!("Skills:{}", self.found.iter().map(line).collect::<String>()),
        }
    }
}

fn resolve(path: &Path, bounds: Option<&Path>) -> Result<PathBuf, SkillError> {
    let real = path.canonicalize()?;
    bounds.is_none_or(|root| real.starts_with(root)).then_some(real).ok_or(SkillError::LeadsOutside)
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries: Vec<_> = folder.read_dir()?.flatten().map(|entry| entry.path()).collect();
    entries.sort();
    Ok(entries)
}

fn skill_file(folder: &Path) -> Option<PathBuf> {
    let is_it =
        |path: &PathBuf| path.file_name().is_some_and(|n| n.eq_ignore_ascii_case("SKILL.md"));
    entries(folder).ok()?.into_iter().find(is_it)
}
