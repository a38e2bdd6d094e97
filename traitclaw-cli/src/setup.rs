//! From files, the environment and flags, in rising order, to an agent.

use std::path::{Path, PathBuf};

use traitclaw::config::{Config, Home};
use traitclaw::session::SqliteStore;
use traitclaw::testing::ScriptedModel;
use traitclaw::tools::{Skills, Workspace};
use traitclaw::{
    Agent, AgentBuilder, BuildError, ModelError, ModelErrorKind, Permission, Rule, ToolAccess,
};

use crate::args::SetupOptions;
use crate::error::Error;
use crate::{model, terminal};

/// The built-ins that the embedded model has unless told otherwise. More would confuse it.
const FOR_EMBEDDED_MODEL: &[&str] = &["calculator"];
/// Most of `AGENTS.md` that goes into the system prompt.
const MAX_GUIDE_BYTES: usize = 64 << 10;

pub(crate) struct Setup {
    pub(crate) options: SetupOptions,
    pub(crate) home: Home,
    pub(crate) config: Config,
    pub(crate) workspace: Workspace,
}

impl SetupOptions {
    pub(crate) fn workspace(&self) -> Result<PathBuf, Error> {
        let folder = self.workspace.as_deref().unwrap_or(Path::new("."));
        folder
            .canonicalize()
            .map_err(|error| Error::Usage(format!("cannot work in {}: {error}", folder.display())))
    }

    /// These options, with those of `earlier` wherever they say nothing.
    pub(crate) fn over(self, earlier: SetupOptions) -> Self {
        let provider =
            |model: &Option<String>| Some(model.as_ref()?.split(':').next()?.to_ascii_lowercase());
        let same_server = self.base_url.is_none()
            && (self.model.is_none() || provider(&self.model) == provider(&earlier.model));
        let both = |mut earlier: Vec<_>, new: Vec<_>| {
            earlier.retain(|rule| !new.contains(rule));
            [earlier, new].concat()
        };
        Self {
            model: self.model.or(earlier.model),
            base_url: self.base_url.or(earlier.base_url.filter(|_| same_server)),
            base_url_withheld: earlier.base_url_withheld && same_server,
            configured_mode: earlier.configured_mode.filter(|_| self.mode.is_none()),
            typed_rules: self.typed_rules,
            tools: self.tools.or(earlier.tools),
            workspace: self.workspace.or(earlier.workspace),
            mode: self.mode.or(earlier.mode),
            allow: both(earlier.allow, self.allow),
            deny: both(earlier.deny, self.deny),
            max_turns: self.max_turns.or(earlier.max_turns),
            max_retries: self.max_retries.or(earlier.max_retries),
            no_stream: self.no_stream || earlier.no_stream,
            config: if self.config.is_empty() { earlier.config } else { self.config },
            agent: self.agent.or(earlier.agent),
        }
    }

    /// The options as they may be stored.
    pub(crate) fn stored(&self) -> serde_json::Result<serde_json::Value> {
        let mut stored = self.clone();
        stored.base_url_withheld = stored
            .base_url
            .take_if(|url| traitclaw::internal::text::hide_url_credentials(url) != *url)
            .is_some();
        serde_json::to_value(stored)
    }

    fn asks_for(&self, word: &str) -> bool {
        matches!(self.tools.as_deref(), Some([only]) if only.trim().eq_ignore_ascii_case(word))
    }
}

impl Setup {
    pub(crate) fn new(mut options: SetupOptions) -> Result<Self, Error> {
        if options.base_url_withheld {
            return Err(Error::Usage("this session's address holds credentials, so it was not stored; give --base-url again".into()));
        }
        let (home, folder) = (Home::find()?, options.workspace()?);
        let is_the_projects = |file: &PathBuf| {
            let is_in_workspace = std::path::absolute(file)
                .ok()
                .and_then(|file| file.parent()?.canonicalize().ok())
                .as_ref()
                == Some(&folder);
            is_in_workspace && file.file_stem().is_some_and(|stem| stem == "traitclaw")
        };
        let mut config = if options.config.iter().any(is_the_projects) {
            home.user_config()?
        } else {
            let (config, untrusted) = home.discover(&folder)?;
            untrusted.inspect(|untrusted| terminal::warn(&untrusted.to_string()));
            config
        };
        for file in &options.config {
            config = config.merge(Config::load(file)?);
        }
        if let Some(agent) = &options.agent {
            config = config.for_agent(agent)?;
        }
        let from_environment =
            std::env::var("TRAITCLAW_MODEL").ok().filter(|model| !model.trim().is_empty());
        if let Some(model) = options.model.clone().or(from_environment) {
            config.set_model(model);
        }
        config.base_url = options.base_url.clone().or(config.base_url);
        config.max_turns = options.max_turns.or(config.max_turns);
        config.max_retries = options.max_retries.or(config.max_retries);
        let configured = config.permissions.mode.unwrap_or_default();
        // A session keeps its mode, unless the config or the agent has been tightened since.
        let tightened =
            options.configured_mode.replace(configured).is_some_and(|earlier| configured < earlier);
        let ceiling = if tightened { configured } else { Permission::FullAccess };
        config.permissions.mode = Some(options.mode.unwrap_or(configured).min(ceiling));
        config.permissions.allow.extend_from_slice(&options.allow);
        config.permissions.deny.extend_from_slice(&options.deny);
        if options.asks_for("none") {
            config.mcp.clear();
            config.tools.clear();
            config = config.only(Vec::<String>::new());
        } else if let Some(names) = options.tools.as_ref().filter(|_| !options.asks_for("all")) {
            config = config.only(names.iter().filter(|name| !name.trim().is_empty()));
        }

        // Fixed now, so that the session means the same from any folder and environment.
        options.model = config.model.clone().or(Some("local".into()));
        options.mode = config.permissions.mode;
        options.config =
            options.config.iter().map(std::path::absolute).collect::<Result<_, _>>()?;

        guard_own_files(&mut config, &folder, &home, &options.config);
        let workspace = Workspace::open(&folder).map_err(BuildError::from)?;
        options.workspace = Some(folder);
        Skills::find(&workspace, &config.skills)
            .problems()
            .iter()
            .for_each(|problem| terminal::warn(problem));
        Ok(Self { options, home, config, workspace })
    }

