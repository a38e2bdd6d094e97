//! Models that wrap other models.

mod fallback;
mod limit;
mod record;
mod recording;
mod replay;
mod retry;

pub use fallback::Fallback;
pub use limit::{Limited, RequestLimit};
pub use record::Record;
pub use replay::Replay;
pub(crate) use retry::DEFAULT_RETRIES;
pub use retry::Retry;
