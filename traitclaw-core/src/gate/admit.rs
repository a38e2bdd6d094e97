//! The first half of the gate: everything that happens before a tool may have effects.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::execute::{Admitted, Closing, panic_message};
use crate::permission::{Verdict, allows, rules_for};
use crate::{
    Access, Content, Decision, Event, Failure, Gate, Invocation, Need, Outcome, Pending,
    PreparedCall, RegisteredTool, RegistryError, Rule, ToolCall, ToolContext, ToolDefinition,
    ToolSet, Wait,
};

/// Where the conversation keeps what was approved with "always".
const GRANTS: &str = "traitclaw.grants";

/// Why a call goes no further.
enum TurnedAway {
    Failed(Failure, String),
    Answered(Vec<Content>),
    Waiting(Box<Pending>),
}

fn denied(reason: &str) -> TurnedAway {
    TurnedAway::Failed(Failure::Denied, format!("This call was not allowed: {reason}"))
}

struct Decoded<'t> {
    tool: &'t RegisteredTool,
    call: Box<dyn PreparedCall + 't>,
    access: Access,
    cx: ToolContext,
}

impl Gate {
    /// Finds the tool, decodes the arguments, checks permission and asks for approval.
    ///
    /// Nothing has run when this returns, so a driver can record that the call is about to.
    pub async fn admit<'t>(
        self: &Arc<Self>,
        tools: &'t ToolSet,
        invocation: Invocation,
    ) -> Result<Admitted<'t>, Outcome> {
        self.emit(|| Event::ToolStarted(Box::new(invocation.call.clone())));
        let mut closing = Closing {
            cx: ToolContext::new(self.clone(), invocation),
            started: self.listener.is_some().then(Instant::now),
            edited: None,
            span: tracing::Span::none(),
        };
        match self.screen(tools, &mut closing).await {
            Ok(Decoded { tool, call, cx, .. }) => Ok(Admitted { tool, call, cx, closing }),
            Err(TurnedAway::Failed(failure, message)) => {
                Err(Outcome::Done(closing.fail(failure, &message).await))
            }
            Err(TurnedAway::Answered(content)) => {
                Err(Outcome::Done(closing.finish(content, None).await))
            }
            Err(TurnedAway::Waiting(pending)) => {
                Err(Outcome::Waiting(Box::new(Wait { pending: *pending, paused: None })))
            }
        }
    }

    async fn screen<'t>(
        self: &Arc<Self>,
        tools: &'t ToolSet,
        closing: &mut Closing,
    ) -> Result<Decoded<'t>, TurnedAway> {
        let original = &closing.cx;
        let (shown, decision) = match original.invocation().decided.as_deref() {
            Some(decided) => match &decided.wait.paused {
                // It was approved before it paused, and the decision is the tool's to act on.
                Some(paused) => {
                    return Ok(self.decode(tools, recall(original, paused.call.clone()))?.0);
                }
                None => (decided.wait.pending.call.clone(), decided.decision.clone()),
            },
            None => {
                let (decoded, ask) =
                    self.decode(tools, self.before_tool(original.clone()).await?)?;
                let Some(reason) = ask else { return Ok(decoded) };
                let mut pending = Pending::new(Need::Approval, decoded.cx.call().clone(), reason);
                pending.preview = guarded(|| decoded.call.preview())?;
                match Box::pin(self.ask(&pending, &decoded.cx)).await {
                    Decision::Later => return Err(TurnedAway::Waiting(Box::new(pending))),
                    decision => (pending.call, decision),
                }
            }
        };
        let cx = match &decision {
            Decision::Approve | Decision::ApproveAlways => {
                if original.invocation().decided.is_some() {
                    // Hooks may refuse what has waited, but what runs is what was shown.
                    self.before_tool(original.clone()).await?;
                }
                recall(original, shown)
            }
            Decision::Edit(arguments) => {
                let edited = ToolCall { arguments: arguments.to_string(), ..shown };
                closing.edited = Some(edited.arguments.clone());
                self.before_tool(recall(original, edited)).await?
            }
            Decision::Answer(content) => return Err(TurnedAway::Answered(content.clone())),
            Decision::Deny(reason) => return Err(denied(reason)),
            Decision::Later => return Err(denied("no one decided")),
        };
        let (decoded, _) = self.decode(tools, cx)?;
        if decision == Decision::ApproveAlways {
            self.grant(rules_for(decoded.tool.definition(), &decoded.access));
        }
        Ok(decoded)
    }

    /// The context of the call as the hooks leave it.
    async fn before_tool(&self, cx: ToolContext) -> Result<ToolContext, TurnedAway> {
        if self.all_hooks().next().is_none() {
            return Ok(cx);
        }
        let mut call = cx.call().clone();
        for hook in self.all_hooks() {
            hook.before_tool(&mut call, &self.values)
                .await
                .map_err(|refusal| denied(&refusal.0))?;
        }
        Ok(recall(&cx, call))
    }

    /// Decodes a call that no rule denies, with the reason why it needs approval if it does.
    fn decode<'t>(
        &self,
        tools: &'t ToolSet,
        cx: ToolContext,
    ) -> Result<(Decoded<'t>, Option<String>), TurnedAway> {
        let ToolCall { name, arguments, .. } = cx.call();
        let Some(tool) = tools.get(name) else {
            let message = format!("Unknown tool: {}", RegistryError::unknown(name, tools.names()));
            return Err(TurnedAway::Failed(Failure::UnknownTool, message));
        };
        let call = guarded(|| tool.prepare(arguments, &cx))?.map_err(|error| {
            let message = format!(
                "The arguments do not fit `{name}`. Correct them and call it again.\n{error}"
            );
            TurnedAway::Failed(Failure::BadArguments, message)
        })?;
        let access = guarded(|| call.access())?;
        let ask = match self.judge(tool.definition(), &access) {
            Verdict::Allow => None,
            Verdict::Ask(reason) => Some(reason),
            Verdict::Deny(reason) => return Err(denied(&reason)),
        };
        Ok((Decoded { tool, call, access, cx }, ask))
    }

    /// The verdict, less the questions that "always" has answered.
    fn judge(&self, tool: &ToolDefinition, access: &Access) -> Verdict {
        match self.verdict(tool, access) {
            Verdict::Ask(_) if allows(&self.grants(), tool, access) => Verdict::Allow,
            verdict => verdict,
        }
    }

    /// Whether a call would be let through as it is, with no one asked.
    pub fn admits_unasked(self: &Arc<Self>, tools: &ToolSet, invocation: &Invocation) -> bool {
        matches!(
            self.decode(tools, ToolContext::new(self.clone(), invocation.clone())),
            Ok((_, None))
        )
    }

    /// Asks the nearest approver. With none, or once the run is cancelled, the call has to wait.
    pub(super) async fn ask(&self, pending: &Pending, cx: &ToolContext) -> Decision {
        let Some(approver) = self.lineage().find_map(|gate| gate.approver.as_ref()) else {
            return Decision::Later;
        };
        let decision = match pending.need {
            Need::Approval => approver.approve(pending, cx),
            Need::Answer => approver.answer(pending, cx),
        };
        tokio::select! {
            biased;
            () = self.cancelled() => Decision::Later,
            decision = decision => decision,
        }
    }

    fn grants(&self) -> Vec<Rule> {
        self.root().conversation.load(GRANTS).ok().flatten().unwrap_or_default()
    }

    fn grant(&self, rules: Vec<Rule>) {
        if let Err(error) = self.root().conversation.save(GRANTS, &[self.grants(), rules].concat())
        {
            tracing::warn!(%error, "an approval could not be remembered, and will be asked for again");
        }
    }

    fn root(&self) -> &Gate {
        self.lineage().last().unwrap_or(self)
    }
}

/// A context for `call` in the place of `cx`'s.
fn recall(cx: &ToolContext, call: ToolCall) -> ToolContext {
    let Invocation { turn, index, decided, .. } = cx.invocation();
    let call = ToolCall { id: cx.call_id().into(), ..call };
    ToolContext::new(
        cx.gate().clone(),
        Invocation { call, turn: *turn, index: *index, decided: decided.clone() },
    )
}

/// Runs a tool's own code, which may panic.
fn guarded<T>(code: impl FnOnce() -> T) -> Result<T, TurnedAway> {
    catch_unwind(AssertUnwindSafe(code))
        .map_err(|panic| TurnedAway::Failed(Failure::Panicked, panic_message(&*panic)))
}
