//! What the benchmarks share.

pub mod harness;

pub use harness::{Stopwatch, memory_kib};
