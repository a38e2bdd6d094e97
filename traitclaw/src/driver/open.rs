//! From a request to a driver: finding the run, and giving it its gate and tools.

use std::sync::Arc;

use traitclaw_core::driver::Gate;
use traitclaw_core::internal::panic::caught;
use traitclaw_core::internal::resolve_tool_name;
use traitclaw_core::{
    CancellationToken, Conversation, Prices, Prompt, Run, Stop, ToolChoice, ToolRegistry,
};

use super::Driver;
use super::context::Gauge;
use super::prompts::screen_messages;
use crate::request::{Scope, paragraphs};
use crate::session::{Journal, StoreError};
use crate::tool_search::LocalSearch;
use crate::toolbox::Toolbox;
use crate::{Cause, Request, RunError};

/// Where the conversation keeps the [`Scope`] of its last request.
const SCOPE: &str = "traitclaw.scope";

impl Driver {
    /// A request that fails here leaves its run as it was.
    pub(super) async fn open(mut request: Request) -> Result<Self, RunError> {
        if let Err(refusal) = request.screen_prompt().await {
            return Err(RunError::because(refusal.into(), *request.run.unwrap_or_default()));
        }
        let held = request.return_to_session();
        let (mut run, journal) = match (request.run.take(), request.session.is_some()) {
            (run, false) => (run.map_or_else(Run::new, |run| *run), None),
            (Some(run), true) => return Err(RunError::because(Cause::RunAndSession, *run)),
            (None, true) => {
                let opened = caught(Box::pin(request.open_session())).await;
                match opened.map_err(Cause::Panicked).flatten() {
                    Ok((run, journal)) => (run, Some(journal)),
                    Err(cause) => {
                        return Err(RunError::because(cause, *held.unwrap_or_default()));
                    }
                }
            }
        };
        let begun = caught(request.begin(&mut run, journal.as_deref())).await;
        match begun.map_err(Cause::Panicked).flatten() {
            Ok(registry) => Ok(Self::new(request, run, journal, registry)),
            Err(cause) => {
                run.forget_entries();
                Err(RunError::because(cause, run))
            }
        }
    }

    pub(super) fn new(
        mut request: Request,
        mut run: Run,
        journal: Option<Box<dyn Journal>>,
        registry: Arc<dyn ToolRegistry>,
    ) -> Self {
        #[cfg_attr(not(feature = "tools"), expect(unused_mut))]
        let mut gate = request.gate(&mut run);
        #[cfg(feature = "tools")]
        request.agent.host(&mut gate, &registry);
        let search = request.local_search();
        let options = &request.agent.0.options;
        let typed = request.typed.as_ref().map_or("", |typed| typed.instructions());
        let extra = &paragraphs(&request.scope.instructions, typed);
        let deferring = request.settings.as_ref().and_then(|settings| settings.tool_search.clone());
        Self {
            instructions: (!extra.is_empty()).then(|| paragraphs(&options.instructions, extra)),
            prices: gate.values.get::<Inherited<Prices>>().ok().map(|prices| prices.0),
            gauge: Gauge::new(options.context_window, deferring),
            gate: Arc::new(gate),
            with_pager: None,
            encoded: None,
            starts_calls_early: true,
            registry,
            search,
            journal,
            run,
            request,
        }
    }
}

/// A setting that reaches sub-agents among the values, where no tool can name it.
struct Inherited<T>(T);

impl Request {
    /// Checks the request, then starts or resumes the run.
    pub(super) async fn begin(
        &mut self,
        run: &mut Run,
        journal: Option<&dyn Journal>,
    ) -> Result<Arc<dyn ToolRegistry>, Cause> {
        if self.prompt.is_none() && run.messages().is_empty() && !run.has_withdrawn() {
            return Err(Cause::NothingToResume);
        }
        let registry = self.narrow(run)?;
        for (id, decision) in self.decisions.drain(..) {
            run.decide(&id, decision, self.decided_by.clone().or_else(|| self.owner.clone()))?;
        }

        if journal.is_some() {
            let mode = self.agent.0.permissions.mode;
            self.scope.mode = Some(self.scope.mode.map_or(mode, |lowered| lowered.min(mode)));
        }
        // A run that the caller holds can be copied, and each copy given another prompt.
        let may_be_a_copy =
            journal.is_none() && self.prompt.is_some() && !run.messages().is_empty();
        let conversation = run.conversation();
        if may_be_a_copy {
            conversation.branch().map_err(StoreError::from)?;
        }
        if self.scope != Scope::default() || conversation.has(SCOPE) {
            conversation.save(SCOPE, &self.scope).map_err(StoreError::from)?;
        }
        for (key, value) in &self.saved {
            conversation.save(key, value).map_err(StoreError::from)?;
        }
        if let (Some(inbox), Some(Stop::Finished), None) =
            (&self.inbox, run.stopped(), &self.prompt)
        {
            let (gate, messages) =
                (Box::new(self.gate_for_prompts()), inbox.fetch(run.conversation()));
            let messages = Box::pin(screen_messages(&gate, messages)).await;
            let follow_up: Vec<_> = messages.into_iter().flat_map(|m| m.0).collect();
            self.prompt = (!follow_up.is_empty()).then_some(Prompt(follow_up));
        }
        run.keep_saved_values();
        match self.prompt.take() {
            Some(prompt) => {
                run.import(self.history.drain(..));
                run.prompt(prompt);
            }
            None => run.resume(),
        }
        Ok(registry)
    }

