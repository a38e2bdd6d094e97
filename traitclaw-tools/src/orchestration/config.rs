use std::collections::BTreeMap;
use std::sync::Arc;

use traitclaw_core::{Conversation, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::{HostHandle, Orchestration};
use crate::Workspace;
use crate::call::choose;

const KEY: &str = "traitclaw.preferences";
const LANGUAGE: &str = "language";
const VERBOSITY: &str = "verbosity";
const SUBAGENT_MODEL: &str = "subagent_model";
const SETTABLE: [&str; 3] = [LANGUAGE, VERBOSITY, SUBAGENT_MODEL];
const UNSET: &str = "default";

/// Read a setting, or change one for this conversation.
///
/// You can change `language` (of your answers), `verbosity` (brief, normal or detailed) and
/// `subagent_model`; the value `default` undoes that. You can only read `model`, `mode`,
/// `workspace`, `tools`, `max_turns` and `tool_timeout`. `all` reads them all.
#[derive(Tool)]
#[tool(name = "Config", permission = "read-only", idempotent)]
pub(super) struct Config {
    /// The setting's name
    setting: String,
    /// Its new value. Leave this out to read it
    #[schemars(length(max = 100))]
    value: Option<String>,
    #[tool(state)]
    choices: Arc<Orchestration>,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

/// What has been set in a conversation.
pub(super) struct Preferences(BTreeMap<String, String>);

impl Preferences {
    pub(super) fn of(conversation: &Conversation) -> serde_json::Result<Self> {
        Ok(Self(conversation.load(KEY)?.unwrap_or_default()))
    }

    pub(super) fn sub_agent_model(&self) -> Option<&str> {
        self.0.get(SUBAGENT_MODEL).map(String::as_str)
    }

    fn for_the_model(&self) -> String {
        let language = self.0.get(LANGUAGE).map(|language| format!("Answer in {language}. "));
        let verbosity = self.0.get(VERBOSITY).map(|length| format!("Keep your answers {length}."));
        language.into_iter().chain(verbosity).collect()
    }
}

impl Config {
    /// Each is named here, so that nothing else of the agent, such as an address or key, can show.
    fn settings(&self) -> Result<Vec<(&'static str, String)>, ToolError> {
        let (host, gate) = (HostHandle::of(&self.cx)?, self.cx.gate());
        let set = Preferences::of(self.cx.conversation())?.0;
        let mut settings = vec![
            // A provider may stand alone, as `local` does.
            ("model", host.model().trim_end_matches(':').into()),
            ("mode", gate.mode().to_string()),
            ("workspace", self.workspace.root().display().to_string()),
            ("tools", host.tool_names().join(", ")),
            ("max_turns", gate.limits.max_turns.to_string()),
            ("tool_timeout", format!("{:?}", gate.limits.tool_timeout)),
        ];
        settings.extend(SETTABLE.map(|name| (name, set.get(name).map_or(UNSET, |v| v).into())));
        Ok(settings)
    }

    fn set(&self, name: &str, value: &str) -> Result<String, ToolError> {
        let is_word = |c: char| c.is_alphabetic() || " -()".contains(c);
        let value = match name {
            _ if !SETTABLE.contains(&name) => {
                return Err(format!("Only the user can change `{name}`.").into());
            }
            _ if value.is_empty() || value.eq_ignore_ascii_case(UNSET) => UNSET,
            VERBOSITY => choose("verbosity", value, ["brief", "normal", "detailed"].into_iter())?,
            SUBAGENT_MODEL => choose("model", value, self.choices.models.iter().map(|m| &**m))?,
            _ if value.chars().all(is_word) => value,
            _ => return Err("Give the name of a language.".into()),
        };
        let conversation = self.cx.conversation();
        let mut preferences = Preferences::of(conversation)?;
        preferences.0.insert(name.into(), value.into());
        preferences.0.retain(|_, value| value != UNSET);
        conversation.save(KEY, &preferences.0)?;
        let note = preferences.for_the_model();
        conversation.pin("preferences", &note)?;
        Ok(format!("{name} = {value}\n{note}").trim_end().into())
    }
}

#[async_trait]
impl ToolExecute for Config {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let settings = self.settings()?;
        let names = settings.iter().map(|(name, _)| *name).chain(["all"]);
        let chosen = choose("setting", &self.setting, names)?;
        if let Some(value) = &self.value {
            return self.set(chosen, value.trim());
        }
        let shown = settings.iter().filter(|(name, _)| chosen == "all" || chosen == *name);
        Ok(shown.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join("\n"))
    }
}
