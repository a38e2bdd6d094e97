//! Models that wrap other models.

mod retry;

pub(crate) use retry::DEFAULT_RETRIES;
pub use retry::Retry;