    fn local_search(&mut self) -> Option<Box<LocalSearch>> {
        self.settings.as_deref().unwrap_or(&self.agent.0.options.settings).tool_search.as_ref()?;
        let agent = self.agent.clone();
        let choice = self.tool_choice.as_ref().unwrap_or(&agent.0.options.tool_choice).clone();
        LocalSearch::take_over(self.own_settings(), agent.model(), &choice).map(Box::new)
    }

    /// Checks the request's tools and gives them, within the earlier scope if it resumes.
    pub(super) fn narrow(&mut self, run: &mut Run) -> Result<Arc<dyn ToolRegistry>, Cause> {
        self.toolbox().map_or(Ok(()), |toolbox| toolbox.check())?;
        if self.prompt.is_none() {
            let earlier: Scope =
                run.conversation().load(SCOPE).map_err(StoreError::from)?.unwrap_or_default();
            if self.scope.filters.is_empty() && !earlier.filters.is_empty() {
                self.drop_web_tools();
            }
            self.scope.keep_within(earlier);
        }
        let registry: Arc<dyn ToolRegistry> = match self.toolbox() {
            Some(toolbox) => Arc::new(toolbox),
            None => self.agent.0.tools.clone(),
        };
        if let Some(ToolChoice::Tool(name)) = &mut self.tool_choice {
            *name = resolve_tool_name(name, registry.tools().names())?.into();
        }
        if let Some(typed) = self.typed.take() {
            let agent = self.agent.clone();
            typed.open(agent.model(), &*registry, self.own_settings())?;
            self.typed = Some(typed);
        }
        Ok(registry)
    }

    /// The agent's tools as this request changes them, if it does.
    fn toolbox(&self) -> Option<Toolbox> {
        if self.registries.is_empty() && self.scope.filters.is_empty() {
            return None;
        }
        let mut toolbox = Toolbox::default();
        toolbox.registries.push(self.agent.0.tools.clone());
        toolbox.registries.extend_from_slice(&self.registries);
        toolbox.filters.clone_from(&self.scope.filters);
        Some(toolbox)
    }

    /// The agent's gate, with the values of the parent and of this request.
    pub(super) fn gate_with_values(&self, conversation: Conversation) -> Gate {
        let mut gate = self.agent.unhosted_gate(conversation);
        if let Some(parent) = &self.parent {
            gate.values.extend(&parent.values);
        }
        gate.values.extend(&self.values);
        gate
    }

    fn gate(&mut self, run: &mut Run) -> Gate {
        let mut gate = self.gate_with_values(run.conversation().clone());
        if let Some(mode) = self.scope.mode.filter(|mode| *mode < gate.permissions.mode) {
            Arc::make_mut(&mut gate.permissions).mode = mode;
        }
        if let Some(prices) = self.agent.0.options.prices {
            gate.values.insert(Inherited(prices));
        }
        gate.cancellation = match (self.cancellation.take(), gate.limits.max_time) {
            // Running out of time must not cancel whatever else the caller's token serves.
            (token, Some(_)) => {
                Some(token.map_or_else(CancellationToken::new, |token| token.child_token()))
            }
            (token, None) => token,
        };
        gate.listener = self.listener.take();
        gate.parent = self.scope.bounds.iter().fold(self.parent.take(), |parent, permissions| {
            let mut bound = Gate::new(gate.conversation.clone(), Arc::new(permissions.clone()));
            bound.parent = parent;
            Some(Arc::new(bound))
        });
        gate.keeps_capped_results = true;
        gate.start_spending_at(run.counted_usage());
        gate
    }
}

impl Scope {
    fn keep_within(&mut self, earlier: Scope) {
        if self.instructions.is_empty() {
            self.instructions = earlier.instructions;
        }
        self.filters.retain(|filter| !earlier.filters.contains(filter));
        self.filters.extend(earlier.filters);
        self.bounds.extend(earlier.bounds);
        self.mode = self.mode.into_iter().chain(earlier.mode).min();
    }
}
