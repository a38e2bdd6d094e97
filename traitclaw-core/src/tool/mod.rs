mod by_hand;
mod context;
mod definition;
pub(crate) mod derived;
mod erased;
mod error;
mod execute;
mod from_fn;
mod output;

pub use by_hand::*;
pub use context::*;
pub use definition::*;
pub use derived::{DerivedTool, MissingState};
pub use erased::*;
pub use error::*;
pub use execute::*;
pub use from_fn::*;
pub use output::*;
