//! Measuring this process.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Measures the CPU and wall time of this process from its start on.
#[derive(Debug, Clone, Copy)]
pub struct Stopwatch {
    cpu: Duration,
    wall: Instant,
}

impl Stopwatch {
    /// Starts measuring.
    pub fn start() -> Self {
        Self { cpu: process_cpu(), wall: Instant::now() }
    }

    /// User and system time of all threads since the start.
    pub fn cpu(&self) -> Duration {
        process_cpu() - self.cpu
    }

    /// Wall time since the start.
    pub fn wall(&self) -> Duration {
        self.wall.elapsed()
    }
}

fn process_cpu() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

/// A figure of `/proc/self/status` in KiB: `VmHWM` is peak memory, `VmRSS` the present.
pub fn memory_kib(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("the benchmarks need Linux");
    let line =
        status.lines().find(|line| line.starts_with(field)).expect("a field of the status file");
    line.split_whitespace().nth(1).and_then(|kib| kib.parse().ok()).expect("a size in KiB")
}
