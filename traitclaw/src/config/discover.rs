//! Finding the user's file and a project's, and remembering which project files are trusted.

use std::fmt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{Config, ConfigError, Format, decode, format};

/// Where a user's data and config file are.
#[derive(Debug, Clone)]
pub struct Home {
    data: PathBuf,
    config: PathBuf,
}

/// A project file whose content no one has trusted, and the settings that were left out of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Untrusted {
    /// The file.
    pub path: PathBuf,
    /// The keys that would start a program, widen a permission or redirect a request.
    pub left_out: Vec<String>,
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, keys) = (self.path.display(), self.left_out.join(", "));
        write!(
            f,
            "{path} is not trusted, so these settings are left out: {keys}. Read it, then run `traitclaw trust`"
        )
    }
}

impl Home {
    /// `TRAITCLAW_HOME`, else the platform's folders for data and for config.
    pub fn find() -> Result<Self, ConfigError> {
        if let Some(home) = std::env::var_os("TRAITCLAW_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::at(home));
        }
        let ours = |folder: Option<PathBuf>| {
            folder.map(|folder| folder.join("traitclaw")).ok_or(ConfigError::NoHome)
        };
        Ok(Self { data: ours(dirs::data_local_dir())?, config: ours(dirs::config_dir())? })
    }

    /// Data and config both in `folder`.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let data = folder.into();
        Self { config: data.clone(), data }
    }

    /// The folder for sessions and other data.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// The user's own file, if there is one, and the folder `skills` beside it.
    pub fn user_config(&self) -> Result<Config, ConfigError> {
        let mut config =
            file_in(&self.config)?.map_or_else(|| Ok(Config::default()), Config::load)?;
        config.skills.extend(self.config.join("skills").canonicalize());
        Ok(config)
    }

    /// The user's file with the one in `project` over it. Until that content is
    /// [trusted](Self::trust), it starts no program, widens no permission and redirects no request.
    pub fn discover(&self, project: &Path) -> Result<(Config, Option<Untrusted>), ConfigError> {
        let user = self.user_config()?;
        let is_home = project.canonicalize().ok() == self.config.canonicalize().ok();
        let Some(path) = file_in(project)?.filter(|_| !is_home) else { return Ok((user, None)) };
        let (config, mark) = self.read_project(&path)?;
        if mark.is_set() {
            return Ok((user.merge(config), None));
        }
        let (harmless, left_out) = config.harmless_over(&user);
        Ok((user.merge(harmless), (!left_out.is_empty()).then_some(Untrusted { path, left_out })))
    }

    /// Accepts the file in `project` as it is now, and gives its path. Any change undoes that.
    pub fn trust(&self, project: &Path) -> Result<PathBuf, ConfigError> {
        let missing = || {
            ConfigError::file(project.join("traitclaw.toml"))(std::io::Error::new(
                std::io::ErrorKind::NotFound,
                "this folder has no config file to trust",
            ))
        };
        let path = file_in(project)?.ok_or_else(missing)?;
        let (_, Mark { file, digest }) = self.read_project(&path)?;
        let write = || {
            file.parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(&file, digest))
        };
        write().map_err(ConfigError::file(&file))?;
        Ok(path)
    }

    /// Reads once, so that the text that is judged is the text that is used.
    fn read_project(&self, path: &Path) -> Result<(Config, Mark), ConfigError> {
        let text = format::read(path)?;
        // The folder counts, not where a link leads: a command in the file runs there.
        let folder =
            path.parent().unwrap_or(path).canonicalize().map_err(ConfigError::file(path))?;
        let name = format!("{:x}", Sha256::digest(folder.as_os_str().as_encoded_bytes()));
        let mark = Mark {
            file: self.data.join("trusted").join(name),
            digest: format!("{:x}", Sha256::digest(&text)),
        };
        Ok((decode::decode(&text, Format::of(path)?, Some(path))?, mark))
    }
}

/// The file that says which content of one project is trusted, and what it must hold.
struct Mark {
    file: PathBuf,
    digest: String,
}

impl Mark {
    fn is_set(&self) -> bool {
        std::fs::read_to_string(&self.file).is_ok_and(|digest| digest == self.digest)
    }
}

fn file_in(folder: &Path) -> Result<Option<PathBuf>, ConfigError> {
    let mut files = ["traitclaw.toml", "traitclaw.toon"]
        .into_iter()
        .map(|name| folder.join(name))
        .filter(|file| file.is_file());
    match (files.next(), files.next()) {
        (Some(_), Some(_)) => Err(ConfigError::TwoFiles(folder.into())),
        (file, _) => Ok(file),
    }
}
