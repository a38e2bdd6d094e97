//! The first half of the gate: everything that happens before a tool may have effects.

use std::sync::Arc;
use std::time::Instant;

use super::closing::{Closing, Obstacle, wait_again};
use super::execute::{Admitted, crashed, within_grace};
use crate::internal::panic::{catch, caught};
use crate::permission::Verdict;
use crate::{
    Access, Content, Decision, Event, Failure, Gate, Invocation, Need, Outcome, Pending,
    PreparedCall, Refusal, RegisteredTool, RegistryError, ToolCall, ToolContext, ToolSet, Wait,
};

/// Why a call goes no further.
enum TurnedAway {
    Failed(Failure, String),
    Answered(Vec<Content>),
    Waiting(Box<Wait>),
}

fn denied(reason: &str) -> TurnedAway {
    TurnedAway::Failed(Failure::Denied, format!("This call was not allowed: {reason}"))
}

fn refused(cx: &ToolContext, refusal: &Refusal) -> TurnedAway {
    let missing = refusal.missing.inspect(|missing| missing.trace(&cx.call().name));
    let wait = missing.and_then(|missing| wait_again(cx, Obstacle::Missing(missing)));
    wait.map_or_else(|| denied(&refusal.to_string()), TurnedAway::Waiting)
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
        let screened = caught(self.screen(tools, &mut closing))
            .await
            .unwrap_or_else(|panic| Err(TurnedAway::Failed(Failure::Panicked, crashed(&panic))));
        match screened.and_then(|decoded| check_redirection(tools, closing.cx.call(), decoded)) {
            Ok(Decoded { tool, call, cx, .. }) => Ok(Admitted { tool, call, cx, closing }),
            Err(TurnedAway::Failed(failure, message)) => {
                Err(Outcome::Done(closing.fail(failure, &message).await))
            }
            Err(TurnedAway::Answered(content)) => {
                Err(Outcome::Done(closing.finish(content, None).await))
            }
            Err(TurnedAway::Waiting(wait)) => Err(closing.wait(*wait)),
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
                pending.preview = decoded.call.preview();
                let authority = self.authority(decoded.tool.definition(), &decoded.access);
                match Box::pin(authority.ask(&pending, &decoded.cx)).await {
                    Decision::Later => {
                        return Err(TurnedAway::Waiting(Box::new(Wait::new(pending))));
                    }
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
        let (decoded, _) = self.decode(tools, cx).map_err(|turned_away| {
            let (obstacle, why) = match &turned_away {
                TurnedAway::Failed(Failure::UnknownTool, why) => (Obstacle::UnknownTool, why),
                TurnedAway::Failed(Failure::BadArguments, why) => (Obstacle::BadArguments, why),
                _ => return turned_away,
            };
            let Some(mut wait) = wait_again(original, obstacle) else { return turned_away };
            wait.pending.reason = format!("the decision could not be carried out. {why}");
            TurnedAway::Waiting(wait)
        })?;
        if decision == Decision::ApproveAlways {
            self.grant(decoded.tool.definition(), &decoded.access);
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
            Box::pin(within_grace(self, hook.before_tool(&mut call, &self.values)))
                .await
                .map_err(|refusal| refused(&cx, &refusal))?;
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
            if let Some(why) = self.lineage().find_map(|gate| gate.permissions.why_banned(name)) {
                return Err(denied(&why));
            }
            let message = format!("Unknown tool: {}", RegistryError::unknown(name, tools.names()));
            return Err(TurnedAway::Failed(Failure::UnknownTool, message));
        };
        let call = tool.prepare(arguments, &cx).map_err(|error| {
            let message = format!(
                "The arguments do not fit `{name}`. Correct them and call it again.\n{error}"
            );
            TurnedAway::Failed(Failure::BadArguments, message)
        })?;
        let access = call.access();
        let ask = match self.judge(tool.definition(), &access) {
            Verdict::Allow => None,
            Verdict::Ask(reason) => Some(reason),
            Verdict::Deny(reason) => return Err(denied(&reason)),
        };
        Ok((Decoded { tool, call, access, cx }, ask))
    }

    /// Whether a call would be let through as it is, with no one asked.
    pub fn admits_unasked(self: &Arc<Self>, tools: &ToolSet, invocation: &Invocation) -> bool {
        let cx = ToolContext::new(self.clone(), invocation.clone());
        matches!(catch(|| self.decode(tools, cx)), Ok(Ok((_, None))))
    }
}

/// The run has planned by the tool that the model named: whether the call runs beside others, and
/// again after a crash. A hook may not swap that tool for one with which that is unsafe.
fn check_redirection<'t>(
    tools: &ToolSet,
    named: &ToolCall,
    decoded: Decoded<'t>,
) -> Result<Decoded<'t>, TurnedAway> {
    let redirected = (named.name != decoded.tool.name()).then(|| tools.get(&named.name)).flatten();
    let Some(planned) = redirected.map(|tool| tool.definition().policy) else { return Ok(decoded) };
    let actual = decoded.tool.definition().policy;
    let was_safer = [
        (planned.concurrent, actual.concurrent),
        (planned.idempotent, actual.idempotent),
        (planned.journals_itself, actual.journals_itself),
    ];
    if was_safer.contains(&(true, false)) {
        return Err(denied(
            "a hook redirected it to a tool that is less safe to repeat or to run beside others",
        ));
    }
    Ok(decoded)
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
