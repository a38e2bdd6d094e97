use traitclaw_core::{Permission, RegisteredTool, ToolAccess, ToolSet};

/// They act on the user's conversation as a whole.
const FOR_THE_LEAD: [&str; 4] = ["Plan", "Team", "Cron", "Config"];
/// It declares full access, but needs only read-only in the sandbox.
const SANDBOXED: &str = "Bash";

/// A type of sub-agent for `Task`: the agent itself with a fresh history, narrowed as set here.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SubAgent {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) instructions: String,
    pub(crate) model: Option<String>,
    pub(crate) tools: Option<Vec<String>>,
    pub(crate) mode: Option<Permission>,
    pub(crate) max_turns: Option<u32>,
    pub(crate) read_only: bool,
}

impl SubAgent {
    /// A type that the model chooses by `name`, for what `description` says.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }

    /// Sets what is added to the agent's system prompt.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self { instructions: text.into(), ..self }
    }

    /// Chooses one of the [named models](crate::AgentBuilder::sub_agent_model).
    pub fn model(self, name: impl Into<String>) -> Self {
        Self { model: Some(name.into()), ..self }
    }

    /// Keeps only these of the parent's tools.
    pub fn only(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Lowers what runs without approval.
    pub fn mode(self, mode: Permission) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Sets the most model requests of one task.
    pub fn max_turns(self, turns: u32) -> Self {
        Self { max_turns: Some(turns), ..self }
    }

    /// Refuses every call above read-only, whatever the rules allow and with no one asked.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    pub(super) fn usual() -> Vec<Self> {
        vec![
            Self::new("general", "any task of several steps, with your tools"),
            Self::new("explore", "finds and reads things; changes nothing")
                .instructions("Search widely, read what matters, and give exact paths and lines.")
                .read_only(),
            Self::new("plan", "studies a task and returns a plan; changes nothing")
                .instructions("Study the task, then give a plan in steps, with the files that each touches and the risks.")
                .read_only(),
        ]
    }

    /// The names of the parent's `tools` that it gets.
    pub(super) fn tools_from(&self, tools: &ToolSet, may_delegate: bool) -> Vec<String> {
        let reads = |tool: &RegisteredTool| {
            tool.definition().policy.permission == Permission::ReadOnly || tool.name() == SANDBOXED
        };
        let listed =
            self.tools.clone().map_or_else(ToolAccess::all, ToolAccess::Only).select(tools);
        let kept = listed.iter().filter(|tool| match tool.name() {
            "Task" => may_delegate && !self.read_only,
            name => !FOR_THE_LEAD.contains(&name) && (!self.read_only || reads(tool)),
        });
        kept.map(|tool| tool.name().into()).collect()
    }
}
