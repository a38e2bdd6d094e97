//! Turns what the run asks for into activities.

use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use temporalio_sdk::workflows::{join_all, select};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure,
    CancellableFuture, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
    WorkflowTermination,
};
use traitclaw::Stop;
use traitclaw::driver::Next;
use traitclaw::internal::text::head;

use super::{AgentRun, show_status};
use crate::activities::{Activities, Place, Report};
use crate::shelf::lighten;

/// Temporal wants a bound. The agent's own timeouts end a step, and heartbeats find a lost one.
const LONGEST_STEP: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) enum Ending {
    Finished,
    HistoryFull,
}

pub(super) async fn drive(ctx: &WorkflowContext<AgentRun>) -> WorkflowResult<Ending> {
    loop {
        let cancelled = ctx.cancellation_token().is_cancelled();
        match ctx.state(|run| run.next.clone()) {
            None => begin(ctx).await?,
            Some(Next::Stopped(Stop::Finished)) => {
                return Ok(end(ctx, Stop::Finished, Ending::Finished));
            }
            Some(Next::Stopped(_)) if cancelled => {
                return Err(end(ctx, Stop::Cancelled, WorkflowTermination::cancelled()));
            }
            Some(Next::Stop(why)) => stop(ctx, why).await?,
            Some(_) if cancelled => stop(ctx, Stop::Cancelled).await?,
            Some(_) if ctx.continue_as_new_suggested() => {
                lighten(ctx, &ctx.state(|run| run.home.clone()), |run| &mut run.log).await?;
                // A cancellation is not handed on.
                if !ctx.cancellation_token().is_cancelled() {
                    return Ok(Ending::HistoryFull);
                }
            }
            Some(Next::Stopped(_)) => pause(ctx).await?,
            Some(next) => work_in_time(ctx, next).await?,
        }
    }
}

fn end<T>(ctx: &WorkflowContext<AgentRun>, stop: Stop, ending: T) -> T {
    ctx.state_mut(|run| {
        run.next = Some(Next::Stopped(stop));
        run.openings.clear();
        run.pending.clear();
    });
    ending
}

/// Shows the stop, and waits for a signal.
async fn pause(ctx: &WorkflowContext<AgentRun>) -> WorkflowResult<()> {
    show_status(ctx)?;
    let can_go_on = |run: &AgentRun| !run.openings.is_empty();
    let _cancelled_or_not = ctx.wait_condition(|run| run.signalled || can_go_on(run)).await;
    if ctx.state(can_go_on) && !ctx.cancellation_token().is_cancelled() {
        show_status(ctx)?;
        begin(ctx).await?;
    }
    Ok(())
}

async fn begin(ctx: &WorkflowContext<AgentRun>) -> WorkflowResult<()> {
    let (input, options) = ctx.state(|run| {
        let opening = run.openings.front().cloned().unwrap_or_default();
        ((run.place(), opening), run.options(&WorkflowCancellationToken::new(), None))
    });
    let is_first = input.0.length == 0;
    let report = ctx.execute_activity(Activities::begin, input, options).await?;
    let (failure, now) = (report.cause.clone().filter(|_| is_first), ctx.workflow_time());
    let is_refused = report.next == Next::Stopped(Stop::Blocked);
    ctx.state_mut(|run| {
        run.openings.pop_front();
        run.deadline = now.zip(report.max_time).and_then(|(now, time)| now.checked_add(time));
        run.cause = None;
        run.take(report);
    });
    // With no work done, there is nothing to stay open for.
    failure.map_or(Ok(()), |cause| {
        Err(end(
            ctx,
            if is_refused { Stop::Blocked } else { Stop::Failed },
            ApplicationFailure::non_retryable(std::io::Error::other(cause)).into(),
        ))
    })
}

async fn stop(ctx: &WorkflowContext<AgentRun>, why: Stop) -> WorkflowResult<()> {
    let (input, options) = ctx.state_mut(|run| {
        let lost = std::mem::take(&mut run.lost);
        ((run.place(), why, lost), run.options(&WorkflowCancellationToken::new(), None))
    });
    let report = ctx.execute_activity(Activities::stop, input, options).await?;
    ctx.state_mut(|run| run.take(report));
    Ok(())
}

