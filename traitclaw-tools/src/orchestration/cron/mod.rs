//! Prompts that run on a schedule.

mod timetable;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
pub use timetable::{CronError, CronJob, Firing, Timetable};
use traitclaw_core::{
    Access, Param, Permission, Tool, ToolContext, ToolError, ToolExecute, async_trait,
};
use xxhash_rust::xxh3::xxh3_64;

use super::HostHandle;
use crate::Workspace;
use crate::blocking::blocking;
use crate::call::{choose, lines_or, required};

/// Most jobs of one workspace.
const MAX_JOBS: usize = 50;

/// Run a prompt on a schedule, in a fresh conversation with your tools and permissions. The user
/// approves each new job. Jobs fire only while a worker is running.
#[derive(Tool)]
#[tool(name = "Cron")]
pub(super) struct Cron {
    action: Action,
    /// For create: minute, hour, day, month and weekday in local time, as in "30 9 * * MON-FRI"
    #[schemars(length(max = 200))]
    schedule: Option<String>,
    /// For create: the whole prompt
    #[schemars(length(max = 30000))]
    prompt: Option<String>,
    /// For delete: the job's id
    id: Option<String>,
    #[tool(state)]
    workspace: Workspace,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Param, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    List,
    Delete,
}

impl Cron {
    fn timetable(&self) -> Result<Timetable, &'static str> {
        let missing = "Scheduling is not set up: the program has given the agent no `Timetable`.";
        self.cx.value::<Timetable>().cloned().or(Err(missing))
    }

    /// The job that this call would create, if it is one that does.
    fn new_job(&self) -> Result<Option<CronJob>, ToolError> {
        if self.action != Action::Create {
            return Ok(None);
        }
        let mut tools = HostHandle::of(&self.cx)?.tool_names();
        tools.retain(|name| name != "Cron");
        let job = CronJob {
            id: format!("cron_{:010x}", xxh3_64(self.cx.idempotency_key().as_bytes()) >> 24),
            schedule: required("schedule", &self.schedule)?.into(),
            time_zone: TimeZone::system().iana_name().map(Into::into),
            prompt: required("prompt", &self.prompt)?.into(),
            workspace: self.workspace.root().into(),
            tools,
            permissions: self.cx.gate().lineage().map(|gate| (*gate.permissions).clone()).collect(),
            note: self.timetable()?.note,
            created: Timestamp::now().as_second(),
        };
        job.next_after(job.created)?;
        Ok(Some(job))
    }
}

fn describe(job: &CronJob) -> String {
    let next = job.next_after(Timestamp::now().as_second());
    let next = next.map_or("never".into(), |next| next.strftime("%F %T %Z").to_string());
    format!("{} at \"{}\", next {next}: {}", job.id, job.schedule, job.prompt)
}

#[async_trait]
impl ToolExecute for Cron {
    type Output = String;

    fn access(&self) -> Access {
        let mut access = Access::default();
        access.permission = (self.action == Action::List).then_some(Permission::ReadOnly);
        access.ask = matches!(self.new_job(), Ok(Some(_)))
            .then(|| "a scheduled job runs with no one watching".into());
        access
    }

    fn preview(&self) -> Option<String> {
        let job = self.new_job().ok()??;
        let (mode, tools) = (self.cx.gate().mode(), job.tools.join(", "));
        Some(format!("{}\nMode: {mode}\nTools: {tools}", describe(&job)))
    }

    async fn execute(&self) -> Result<String, ToolError> {
        let (timetable, new, action) = (self.timetable()?, self.new_job()?, self.action);
        let (root, id) = (self.workspace.root().to_owned(), self.id.clone());
        blocking(&self.cx, move |_| {
            let jobs = timetable.jobs().into_iter().flatten();
            let jobs: Vec<_> = jobs.filter(|job| job.workspace == root).collect();
            match new {
                Some(_) if jobs.len() >= MAX_JOBS => {
                    Err(format!("This workspace has {MAX_JOBS} jobs already. Delete one.").into())
                }
                Some(job) => {
                    timetable.add(&job)?;
                    Ok(format!("Created {}", describe(&job)))
                }
                None if action == Action::List => {
                    Ok(lines_or(jobs.iter().map(describe), "This workspace has no jobs."))
                }
                None => {
                    let id = choose("job", required("id", &id)?, jobs.iter().map(|job| &*job.id))?;
                    jobs.iter()
                        .filter(|job| job.id == id)
                        .try_for_each(|job| timetable.remove(job))?;
                    Ok(format!("Deleted {id}."))
                }
            }
        })
        .await
    }
}
