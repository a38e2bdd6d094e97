//! Makes and runs the sub-agents that `Task` and `Team` ask for.

use std::sync::Arc;

use traitclaw_core::driver::Gate;
use traitclaw_core::{
    Conversation, Prompt, ToolAccess, ToolContext, ToolError, ToolRegistry, async_trait,
};
use traitclaw_tools::internal::{Assignment, Attempt, Host, HostHandle, Supervisor};

use super::SubAgent;
use crate::agent::{Options, Parts};
use crate::request::paragraphs;
use crate::subagent::unfinished;
use crate::toolbox::Toolbox;
use crate::{Agent, Inbox, Request};

/// Most levels of sub-agents that `Task` makes.
const MAX_DEPTH: usize = 3;
const ROLE: &str = "You are a sub-agent. Your last message is all that the agent who sent you will see, so make it a whole report.";
const ONLY_READS: &str = "this sub-agent can only read. Report what should be changed instead";

struct RunHost {
    agent: Agent,
    /// The tools as the request has narrowed or added to them.
    tools: Arc<dyn ToolRegistry>,
}

/// How many tasks are above a run. It reaches sub-agents among the values.
struct Depth(usize);

impl Agent {
    /// Lets the calls that pass `gate` reach this agent, if it has tools that need to.
    pub(crate) fn host(&self, gate: &mut Gate, tools: &Arc<dyn ToolRegistry>) {
        if self.0.options.crew.is_hosting {
            let host = RunHost { agent: self.clone(), tools: tools.clone() };
            gate.values.insert(HostHandle::new(host, &gate.conversation));
        }
    }

    /// What lets a run's tasks go on in the background.
    pub(crate) fn supervisor(&self, gate: &Gate) -> Option<Supervisor> {
        self.0.options.crew.is_hosting.then(|| Supervisor::new(&gate.conversation))
    }
}

impl RunHost {
    /// Hooks, values and the approver are left out: they reach it through the gate above.
    fn agent_for(
        &self,
        kind: &SubAgent,
        model: Option<&str>,
        depth: usize,
    ) -> Result<Agent, String> {
        let parent = &self.agent.0;
        let with_model = match model.or(kind.model.as_deref()) {
            None => parent,
            Some(name) => {
                let named = parent.options.crew.models.get(name);
                let named = named.ok_or_else(|| format!("The program names no model {name:?}."))?;
                &named
                    .as_ref()
                    .as_ref()
                    .map_err(|why| format!("The model {name} cannot be used: {why}"))?
                    .0
            }
        };
        let mut options = Options {
            name: Some(kind.name.clone()),
            instructions: parent.options.instructions.clone(),
            settings: with_model.options.settings.clone(),
            streaming: parent.options.streaming,
            limits: parent.options.limits,
            context_window: with_model.options.context_window,
            crew: parent.options.crew.clone(),
            ..Options::default()
        };
        let (limits, settings) = (&mut options.limits, &mut options.settings);
        limits.max_turns = kind.max_turns.unwrap_or(limits.max_turns);
        limits.max_result_bytes =
            limits.max_result_bytes.min(with_model.options.limits.max_result_bytes);
        settings.output_schema = None;
        if kind.tools.is_some() {
            (settings.web_fetch, settings.web_search, settings.tool_search) = (None, None, None);
        }
        let mut tools = Toolbox::default();
        tools.registries.push(self.tools.clone());
        tools
            .filters
            .push(ToolAccess::Only(kind.tools_from(&self.tools.tools(), depth < MAX_DEPTH)));
        let (model, permissions) = (with_model.model.clone(), parent.permissions.clone());
        let (tools, answers) = (Arc::new(tools), Default::default());
        Ok(Agent(Arc::new(Parts { model, tools, permissions, options, answers })))
    }

    fn request(&self, work: Assignment, cx: &ToolContext) -> Result<(Request, bool), String> {
        let kinds = self.agent.0.options.crew.sub_agents();
        let kind = kinds.iter().find(|kind| kind.name == work.sub_agent);
        let kind =
            kind.ok_or_else(|| format!("The type {} is gone. Start a new task.", work.sub_agent))?;
        let depth = cx.value::<Depth>().map_or(0, |depth| depth.0) + 1;
        let agent = self.agent_for(kind, work.model.as_deref(), depth)?;

        let prompt = work.run.is_none().then(|| Prompt::from(work.prompt));
        let messages = work.messages;
        let mut request = Request::new(agent, prompt)
            .under(cx)
            .cancel_on(work.cancellation)
            .instructions(paragraphs(ROLE, &kind.instructions))
            .instructions(work.instructions)
            .inbox(Inbox::fed_by(move |conversation| unseen(messages(), conversation)))
            .value(Depth(depth));
        request.values.extend(&work.values);
        request.decisions.extend(work.decision);
        (request.scope.mode, request.run) = (kind.mode, work.run.map(Box::new));
        if kind.read_only {
            request = request.save(Conversation::READ_ONLY, ONLY_READS.into());
        }
        let journaled = request.journal_as(cx, work.journal);
        Ok((request, journaled))
    }
}

/// The sub-agent's own journal says what it has read, since a crash makes its parent send again.
fn unseen(messages: Vec<(String, String)>, conversation: &Conversation) -> Vec<Prompt> {
    let is_new = |(id, _): &(String, String)| {
        let key = format!("traitclaw.message.{id}");
        !conversation.has(&key) && conversation.save(&key, &true).is_ok()
    };
    messages.into_iter().filter(is_new).map(|(_, text)| text.into()).collect()
}

#[async_trait]
impl Host for RunHost {
    fn model(&self) -> String {
        self.agent.model().to_string()
    }

    fn tool_names(&self) -> Vec<String> {
        self.tools.tools().names().map(Into::into).collect()
    }

    async fn delegate(&self, work: Assignment, cx: &ToolContext) -> Result<Attempt, ToolError> {
        let (request, journaled) = self.request(work, cx)?;
        Ok(match request.into_future().await {
            Ok(output) => Attempt { run: output.run, journaled, unfinished: None },
            Err(error) => {
                Attempt { unfinished: Some(unfinished(&error)), run: error.into_run(), journaled }
            }
        })
    }
}
