//! Watches the programs that run in a workspace, and stops one that its sandbox no longer holds.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use traitclaw_core::internal::lock;

use super::process::{Process, Tether};
use crate::sandbox::{Sandbox, Watch};

/// The pause between two rounds. It grows with the time that a round takes.
const MIN_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// What a program is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Duty {
    /// It serves a call, and may use a secrets file that it makes.
    InCall,
    /// It runs between calls.
    Background,
    /// It can do nothing until its next call.
    Suspended,
}

/// Passes on what the user should know.
pub(super) type Tell = Arc<dyn Fn(&str) + Send + Sync>;

/// A running program. Its output is held back until a round has found no new secret.
pub(super) struct Ward {
    tether: Arc<Tether>,
    sandbox: Option<Sandbox>,
    duty: Mutex<Duty>,
    may_know_secret: AtomicBool,
    /// The start of a background command's line.
    title: Option<String>,
    tell: Tell,
}

impl Ward {
    fn duty(&self) -> Duty {
        *lock(&self.duty)
    }

    /// Unset if there is nothing to watch for now.
    fn watch(&self) -> Option<&Watch> {
        let watch = self.sandbox.as_ref()?.watch.as_ref()?;
        // Code can contrive to wake itself.
        (self.duty() != Duty::Suspended || watch.deeds.is_stirred()).then_some(watch)
    }

    /// A background command has no call whose result would show that it is being stopped.
    fn tell_of_stop(&self, why: &str) {
        if let Some(title) = self.title.as_ref().filter(|_| self.tether.running().is_some()) {
            (self.tell)(&format!("The sandbox stopped the background command {title:?}, {why}."));
        }
    }

    /// Whether it is a call outside the sandbox, which was approved with all that it may create.
    fn is_approved(&self) -> bool {
        self.sandbox.is_none() && self.duty() == Duty::InCall
    }
}

#[derive(Default)]
pub(crate) struct Warden {
    roll: Mutex<Roll>,
    /// Held during an inspection and what follows from it.
    round: Mutex<()>,
}

#[derive(Default)]
struct Roll {
    wards: Vec<Arc<Ward>>,
    is_patrolled: bool,
}

impl Warden {
    pub(super) fn admit(
        self: &Arc<Self>,
        process: &Process,
        sandbox: Option<Sandbox>,
        duty: Duty,
        title: Option<String>,
        tell: Tell,
    ) -> Arc<Ward> {
        if let Some(watch) = sandbox.as_ref().and_then(|sandbox| sandbox.watch.as_ref()) {
            let warden = Arc::downgrade(self);
            watch.deeds.when_stirred(move || drop(warden.upgrade().map(|warden| warden.patrol())));
        }
        let (tether, duty) = (process.tether.clone(), Mutex::new(duty));
        let ward =
            Arc::new(Ward { tether, sandbox, duty, may_know_secret: false.into(), title, tell });
        lock(&self.roll).wards.push(ward.clone());
        ward
    }

    /// Takes a last look at a program that has ended. This blocks.
    pub(super) fn release(&self, ward: &Arc<Ward>) {
        let _round = lock(&self.round);
        self.close_call(ward);
        lock(&self.roll).wards.retain(|other| !Arc::ptr_eq(other, ward));
    }

    /// Whether `process` still runs, and can reach no more than a new one in `sandbox` would.
    pub(crate) fn can_go_on(&self, process: &Process, sandbox: Option<&Sandbox>) -> bool {
        let ward = self.find(process).filter(|ward| ward.tether.running().is_some());
        ward.is_some_and(|ward| {
            match [ward.sandbox.as_ref(), sandbox].map(|sandbox| sandbox?.watch.as_ref()) {
                [Some(own), Some(newer)] => own.satisfies(newer),
                [own, newer] => own.is_none() && newer.is_none(),
            }
        })
    }

    /// Ends the call that `process` serves, and keeps it for the next. This blocks.
    pub(super) fn rest(&self, process: &Process) {
        let Some(ward) = self.find(process) else { return };
        let (is_suspended, _round) = (ward.tether.set_suspended(true), lock(&self.round));
        self.close_call(&ward);
        *lock(&ward.duty) = if is_suspended { Duty::Suspended } else { Duty::Background };
    }

    pub(super) fn wake(self: &Arc<Self>, process: &Process) -> io::Result<()> {
        if let Some(ward) = self.find(process) {
            *lock(&ward.duty) = Duty::InCall;
            ward.tether.set_suspended(false);
        }
        self.patrol()
    }

    /// Stops each program that must not have the file that is about to be written at the absolute
    /// `path`, and says how many there were. This blocks.
    pub(crate) fn make_way_for(&self, path: &Path) -> usize {
        let in_the_way = |ward: &Arc<Ward>| {
            let watch = ward.watch().filter(|watch| watch.would_lapse(path))?;
            let why = format!("since it must not have the new {:?}", watch.shown(path));
            ward.tell_of_stop(&why);
            ward.tether.stop_for(&format!("Stopped, {why}."));
            Some(ward.tether.clone())
        };
        let stopped: Vec<_> = self.wards().iter().filter_map(in_the_way).collect();
        stopped.iter().for_each(|tether| tether.wait_until_done());
        stopped.len()
    }

