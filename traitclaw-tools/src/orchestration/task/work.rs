//! Running a task, in the call or beside the run.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use traitclaw_core::internal::lock;
use traitclaw_core::{Conversation, Decision, Need, Stop, ToolContext, ToolError, Values};

use super::record::{Handle, Running, State, Tasks};
use crate::orchestration::todo::{Member, TeamList};
use crate::orchestration::{Assignment, Attempt, Host, HostHandle};

/// Most tasks of one agent that are at work or wait their turn.
const MAX_RUNNING: usize = 32;

/// Lets tasks run in the background for as long as it is held. Dropping it stops them.
///
/// A task has the gate of the run that started it, so it must not outlive that run.
pub struct Supervisor(Tasks);

impl Supervisor {
    /// For a run of `conversation` that is about to begin.
    pub fn new(conversation: &Conversation) -> Self {
        let tasks = Tasks::of(conversation);
        tasks.live.is_supervised.store(true, Relaxed);
        Self(tasks)
    }

    /// Stops the tasks, and waits until they have saved their work and counted their usage.
    pub async fn wind_down(self) {
        for running in self.stop_all() {
            running.ended.cancelled().await;
        }
    }

    fn stop_all(&self) -> Vec<Running> {
        self.0.live.is_supervised.store(false, Relaxed);
        let running: Vec<_> = lock(&self.0.live.running).values().cloned().collect();
        running.iter().for_each(|running| running.stop.cancel());
        running
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop_all();
    }
}

/// If the run with these values has tasks at work, a future that ends when none is left.
///
/// A check of completion that waits for it keeps the run open, and so its tasks at work.
pub fn background_tasks(values: &Values) -> Option<impl Future<Output = ()> + Send + use<>> {
    let live = Tasks::of(&values.get::<HostHandle>().ok()?.serves).live;
    let any = move || lock(&live.running).values().next().cloned();
    any().map(|_| async move {
        while let Some(running) = any() {
            running.ended.cancelled().await;
        }
    })
}

impl Tasks {
    pub(crate) fn is_supervised(&self) -> bool {
        self.live.is_supervised.load(Relaxed)
    }
}

/// The sole right to run a task.
struct Shift {
    task: Handle,
    running: Running,
    host: Arc<dyn Host>,
}

impl Drop for Shift {
    fn drop(&mut self) {
        self.end_unless(|| false);
    }
}

impl Handle {
    /// Runs it within the call of `cx`, which pauses if the sub-agent has to wait for someone.
    pub(super) async fn run(&self, cx: &ToolContext) -> Result<String, ToolError> {
        let running = Running { stop: cx.cancellation().child_token(), ..Running::default() };
        let shift = self.take(running, cx)?.ok_or("That task is running already.")?;
        let decided =
            cx.resumed().and_then(|(id, decision)| Some((id.as_str()?.into(), decision.clone())));
        let Attempt { run, unfinished, .. } = shift.work(decided, cx).await?;
        match (run.pending().next(), unfinished) {
            (_, None) => Ok(run.content()),
            (Some(pending), _) if run.stopped().is_some_and(Stop::is_waiting) => {
                Err(ToolError::pause(pending.clone(), pending.id.clone().into()))
            }
            (_, Some(error)) if error.is_fatal() => Err(error),
            (_, Some(error)) => Err(format!("{error}\n[To go on, resume {}.]", self.id()).into()),
        }
    }

    /// Sets it going beside the run, unless it is running.
    pub(crate) fn start(&self, cx: &ToolContext) -> Result<(), ToolError> {
        if !self.tasks.is_supervised() {
            return Err("Sub-agents cannot run in the background here. Use Task instead.".into());
        }
        let Some(shift) = self.take(Running::default(), cx)? else { return Ok(()) };
        let cx = cx.clone();
        tokio::spawn(async move {
            if let Err(error) = shift.work(None, &cx).await {
                drop(shift.task.change(|progress| progress.report = error.to_string()));
            }
        });
        Ok(())
    }

    /// Stops it, and waits for that. It can be resumed.
    pub(crate) async fn halt(&self) {
        if let Some(running) = self.running() {
            running.stop.cancel();
            running.ended.cancelled().await;
        }
        drop(self.change(|progress| {
            if matches!(progress.state, State::Unfinished | State::Waiting(_)) {
                progress.state = State::Stopped;
            }
        }));
    }

