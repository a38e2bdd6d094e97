//! Runs clients in turns, so that a change in the machine's speed meets them all alike.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;

use crate::mock::MOVED;

pub(crate) struct Runner {
    pub(crate) folder: PathBuf,
    pub(crate) port: u16,
    pub(crate) rounds: usize,
}

/// What a client prints, for all of its runs together.
#[derive(Deserialize)]
pub(crate) struct Figures {
    pub(crate) runs: f64,
    pub(crate) cpu_us: f64,
    pub(crate) wall_us: f64,
    pub(crate) rss_kib: f64,
    #[serde(default)]
    pub(crate) held: Vec<Held>,
    /// Counted by the mock.
    #[serde(skip)]
    pub(crate) bytes: f64,
}

/// What a process holds after so many runs.
#[derive(Deserialize)]
pub(crate) struct Held {
    pub(crate) after: u64,
    pub(crate) kib: u64,
    pub(crate) files: u64,
}

impl Runner {
    /// The median figures of each case, which is a client and its workload.
    pub(crate) fn compare<const N: usize>(
        &self,
        cases: [(&str, impl AsRef<str>); N],
    ) -> [Figures; N] {
        let mut samples = [(); N].map(|()| Vec::new());
        for _ in 0..self.rounds {
            for ((client, workload), samples) in cases.iter().zip(&mut samples) {
                samples.push(self.once(client, workload.as_ref()));
            }
        }
        samples.map(|mut samples| {
            let mut median = |figure: fn(&Figures) -> f64| {
                samples.sort_by(|a, b| figure(a).total_cmp(&figure(b)));
                figure(&samples[samples.len() / 2])
            };
            let (cpu_us, wall_us) = (median(|f| f.cpu_us), median(|f| f.wall_us));
            Figures { cpu_us, wall_us, rss_kib: median(|f| f.rss_kib), ..samples.swap_remove(0) }
        })
    }

    pub(crate) fn once(&self, client: &str, workload: &str) -> Figures {
        let before = MOVED.load(Relaxed);
        // With no environment, no client can find a key or a proxy.
        let output = Command::new(self.folder.join(format!("bench-{client}")))
            .arg(self.port.to_string())
            .args(workload.split_whitespace())
            .env_clear()
            .env("THREADS", "1")
            .env("TMPDIR", std::env::temp_dir())
            .env("SSL_CERT_FILE", self.folder.join("cert.pem"))
            .stderr(Stdio::inherit())
            .output()
            .unwrap_or_else(|error| panic!("bench-{client} does not start: {error}"));
        assert!(output.status.success(), "{client} failed at {workload}");
        let figures = serde_json::from_slice(&output.stdout).expect("a line of figures");
        Figures { bytes: (MOVED.load(Relaxed) - before) as f64, ..figures }
    }
}
