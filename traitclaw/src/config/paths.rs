//! Keeps the paths in a file meaning the same from any folder.

use std::path::Path;

use traitclaw_core::{Rule, is_same_tool_name};

use super::Config;

/// The tools whose rules have paths for patterns.
const PATH_TOOLS: [&str; 6] = ["Read", "Edit", "Write", "NotebookEdit", "Grep", "Glob"];

impl Config {
    pub(super) fn find_skills_beside(&mut self, file: &Path) {
        for folder in &mut self.skills {
            *folder = file.with_file_name(&*folder);
        }
    }

    /// The settings of a project's `file`, which lies in `workspace` or in a folder above it.
    pub(super) fn seen_from(mut self, workspace: &Path, file: &Path) -> Self {
        let project = file.parent().unwrap_or(file);
        self.find_skills_beside(file);
        // What was trusted is the project's `./server`, not one in the current folder.
        for server in self.mcp.values_mut().filter(|server| server.command.is_some()) {
            let folder = server.cwd.get_or_insert_default();
            if !folder.to_string_lossy().starts_with(['$', '~']) {
                *folder = project.join(&*folder);
            }
        }
        for server in self.lsp.values_mut() {
            if server.command.contains(std::path::is_separator) {
                server.command = project.join(&server.command).to_string_lossy().into();
            }
        }

        let depth = workspace.ancestors().take_while(|folder| *folder != project).count();
        if depth > 0 {
            let (up, rules) = ("../".repeat(depth), &mut self.permissions);
            let lists =
                [(&mut rules.allow, false), (&mut rules.ask, true), (&mut rules.deny, true)];
            for (rules, restricts) in lists {
                *rules = rules.iter().flat_map(|rule| from_below(rule, &up, restricts)).collect();
            }
        }
        self
    }
}

/// The rules that cover the same paths in a workspace from which `up` leads to the project.
fn from_below(rule: &Rule, up: &str, restricts: bool) -> Vec<Rule> {
    let is_about_paths = PATH_TOOLS.iter().any(|tool| is_same_tool_name(tool, &rule.tool));
    let Some(pattern) = rule.pattern.as_ref().filter(|_| is_about_paths) else {
        return vec![rule.clone()];
    };
    let pattern = pattern.replace(std::path::MAIN_SEPARATOR, "/");
    let (name, at_top) = (pattern.trim_end_matches('/'), format!("{up}{pattern}"));
    let patterns = match (pattern.starts_with("~/"), Path::new(&pattern).has_root()) {
        // In a restriction, a leading slash also means the top of the project.
        (false, true) if restricts => vec![pattern, at_top],
        (true, _) | (_, true) => vec![pattern],
        _ if name.contains('/') || name == "." => vec![at_top],
        _ => vec![format!("{up}**/{name}"), at_top],
    };
    let with = |pattern| {
        let mut rule = rule.clone();
        rule.pattern = Some(pattern);
        rule
    };
    patterns.into_iter().map(with).collect()
}