    /// The agent of `run` and `chat`, on top of [`base`](Self::base).
    pub(crate) fn agent(&self, base: AgentBuilder) -> Result<Agent, Error> {
        let embedded = model::embedded(self.config.model_spec());
        let mut config = self.config.clone();
        let has_few_tools = embedded.is_some() && !self.options.asks_for("all");
        if has_few_tools && !config.lists_tools() {
            for name in FOR_EMBEDDED_MODEL {
                config.tools.entry((*name).into()).or_default().enabled.get_or_insert(true);
            }
        }
        let mut builder =
            config.apply(base)?.value(self.timetable()?).streaming(!self.options.no_stream);
        if !has_few_tools {
            builder = builder.tools(ToolAccess::all()).instructions(format!(
                "You work in the folder {}.",
                self.workspace.root().display()
            ));
        }
        if let Some(model) = embedded {
            builder = builder.model(model);
        }
        Ok(builder.instructions(self.guide()).build()?)
    }

    /// An agent that is only asked for its tools and its gate.
    pub(crate) async fn toolbox(mut self) -> Result<Agent, Error> {
        self.config.model = None;
        let builder = self.config.apply(self.base().await?)?.value(self.timetable()?);
        let no_model = ScriptedModel::from_fn(|_| {
            Err(ModelError::new(
                ModelErrorKind::Setup,
                "this command has no model; use `traitclaw run`",
            ))
        });
        Ok(builder.tools(ToolAccess::all()).model(no_model).build()?)
    }

    /// Where `Cron` keeps jobs, each with these options for the worker.
    fn timetable(&self) -> Result<traitclaw::tools::Timetable, Error> {
        Ok(crate::worker::timetable(&self.home).noting(self.options.stored()?))
    }

    /// A builder with the workspace, and the MCP servers started.
    pub(crate) async fn base(&self) -> Result<AgentBuilder, Error> {
        let show_page = |server: &str, page: &str| {
            terminal::note(&format!("To sign in to {server}, open {page}"))
        };
        let servers = self
            .config
            .servers()
            .ask_before_untrusted(true)
            .sign_in(self.home.data().join("oauth"), show_page);
        let base =
            Agent::builder().workspace(self.workspace.clone()).registry(servers.start().await?);
        if !self.options.typed_rules.is_empty() && !self.options.asks_for("none") {
            // Here no tool comes later, so a rule that names none would guard nothing.
            let all = base
                .clone()
                .tools(ToolAccess::all())
                .model(ScriptedModel::new())
                .build()?
                .tools()
                .await;
            for rule in &self.options.typed_rules {
                traitclaw::internal::resolve_tool_name(
                    &rule.tool,
                    all.all_names().chain(["ReadResult"]),
                )
                .map_err(BuildError::from)?;
            }
        }
        Ok(base)
    }

    /// The workspace's `AGENTS.md`. A link out of the workspace could send any file to the provider.
    fn guide(&self) -> String {
        let path = self.workspace.root().join("AGENTS.md").canonicalize().ok();
        let is_guide = |path: &PathBuf| {
            path.starts_with(self.workspace.root())
                && path.is_file()
                && path.extension().is_some_and(|e| e == "md")
        };
        let read = |path| {
            std::io::read_to_string(std::io::Read::take(
                encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(path)?),
                16 * MAX_GUIDE_BYTES as u64,
            ))
        };
        match path.filter(is_guide).map(read) {
            Some(Ok(text)) => {
                traitclaw::internal::text::shorten(text.trim(), MAX_GUIDE_BYTES).into()
            }
            Some(Err(error)) => {
                terminal::warn(&format!("AGENTS.md is left out: {error}"));
                String::new()
            }
            None => String::new(),
        }
    }
}

/// Where the command's own files lie in the workspace, an agent could read other sessions or change
/// its next permissions.
fn guard_own_files(config: &mut Config, workspace: &Path, home: &Home, config_files: &[PathBuf]) {
    let rule = |tool: &str, path: &Path| {
        let inside =
            path.canonicalize().ok()?.strip_prefix(workspace).ok()?.to_string_lossy().into_owned();
        format!("{tool}(./{})", globset::escape(&inside)).parse::<Rule>().ok()
    };
    config.permissions.ask.extend(config_files.iter().filter_map(|file| rule("Edit", file)));
    if home.data().canonicalize().is_ok_and(|data| data != workspace) {
        config.permissions.deny.extend(rule("Read", home.data()));
    } else if home.data().exists() {
        let files = ["./sessions.db*", "./history", "./oauth", "./trusted"];
        config
            .permissions
            .deny
            .extend(files.iter().filter_map(|file| format!("Read({file})").parse::<Rule>().ok()));
    }
}

pub(crate) fn store() -> Result<SqliteStore, Error> {
    Ok(SqliteStore::open(Home::find()?.data().join("sessions.db"))?)
}
