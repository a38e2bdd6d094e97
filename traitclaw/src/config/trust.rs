//! Which project files are trusted, and how much of the others counts.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};
use traitclaw_core::Limits;

use super::{Config, ConfigError, Format, decode, format};

/// A project file whose content no one has trusted, and the settings that were left out of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Untrusted {
    /// The file.
    pub path: PathBuf,
    /// The keys that were left out.
    pub left_out: Vec<String>,
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, keys) = (self.path.display(), self.left_out.join(", "));
        write!(
            f,
            "{path} is not trusted, so these settings are left out: {keys}. Read it, then run `traitclaw trust` in its folder"
        )
    }
}

/// It is read once, so that the text that is judged is the text that is used.
pub(super) struct ProjectFile<'a> {
    path: &'a Path,
    config: Config,
    digest: String,
    /// The file that holds the digest of the trusted content.
    mark: PathBuf,
    pub(super) is_trusted: bool,
}

impl<'a> ProjectFile<'a> {
    /// `path` has no link in its folder, and `data` is the user's data folder.
    pub(super) fn read(path: &'a Path, data: &Path) -> Result<Self, ConfigError> {
        let digest = |bytes: &[u8]| format!("{:x}", Sha256::digest(bytes));
        let text = format::read(path)?;
        // The folder counts, not where a link leads: a command in the file runs there.
        let folder = path.parent().unwrap_or(path).as_os_str();
        let mark = data.join("trusted").join(digest(folder.as_encoded_bytes()));
        let config = decode::decode(&text, Format::of(path)?, Some(path))?;
        let digest = digest(text.as_bytes());
        let is_trusted = std::fs::read_to_string(&mark).is_ok_and(|trusted| trusted == digest);
        Ok(Self { path, config, digest, mark, is_trusted })
    }

    pub(super) fn trust(&self) -> Result<(), ConfigError> {
        let folder = self.mark.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = folder.and_then(|()| std::fs::write(&self.mark, &self.digest));
        written.map_err(ConfigError::file(&self.mark))
    }

    /// What of it may be laid over `lower`.
    pub(super) fn into_layer_over(
        self,
        lower: &Config,
        workspace: &Path,
    ) -> (Config, Option<Untrusted>) {
        if self.is_trusted {
            return (self.config, None);
        }
        // The model reads the workspace anyway, but anyone may have left a file in /tmp.
        let may_guide = self.path.parent() == Some(workspace);
        let (kept, left_out) = self.config.harmless_over(lower, may_guide);
        (kept, (!left_out.is_empty()).then(|| Untrusted { path: self.path.into(), left_out }))
    }
}

impl Config {
    /// What may be laid over `lower` from a stranger's file, and the keys that were left out. With
    /// `may_guide`, that includes what only tells a model what to do.
    ///
    /// It names what is kept, so that a new setting is left out until someone has judged it.
    fn harmless_over(mut self, lower: &Config, may_guide: bool) -> (Config, Vec<String>) {
        let max_turns = lower.max_turns.unwrap_or(Limits::default().max_turns);
        let mode = lower.permissions.mode.unwrap_or_default();
        let stays_inside = |folder: &mut PathBuf| {
            folder.components().all(|name| matches!(name, Component::Normal(_) | Component::CurDir))
        };
        let mut kept = Config {
            instructions: self.instructions.take_if(|_| may_guide),
            skills: self.skills.extract_if(.., |dir| may_guide && stays_inside(dir)).collect(),
            max_turns: self.max_turns.take_if(|turns| *turns <= max_turns),
            places: self.places,
            ..Config::default()
        };
        kept.permissions.ask = self.permissions.ask;
        kept.permissions.deny = self.permissions.deny;
        kept.permissions.mode = self.permissions.mode.take_if(|own| *own <= mode);

        let unkept = [
            ("model", self.model.is_some()),
            ("base_url", self.base_url.is_some()),
            ("instructions", self.instructions.is_some()),
            ("max_turns", self.max_turns.is_some()),
            ("max_retries", self.max_retries.is_some()),
            ("search", self.search.is_some()),
            ("models", !self.models.is_empty()),
            ("mcp", !self.mcp.is_empty()),
            ("lsp", !self.lsp.is_empty()),
            ("skills", !self.skills.is_empty()),
            ("permissions.allow", !self.permissions.allow.is_empty()),
            ("permissions.mode", self.permissions.mode.is_some()),
        ];
        let mut left_out: Vec<String> =
            unkept.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (*key).into()).collect();
        // Switched off, so that the names of their tools are no mistakes.
        for name in self.mcp.into_keys().filter(|name| !lower.mcp.contains_key(name)) {
            kept.mcp.entry(name).or_default().enabled = false;
        }
        for (name, mut tool) in self.tools {
            let switched_on = tool.enabled.take_if(|enabled| *enabled);
            left_out.extend(switched_on.map(|_| format!("tools.{name}.enabled")));
            kept.tools.insert(name, tool);
        }
        for (name, mut agent) in self.agents {
            if !may_guide || format::named(&lower.agents, &name).is_some() {
                left_out.push(format!("agent.{name}"));
                continue;
            }
            let more_turns = agent.max_turns.take_if(|turns| *turns > max_turns);
            left_out.extend(more_turns.map(|_| format!("agent.{name}.max_turns")));
            left_out.extend(agent.model.take().map(|_| format!("agent.{name}.model")));
            kept.agents.insert(name, agent);
        }
        (kept, left_out)
    }
}
