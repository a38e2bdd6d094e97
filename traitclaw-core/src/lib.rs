//! The vocabulary of TraitClaw: tools, registries, messages, [`Model`], permissions, and [`Run`],
//! the agent loop as a state machine. What only a driver or a store needs is in [`driver`].
//!
//! This crate opens no socket and no file. Depend on it to write tools or models; depend on
//! `traitclaw` to run an agent.

// Lets the derives name this crate the same way inside and outside it.
extern crate self as traitclaw_core;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod approval;
mod content;
mod conversation;
mod event;
mod gate;
mod hook;
#[doc(hidden)]
pub mod internal;
mod limits;
mod memo;
mod message;
mod model;
mod permission;
mod registry;
mod run;
pub mod schema;
mod shape;
mod tool;
mod usage;
mod values;

pub use approval::{Approver, Decision, Need, Pending};
pub use async_trait::async_trait;
pub use content::{Content, Media, Prompt};
pub use conversation::Conversation;
pub use event::{Event, Progress};
pub use gate::ReadResult;
pub use hook::{Hook, Refusal};
pub use limits::Limits;
pub use memo::Memo;
pub use message::{Citation, Failure, Message, Native, Part, PartKind, ToolCall, ToolResult};
pub use model::{
    Delta, Deltas, Effort, Finish, Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest,
    OutputSchema, Reply, SearchMethod, Settings, ToolChoice, ToolSearchTool, UserLocation,
    WebFetchTool, WebSearchTool,
};
pub use permission::{Access, Permission, Permissions, Rule, RuleError, Subject};
pub use registry::{
    DynamicRegistry, GroupedRegistry, RegisteredTool, RegistryError, StaticRegistry, ToolAccess,
    ToolRegistry, ToolSet, is_same_tool_name,
};
pub use run::{CallRecord, DecisionError, Output, Run, Stop};
pub use shape::{Param, TypedOutput};
pub use tokio_util::sync::CancellationToken;
pub use tool::{
    ArgumentError, DerivedTool, ErasedTool, FnTool, IntoToolOutput, MissingState, PreparedCall,
    SchemaTool, Tool, ToolContext, ToolDefinition, ToolError, ToolExecute, ToolOutput, ToolPolicy,
};
pub use traitclaw_macros::{Param, Tool, tool_fn};
pub use usage::{Prices, Usage};
pub use values::{MissingValue, Values};
pub use {schemars, serde, serde_json};

use self::driver::*;
use self::internal::{is_legal_tool_name, lock, resolve_tool_name, text};

/// For the writer of a driver or a store: the [`Gate`] that every tool call passes, the [`Step`]s
/// that a [`Run`] asks for, and the [`Entry`]s that rebuild it.
pub mod driver {
    pub use crate::approval::{Decided, Paused, Wait};
    pub use crate::event::Listener;
    pub use crate::gate::{Admitted, Gate, Invocation, Outcome};
    pub use crate::run::{CallKind, Entry, Places, Step};
}
