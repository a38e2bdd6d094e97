//! `traitclaw worker`, which runs the jobs that `Cron` has stored.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use serde_json::json;
use tokio::task::JoinSet;
use traitclaw::CancellationToken;
use traitclaw::config::Home;
use traitclaw::tools::{CronJob, Firing, Timetable};

use crate::args::OutputFormat;
use crate::error::{Error, Exit};
use crate::report::{self, Ending};
use crate::session::Session;
use crate::{signal, terminal};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Most jobs that one worker runs at once. The others stay due.
const MAX_AT_ONCE: usize = 4;

/// In a folder whose name is protected, so that no agent can write a job even where the data folder
/// lies in its workspace.
pub(crate) fn timetable(home: &Home) -> Timetable {
    Timetable::at(home.data().join(".traitclaw").join("cron"))
}

pub(crate) async fn work(once: bool, output: OutputFormat) -> Result<Exit, Error> {
    let (timetable, stop) = (timetable(&Home::find()?), signal::cancellation());
    let (mut running, mut told) = (JoinSet::new(), HashSet::new());
    let (started, mut exit) = (SystemTime::now(), Exit::Finished);
    let mut tell_once = |tell: fn(&str), text: String| {
        if told.insert(text.clone()) {
            tell(&text);
        }
    };
    loop {
        let jobs = timetable.jobs();
        if jobs.is_empty() {
            tell_once(terminal::note, "There are no jobs.".into());
        }
        for job in jobs {
            let claimed = job.and_then(|job| {
                tell_once(terminal::note, describe(&job));
                let now = if once { started } else { SystemTime::now() };
                let has_room = running.len() < MAX_AT_ONCE && !stop.is_cancelled();
                if has_room { timetable.claim(&job, now) } else { Ok(None) }
            });
            match claimed {
                Ok(Some(firing)) => drop(running.spawn(fire(firing, stop.clone(), output))),
                Ok(None) => {}
                Err(error) => tell_once(terminal::warn, error.to_string()),
            }
        }
        if running.is_empty() && (once || stop.is_cancelled()) {
            return Ok(if once { exit } else { Exit::Finished });
        }
        tokio::select! {
            Some(ended) = running.join_next() => match ended.unwrap_or(Exit::Failed) {
                Exit::Finished => {}
                other => exit = other,
            },
            () = tokio::time::sleep(POLL_INTERVAL) => {}
        }
    }
}

fn describe(job: &CronJob) -> String {
    let (workspace, prompt) = (job.workspace.display(), terminal::one_line(&job.prompt, 80));
    format!("{} at \"{}\" in {workspace}: {prompt}", job.id, job.schedule)
}

/// Holds the firing to the end, so that the job does not overlap itself.
async fn fire(firing: Firing, stop: CancellationToken, output: OutputFormat) -> Exit {
    let job = &firing.job;
    let time = jiff::Timestamp::try_from(firing.at).unwrap_or_default();
    let session = format!("{}-{}", job.id, time.strftime("%Y%m%dT%H%M%SZ"));
    terminal::note(&format!("Running {} in session {session}", job.id));
    let (exit, mut report) = match run_job(job, &session, stop).await {
        Ok(ending) => {
            ending.explain(&session);
            (ending.stop.into(), ending.to_json(&session))
        }
        Err(error) => {
            terminal::error(&format!("{}: {error}", job.id));
            (Exit::Failed, report::not_started(&error))
        }
    };
    report["job"] = json!(job.id);
    let printed = match (output, report["content"].as_str().unwrap_or_default()) {
        (OutputFormat::Text, "") => Ok(()),
        (OutputFormat::Text, answer) => terminal::print(&format!("{}: {answer}", job.id)),
        _ => terminal::print_json(&report),
    };
    printed.map_or(Exit::Failed, |()| exit)
}

/// The agent is made from its creator's options, not the worker's, and has no one to ask.
async fn run_job(job: &CronJob, id: &str, stop: CancellationToken) -> Result<Ending, Error> {
    let mut session = Session::of_firing(id, serde_json::from_value(job.note.clone())?)?;
    let base = session.start(None).await?;
    let agent = session.setup.agent(base)?;
    let request = agent.scheduled(job).await.map_err(|error| Error::Usage(error.to_string()))?;
    Ok(session
        .within(request)?
        .cancel_on(stop)
        .await
        .map_or_else(Ending::stopped, Ending::finished))
}