    /// Has rounds made for as long as there is something to watch.
    pub(super) fn patrol(self: &Arc<Self>) -> io::Result<()> {
        let mut roll = lock(&self.roll);
        if !roll.is_patrolled && roll.has_work() {
            let warden = self.clone();
            std::thread::Builder::new().name("shell-warden".into()).spawn(move || warden.walk())?;
            roll.is_patrolled = true;
        }
        Ok(())
    }

    fn walk(&self) {
        let mut pause = MIN_PAUSE;
        loop {
            std::thread::sleep(pause);
            let mut roll = lock(&self.roll);
            roll.is_patrolled = roll.has_work();
            if !roll.is_patrolled {
                return;
            }
            drop(roll);
            let (_round, start) = (lock(&self.round), Instant::now());
            self.wards().iter().for_each(|ward| self.inspect(ward));
            pause = (start.elapsed() * 10).clamp(MIN_PAUSE, MAX_PAUSE);
        }
    }

    fn close_call(&self, ward: &Ward) {
        if ward.is_approved() {
            // While it can still answer for what it has made.
            return self.wards().iter().for_each(|other| self.inspect(other));
        }
        self.inspect(ward);
        let stale = ward.watch().filter(|_| ward.duty() == Duty::InCall).map(Watch::left_behind);
        if let Some(stale) = stale.filter(|stale| !stale.is_empty()) {
            ward.tether.kill_for(&format!(
                "The sandbox kept git from changing {stale:?}, so they now show as changed. Commit \
                 that only if you mean it. `dangerouslyDisableSandbox` asks the user for more."
            ));
        }
    }

    fn inspect(&self, ward: &Ward) {
        let Some(watch) = ward.watch() else { return };
        let (held, running) = (ward.tether.take_held(), ward.tether.running());
        let lapses = watch.inspect(running, ward.duty() == Duty::Background);
        if lapses.secret.is_some() {
            ward.may_know_secret.store(true, Relaxed);
        }
        if !ward.may_know_secret.load(Relaxed) {
            ward.tether.pass_on(held);
        }
        let stop = |path: &Path| {
            let path = watch.shown(path);
            let why = format!(
                "since {path:?} appeared or changed after it started, and has to be guarded"
            );
            ward.tell_of_stop(&why);
            ward.tether.kill_for(&format!("The sandbox stopped this, {why}. Start it again."));
        };
        lapses.secret.or(lapses.unguarded.filter(|_| running.is_some())).inspect(|path| stop(path));
        let Some(path) = lapses.intruder else { return };
        let wards = self.wards();
        if watch.deeds.is_whole() {
            expel(ward, watch, &[ward]);
        } else if wards.iter().any(|other| other.is_approved()) {
            running.inspect(|_| stop(&path));
            watch.pardon();
        } else {
            // The likeliest to have made it. If it was another, and that does it again, a later
            // round stops it.
            let mut suspects: Vec<_> = wards.iter().map(Arc::as_ref).collect();
            suspects.retain(|other| other.watch().is_some_and(|watch| !watch.deeds.is_whole()));
            if suspects.iter().any(|other| other.duty() == Duty::InCall) {
                suspects.retain(|other| other.duty() == Duty::InCall);
            }
            expel(ward, watch, &suspects);
        }
    }

    fn wards(&self) -> Vec<Arc<Ward>> {
        lock(&self.roll).wards.clone()
    }

    fn find(&self, process: &Process) -> Option<Arc<Ward>> {
        self.wards().into_iter().find(|ward| Arc::ptr_eq(&ward.tether, &process.tether))
    }
}

impl Roll {
    fn has_work(&self) -> bool {
        self.wards.iter().any(|ward| ward.watch().is_some())
    }
}

/// Stops the `suspects`, and then renames the intruders that the `watch` of `ward` has found.
fn expel(ward: &Ward, watch: &Watch, suspects: &[&Ward]) {
    for suspect in suspects {
        suspect.tell_of_stop("for making a protected path");
        suspect.tether.kill_for(
            "The sandbox stopped this for making a protected path. `Bash` with \
             `dangerouslyDisableSandbox` asks the user.",
        );
    }
    suspects.iter().for_each(|suspect| suspect.tether.wait_until_gone());
    let cause = match watch.deeds.is_whole() {
        true => "A sandboxed command made a protected path",
        false => "A protected path appeared while a sandboxed command ran",
    };
    for outcome in watch.sweep() {
        (ward.tell)(&format!("{cause}. {outcome}"));
        suspects.iter().for_each(|suspect| suspect.tether.kill_for(&outcome));
    }
}
