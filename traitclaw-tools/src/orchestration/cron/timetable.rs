//! Scheduled jobs on disk.
//!
//! `ID.json` is a job, and never changes. `ID.fired` holds when it last fired, and is locked by the
//! worker that runs it, so the lock ends with that process.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use traitclaw_core::Permissions;

/// The folder in which `Cron` keeps jobs. Give it to the agent, or to a request, as a value.
#[derive(Debug, Clone)]
pub struct Timetable {
    folder: PathBuf,
    pub(super) note: Value,
}

/// A prompt to run on a schedule, and the bounds of the run that made it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CronJob {
    /// Its name in the timetable.
    pub id: String,
    /// A cron expression.
    pub schedule: String,
    /// The zone that the schedule is in; the worker's own if unset.
    pub time_zone: Option<String>,
    /// What each firing is asked.
    pub prompt: String,
    /// The folder that its creator worked in.
    pub workspace: PathBuf,
    /// The tools that its creator had, less `Cron`.
    pub tools: Vec<String>,
    /// The permissions of its creator, and of each agent above that.
    pub permissions: Vec<Permissions>,
    /// What the program [noted](Timetable::noting) for its worker.
    pub note: Value,
    /// In seconds since 1970.
    pub(super) created: i64,
}

/// One firing of a job, which no other worker gets. Until it is dropped, the job does not fire again.
#[derive(Debug)]
#[non_exhaustive]
pub struct Firing {
    /// The job.
    pub job: CronJob,
    /// When it was claimed.
    pub at: SystemTime,
    fired: File,
}

/// Why a timetable could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CronError {
    /// A schedule cannot be read, or never comes.
    #[error(
        "the schedule {schedule:?} cannot be used ({why}); write minute, hour, day, month and weekday, as in \"30 9 * * MON-FRI\""
    )]
    Schedule {
        /// The schedule.
        schedule: String,
        /// What is wrong with it.
        why: String,
    },
    /// A file cannot be read or written.
    #[error("{}: {cause}", .path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
}

fn at<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> Result<T, CronError> {
    work().map_err(|cause| CronError::File { path: path.into(), cause })
}

impl CronJob {
    /// The first time after `seconds` since 1970 at which it is due.
    pub(super) fn next_after(&self, seconds: i64) -> Result<jiff::ZonedDateTime, CronError> {
        let next = || -> Result<_, Box<dyn std::error::Error>> {
            let zone = self.time_zone.as_deref().map_or(Ok(TimeZone::system()), TimeZone::get)?;
            let start = Timestamp::from_second(seconds)?.to_zoned_datetime(zone);
            Ok(self.schedule.parse::<croner::Cron>()?.find_next_occurrence(&start, false)?)
        };
        next().map_err(|why| CronError::Schedule {
            schedule: self.schedule.clone(),
            why: why.to_string(),
        })
    }
}

impl Timetable {
    /// The timetable in `folder`, which is made when the first job is. Whoever can write there can
    /// make a worker run anything, so keep it out of the workspace.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), note: Value::Null }
    }

    /// Stores `note` with each new job, such as how the worker is to set up its agent.
    pub fn noting(self, note: Value) -> Self {
        Self { note, ..self }
    }

    /// Every job, in the order of their ids. One that cannot be read is an error in its place.
    pub fn jobs(&self) -> Vec<Result<CronJob, CronError>> {
        let entries = match self.folder.read_dir() {
            Ok(entries) => entries,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Vec::new(),
            Err(cause) => return vec![Err(CronError::File { path: self.folder.clone(), cause })],
        };
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort();
        let read = |path: &PathBuf| at(path, || Ok(serde_json::from_slice(&fs::read(path)?)?));
        paths.iter().map(read).collect()
    }

    /// Takes the firing of `job` that is due at `now`, unless there is none or the job is running.
    ///
    /// Firings that were missed count as one. It is marked as fired before it is returned, so a
    /// worker that crashes does not make it run twice.
    pub fn claim(&self, job: &CronJob, now: SystemTime) -> Result<Option<Firing>, CronError> {
        let path = self.path(&job.id, "fired");
        let mut fired = match File::options().read(true).write(true).open(&path) {
            // The job has been deleted.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => at(&path, || opened)?,
        };
        match fired.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(cause)) => return Err(CronError::File { path, cause }),
        }
        let mut last = String::new();
        at(&path, || fired.read_to_string(&mut last))?;
        let mut firing = Firing { job: job.clone(), at: now, fired };
        let now = Timestamp::try_from(now).unwrap_or_default().as_second();
        if job.next_after(last.trim().parse().unwrap_or(job.created))?.timestamp().as_second() > now
        {
            return Ok(None);
        }
        at(&path, || {
            firing.fired.rewind()?;
            firing.fired.write_all(format!("{now:20}").as_bytes())?;
            firing.fired.sync_all()
        })?;
        Ok(Some(firing))
    }

    pub(super) fn add(&self, job: &CronJob) -> Result<(), CronError> {
        let (draft, path) = (self.path(&job.id, "draft"), self.path(&job.id, "json"));
        at(&path, || {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(&self.folder)?;
            File::create_new(self.path(&job.id, "fired"))?;
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(job)?)?;
            file.sync_all().and_then(|()| fs::rename(&draft, &path))
        })
    }

    pub(super) fn remove(&self, job: &CronJob) -> Result<(), CronError> {
        let paths = ["json", "fired"].map(|extension| self.path(&job.id, extension));
        paths.iter().try_for_each(|path| at(path, || fs::remove_file(path)))
    }

    fn path(&self, id: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{id}.{extension}"))
    }
}

impl Drop for Firing {
    // Closing is not enough while a child that is being started has a copy of the handle.
    fn drop(&mut self) {
        drop(self.fired.unlock());
    }
}
