//! From files, the environment and flags, in rising order, to an agent.

mod guard;
mod guide;
mod options;
#[cfg(feature = "local")]
mod progress;

use traitclaw::config::{Config, Home};
use traitclaw::providers::ModelSpec;
use traitclaw::testing::ScriptedModel;
use traitclaw::tools::{Skills, Timetable, Workspace};
use traitclaw::{Agent, AgentBuilder, BuildError, ModelError, ModelErrorKind, ToolAccess};

pub(crate) use self::options::{SetupOptions, Tools};
use crate::error::Error;
use crate::terminal;

/// The built-ins that the embedded model has unless told otherwise. More would confuse it.
const FOR_EMBEDDED_MODEL: &[&str] = &["calculator"];

pub(crate) struct Setup {
    pub(crate) options: SetupOptions,
    pub(crate) home: Home,
    /// With the options laid over it, but for their model, which a chat may change.
    pub(crate) config: Config,
    pub(crate) workspace: Workspace,
}

impl Setup {
    pub(crate) fn new(mut options: SetupOptions) -> Result<Self, Error> {
        if options.base_url_is_masked {
            return Err(Error::Usage("this session's address holds credentials, which were not stored; give --base-url again".into()));
        }
        let (home, folder) = (Home::find()?, options.workspace()?);
        let (mut config, untrusted) = home.discover(&folder, &options.config)?;
        untrusted.iter().for_each(|file| terminal::warn(&file.to_string()));
        if let Some(agent) = &options.agent {
            config = config.for_agent(agent)?;
        }
        options.settle(&config, &folder)?;
        let mut config = options.lay_over(config);
        guard::guard_own_files(&mut config.permissions, &folder, home.data(), &options.config);
        let workspace = Workspace::open(&folder).map_err(BuildError::from)?;
        // Made now, since a hidden folder that appears stops a command. Without it, all is only slower.
        let cache = home.data().join("repositories");
        drop(std::fs::create_dir(&cache));
        let workspace = workspace.on_sandbox_notice(terminal::warn).history_cache(cache);
        Ok(Self { options, home, config, workspace })
    }

    /// Starts the MCP servers and finds the skills. What it gives serves any model.
    pub(crate) async fn start(&mut self) -> Result<AgentBuilder, Error> {
        let tokens = self.home.data().join("oauth");
        let show_page = |server: &str, page: &str| {
            terminal::note(&format!("To sign in to {server}, open {page}"))
        };
        let starting = self
            .config
            .start_servers(|servers| servers.ask_before_untrusted(true).sign_in(tokens, show_page));
        let (servers, failures) = starting.await?;
        for failure in failures {
            terminal::warn(&format!("going on without a server: {failure}"));
        }
        let skills = Skills::find(&self.workspace, &self.config.skills);
        skills.problems().iter().for_each(|problem| terminal::warn(problem));
        Ok(Agent::builder()
            .workspace(self.workspace.clone())
            .registry(servers)
            .found_skills(skills))
    }

    /// The agent of `run` and `chat`, on top of what [`start`](Self::start) gave.
    pub(crate) fn agent(&self, base: AgentBuilder) -> Result<Agent, Error> {
        self.agent_with(&self.options, base)
    }

    /// The same with another model, which from now on is the one in the options.
    pub(crate) fn change_model(&mut self, model: &str, base: AgentBuilder) -> Result<Agent, Error> {
        let options = self.options.with_model(model);
        let agent = self.agent_with(&options, base)?;
        self.options = options;
        Ok(agent)
    }

    fn agent_with(&self, options: &SetupOptions, mut base: AgentBuilder) -> Result<Agent, Error> {
        let (mut config, root) = (self.config.clone(), self.workspace.root());
        options.choose_model_in(&mut config);
        let is_embedded = config.model_spec().is_some_and(|spec| ModelSpec::new(spec).is_local());
        #[cfg(feature = "local")]
        if is_embedded {
            base = base.connection(progress::with_bar());
        }
        let has_few_tools = is_embedded && options.tools() != Tools::All;
        if has_few_tools && !config.lists_tools() {
            for name in FOR_EMBEDDED_MODEL {
                config.tools.entry((*name).into()).or_default().enabled.get_or_insert(true);
            }
        }
        base = config.apply(base)?.value(self.timetable(options)?).streaming(!options.no_stream);
        if !has_few_tools {
            let folder = format!("You work in the folder {}.", root.display());
            base = base.tools(ToolAccess::all()).instructions(folder);
        }
        let guides = guide::guides(root, self.config.trusted_top.as_deref().unwrap_or(root));
        Ok(guides.into_iter().fold(base, AgentBuilder::instructions).build()?)
    }

    /// For an agent that is only asked for its tools and its gate. Of its model it has only the name.
    pub(crate) async fn toolbox(mut self) -> Result<AgentBuilder, Error> {
        let base = self.start().await?.value(self.timetable(&self.options)?);
        let mut chosen = self.config.clone();
        self.options.choose_model_in(&mut chosen);
        let spec = ModelSpec::new(chosen.model_spec().unwrap_or("none"));
        self.config.model = None;
        let no_model = ScriptedModel::from_fn(|_| {
            let why = "this command has no model; use `traitclaw run`";
            Err(ModelError::new(ModelErrorKind::Setup, why))
        })
        .with_info(|info| {
            (info.provider, info.name) = (spec.provider().into(), spec.name().into())
        });
        Ok(self.config.apply(base)?.tools(ToolAccess::all()).model(no_model))
    }

    /// Where `Cron` keeps jobs, each with its creator's options for the worker.
    fn timetable(&self, options: &SetupOptions) -> Result<Timetable, Error> {
        let note = serde_json::to_value(options.without_secrets())?;
        Ok(crate::worker::timetable(&self.home).noting(note))
    }
}