    fn take(&self, running: Running, cx: &ToolContext) -> Result<Option<Shift>, ToolError> {
        let host = HostHandle::of(cx)?;
        let mut all = lock(&self.tasks.live.running);
        if all.contains_key(self.id()) {
            return Ok(None);
        }
        if all.len() >= MAX_RUNNING {
            self.change(|progress| progress.state = State::Stopped)?;
            return Err(format!("{MAX_RUNNING} tasks are running already. Wait for one.").into());
        }
        self.change(|progress| progress.state = State::Unfinished)?;
        all.insert(self.id().into(), running.clone());
        Ok(Some(Shift { task: self.clone(), running, host }))
    }
}

impl Shift {
    /// Works until the sub-agent stops short, or is finished and has no message left to answer.
    async fn work(
        &self,
        decision: Option<(String, Decision)>,
        cx: &ToolContext,
    ) -> Result<Attempt, ToolError> {
        let live = &self.task.tasks.live;
        // One that is stopped while it waits goes on, only to record that at once.
        let _turn = self.running.stop.run_until_cancelled(live.at_work.acquire()).await;
        let mut assignment = Assignment { decision, ..self.assignment()? };
        loop {
            let attempt = self.host.delegate(assignment, cx).await.inspect_err(|_| {
                drop(self.task.change(|progress| progress.state = State::Failed));
            })?;
            self.record(&attempt)?;
            if self.end_unless(|| {
                attempt.unfinished.is_none() && !self.task.progress().unread.is_empty()
            }) {
                return Ok(attempt);
            }
            self.task.change(|progress| progress.state = State::Unfinished)?;
            assignment = self.assignment()?;
        }
    }

    /// Says whether it has ended. Under the lock, a message is either seen by `has_more` or finds
    /// the task free to be started.
    fn end_unless(&self, has_more: impl FnOnce() -> bool) -> bool {
        let mut running = lock(&self.task.tasks.live.running);
        // Once it has ended, the entry may be that of a later shift.
        if !self.running.ended.is_cancelled() && !has_more() {
            running.remove(self.task.id());
            self.running.ended.cancel();
        }
        self.running.ended.is_cancelled()
    }

    fn assignment(&self) -> Result<Assignment, ToolError> {
        let (task, brief) = (self.task.clone(), self.task.brief()?);
        let conversation = &self.task.tasks.conversation;
        let (mut values, mut instructions) = (Values::default(), String::new());
        if let Some((team, name)) = brief.member {
            instructions = format!(
                "You are {name}, a member of the team {team}. TodoWrite updates the list that the team shares, and returns it as it stands. Mark an item in_progress before you work on it, and leave it if the list then shows another member's name."
            );
            values.insert(Member { list: TeamList::new(conversation, &team), name });
        }
        Ok(Assignment {
            sub_agent: brief.sub_agent,
            model: brief.model,
            journal: brief.journal,
            run: conversation.load(&task.key("run"))?,
            prompt: brief.prompt,
            instructions,
            decision: None,
            messages: Arc::new(move || task.take_unread()),
            values,
            cancellation: self.running.stop.clone(),
        })
    }

    fn record(&self, Attempt { run, journaled, unfinished }: &Attempt) -> serde_json::Result<()> {
        if !journaled && !run.messages().is_empty() {
            self.task.tasks.conversation.save(&self.task.key("run"), run)?;
        }
        let state = match (unfinished, run.pending().next()) {
            (None, _) => State::Completed,
            _ if self.running.stop.is_cancelled() => State::Unfinished,
            (_, Some(pending)) if run.stopped().is_some_and(Stop::is_waiting) => {
                State::Waiting(match pending.need {
                    Need::Approval => format!("approval of a call to {}", pending.call.name),
                    _ => "an answer".into(),
                })
            }
            _ => State::Failed,
        };
        let report = unfinished.as_ref().map_or_else(|| run.content(), ToString::to_string);
        self.task.change(|progress| (progress.state, progress.report) = (state, report))
    }
}
