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
    /// It serves a call. A secrets file that appears is taken for its own work.
    InCall,
    /// It runs between calls. Its output is held back until a round has found no new secret.
    Background,
    /// It can do nothing until its next call.
    Suspended,
}

/// A running program.
pub(super) struct Ward {
    tether: Arc<Tether>,
    sandbox: Option<Sandbox>,
    duty: Mutex<Duty>,
    may_know_secret: AtomicBool,
}

impl Ward {
    fn duty(&self) -> Duty {
        *lock(&self.duty)
    }

    /// Unset if there is nothing to watch for now.
    fn watch(&self) -> Option<&Watch> {
        self.sandbox.as_ref()?.watch.as_ref().filter(|_| self.duty() != Duty::Suspended)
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
        &self,
        process: &Process,
        sandbox: Option<Sandbox>,
        duty: Duty,
    ) -> Arc<Ward> {
        let (tether, duty) = (process.tether.clone(), Mutex::new(duty));
        let ward = Arc::new(Ward { tether, sandbox, duty, may_know_secret: false.into() });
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
            let path = watch.shown(path);
            ward.tether.stop_for(&format!("Stopped, since it must not have the new {path:?}."));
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
        let is_background = ward.duty() == Duty::Background;
        let lapses = watch.inspect(running, is_background);
        let secret = lapses.replaced_secret.or(lapses.new_secret.filter(|_| is_background));
        if secret.is_some() {
            ward.may_know_secret.store(true, Relaxed);
        }
        if !ward.may_know_secret.load(Relaxed) {
            ward.tether.pass_on(held);
        }
        let stop = |path: &Path| {
            let path = watch.shown(path);
            ward.tether.kill_for(&format!(
                "The sandbox stopped this, since {path:?} appeared or changed after it started, and \
                 has to be guarded. Start it again."
            ));
        };
        match (secret, lapses.unguarded) {
            (Some(path), _) if is_background || running.is_some() => stop(&path),
            (_, Some(path)) if running.is_some() => stop(&path),
            _ => {}
        }
        match lapses.intruder {
            Some(path) if self.wards().iter().any(|other| other.is_approved()) => {
                running.inspect(|_| stop(&path));
                watch.pardon();
            }
            Some(_) => self.expel(watch),
            None => {}
        }
    }

    /// Stops whatever is likeliest to have made a protected path, and then renames that. If it was
    /// another, and that does it again, a later round stops it.
    fn expel(&self, watch: &Watch) {
        let mut suspects = self.wards();
        suspects.retain(|w| w.watch().is_some() && w.sandbox.as_ref().is_some_and(Sandbox::writes));
        if suspects.iter().any(|ward| ward.duty() == Duty::InCall) {
            suspects.retain(|ward| ward.duty() == Duty::InCall);
        }
        for ward in &suspects {
            ward.tether.kill_for(
                "The sandbox stopped this for making a protected path. `Bash` with \
                 `dangerouslyDisableSandbox` asks the user.",
            );
        }
        suspects.iter().for_each(|ward| ward.tether.wait_until_gone());
        for outcome in watch.sweep() {
            suspects.iter().for_each(|ward| ward.tether.kill_for(&outcome));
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
