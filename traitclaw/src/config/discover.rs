//! Finding the user's file and a project's.

use std::path::{Path, PathBuf};

use super::trust::ProjectFile;
use super::{Config, ConfigError, Untrusted};

/// Where a user's data and config file are.
#[derive(Debug, Clone)]
pub struct Home {
    data: PathBuf,
    config: PathBuf,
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

    /// The settings for work in `workspace`: the user's file, over it those of the folders from the
    /// top down to the workspace, and over them the `named` files, which you trust.
    ///
    /// Until a folder's file is [trusted](Self::trust), it starts no program, widens no permission
    /// and redirects no request.
    pub fn discover(
        &self,
        workspace: &Path,
        named: &[PathBuf],
    ) -> Result<(Config, Vec<Untrusted>), ConfigError> {
        let workspace = workspace.canonicalize().map_err(ConfigError::file(workspace))?;
        let found = self.project_files(&workspace)?;
        let named: Vec<_> = named.iter().map(|file| in_real_folder(file)).collect();
        let (mut config, mut untrusted) = (self.user_config()?, Vec::new());
        for path in &found {
            let is_named = named.contains(path);
            let file = (!is_named).then(|| ProjectFile::read(path, &self.data)).transpose()?;
            if config.trusted_top.is_none() && file.as_ref().is_none_or(|file| file.is_trusted) {
                config.trusted_top = path.parent().map(Into::into);
            }
            if let Some(file) = file {
                let (layer, left_out) = file.into_layer_over(&config, &workspace);
                config = config.merge(layer.seen_from(&workspace, path));
                untrusted.extend(left_out);
            }
        }
        for path in &named {
            let layer = Config::load(path)?;
            let is_found = found.contains(path);
            config = config.merge(if is_found { layer.seen_from(&workspace, path) } else { layer });
        }
        Ok((config, untrusted))
    }

    /// Accepts the file in `folder` as it is now, and gives its path. Any change undoes that.
    pub fn trust(&self, folder: &Path) -> Result<PathBuf, ConfigError> {
        let folder = folder.canonicalize().map_err(ConfigError::file(folder))?;
        let path = file_in(&folder)?.ok_or(ConfigError::NoFile(folder))?;
        ProjectFile::read(&path, &self.data)?.trust()?;
        Ok(path)
    }

    /// The user's own file, if there is one, and the folder `skills` beside it.
    fn user_config(&self) -> Result<Config, ConfigError> {
        let mut config =
            file_in(&self.config)?.map_or_else(|| Ok(Config::default()), Config::load)?;
        config.skills.extend(self.config.join("skills").canonicalize());
        Ok(config)
    }

    /// All of them, outermost first: a nearer file must not hide the rules of one above it.
    fn project_files(&self, workspace: &Path) -> Result<Vec<PathBuf>, ConfigError> {
        let own = self.config.canonicalize().ok();
        let mut folders: Vec<_> = workspace.ancestors().collect();
        folders.retain(|folder| Some(*folder) != own.as_deref());
        folders.into_iter().rev().filter_map(|folder| file_in(folder).transpose()).collect()
    }
}

/// The path with the links to its folder followed, but not one that the file itself may be.
fn in_real_folder(file: &Path) -> PathBuf {
    let real = || {
        let folder = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
        Some(folder.join(file.file_name()?))
    };
    real().unwrap_or_else(|| file.into())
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