/// Does the next step, and interrupts it when the run is out of time.
async fn work_in_time(ctx: &WorkflowContext<AgentRun>, next: Next) -> WorkflowResult<()> {
    let token = ctx.cancellation_token().child_token();
    let deadline = ctx.state(|run| run.deadline).zip(ctx.workflow_time());
    let time_left =
        deadline.map(|(deadline, now)| deadline.duration_since(now).unwrap_or_default());
    let mut work = pin!(work(ctx, next, &token).fuse());
    match time_left {
        None => work.await,
        Some(Duration::ZERO) => stop(ctx, Stop::TimeLimit).await,
        Some(time_left) => {
            let mut timer = pin!(ctx.timer(time_left));
            select! {
                done = work => {
                    timer.cancel();
                    done
                }
                _ = timer => {
                    token.cancel();
                    work.await?;
                    match ctx.state(|run| matches!(run.next, Some(Next::Advance | Next::Calls(_)))) {
                        true if !ctx.cancellation_token().is_cancelled() => stop(ctx, Stop::TimeLimit).await,
                        _ => Ok(()),
                    }
                }
            }
        }
    }
}

async fn work(
    ctx: &WorkflowContext<AgentRun>,
    next: Next,
    token: &WorkflowCancellationToken,
) -> WorkflowResult<()> {
    let place = ctx.state(AgentRun::place);
    let options = |summary| ctx.state(|run| run.options(token, summary));
    if let Next::Calls(calls) = &next {
        let calls = calls.iter().map(|(index, name)| {
            let call = ctx.execute_activity(
                Activities::call,
                (place.clone(), *index),
                options(Some(name.as_str())),
            );
            call.map(|report| (*index, report))
        });
        let reports = join_all(calls).await;
        ctx.state_mut(|run| run.take_calls(reports));
    } else if let Ok(report) = ctx.execute_activity(Activities::advance, place, options(None)).await
    {
        ctx.state_mut(|run| run.take(report));
    } else if !token.is_cancelled() {
        give_up(ctx);
    }
    if !token.is_cancelled() && ctx.state(|run| !run.lost.is_empty()) {
        give_up(ctx);
    }
    Ok(())
}

/// Stops the run after a step that Temporal will not try again.
fn give_up(ctx: &WorkflowContext<AgentRun>) {
    ctx.state_mut(|run| {
        run.next = Some(Next::Stop(Stop::Failed));
        run.cause = Some("an activity failed for good; its workflow's history says why".into());
    });
}

impl AgentRun {
    fn place(&self) -> Place {
        Place {
            home: self.home.clone(),
            key: self.key.clone(),
            length: self.log.len(),
            context: self.context.clone(),
        }
    }

    fn options(&self, token: &WorkflowCancellationToken, summary: Option<&str>) -> ActivityOptions {
        ActivityOptions::with_start_to_close_timeout(LONGEST_STEP)
            .heartbeat_timeout(self.home.heartbeat_timeout)
            // What an interrupted tool reports belongs in the journal.
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .cancellation_token(token.clone())
            .maybe_summary(summary.map(|summary| head(summary, 100).to_owned()))
            .build()
    }

    fn take(&mut self, report: Report) {
        self.log.append(report.pieces);
        self.cause = self.cause.take().or(report.cause);
        (self.next, self.pending) = (Some(report.next), report.pending);
    }

    fn take_calls(&mut self, reports: Vec<(usize, Result<Report, ActivityExecutionError>)>) {
        // A call that had neighbours did not see what came of them.
        let mut next = (reports.len() > 1).then_some(Next::Advance);
        for (index, report) in reports {
            match report {
                Ok(report) => {
                    if let Next::Stop(_) = report.next {
                        next = Some(report.next.clone());
                    }
                    self.take(report);
                }
                Err(_) => self.lost.push(index),
            }
        }
        self.next = next.or(self.next.take());
    }
}
