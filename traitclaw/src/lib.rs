//! LLM agents whose tools are Rust structs, with schemas made by the compiler.
//!
//! ```
//! use traitclaw::prelude::*;
//! use traitclaw::testing::ScriptedModel;
//!
//! /// Look up the time of high tide.
//! #[derive(Tool)]
//! struct Tides {
//!     /// The harbour's name
//!     harbour: String,
//! }
//!
//! #[async_trait]
//! impl ToolExecute for Tides {
//!     type Output = String;
//!     async fn execute(&self) -> Result<String, ToolError> {
//!         Ok(format!("06:12 in {}", self.harbour))
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // Or a real one: .model("anthropic:claude-haiku-4-5")
//! let model = ScriptedModel::new().calls("tides", json!({"harbour": "Oban"})).says("At 06:12.");
//! let agent = Agent::builder().model(model).tool(Tides).build()?;
//! let output = agent.run("When is high tide in Oban?").await?;
//! assert_eq!(output.tool_calls[0].result.as_deref(), Some("06:12 in Oban"));
//! # Ok(()) }
//! ```

// Lets the derives name this crate the same way inside and outside it.
extern crate self as traitclaw;

mod agent;
mod completion;
#[cfg(feature = "config")]
pub mod config;
pub mod driver;
mod error;
mod inbox;
#[cfg(feature = "tools")]
mod orchestration;
mod request;
pub mod session;
mod stream;
mod subagent;
pub mod testing;
mod tool_search;
mod toolbox;
mod typed;

pub use agent::{Agent, AgentBuilder, IntoModel};
pub use completion::Completion;
pub use error::{BuildError, Cause, RunError};
pub use inbox::Inbox;
#[cfg(feature = "tools")]
pub use orchestration::{OtherWorkspace, SubAgent};
pub use request::{Request, Resumable};
pub use stream::EventStream;
pub use subagent::AgentTool;
use traitclaw_core::internal::lock;
#[doc(hidden)]
pub use traitclaw_core::{__private, internal};
#[doc(inline)]
pub use traitclaw_core::{
    Access, Approver, ArgumentError, CallRecord, CancellationToken, Citation, Content,
    Conversation, Decision, DecisionError, Delta, Deltas, DerivedTool, DynamicRegistry, Effort,
    ErasedTool, Event, Failure, Finish, FnTool, GroupedRegistry, Hook, IntoToolOutput, Limits,
    Media, Memo, Message, MissingState, MissingValue, Model, ModelError, ModelErrorKind, ModelInfo,
    ModelRequest, Native, Need, Output, OutputSchema, Param, Part, PartKind, Pending, Permission,
    Permissions, PreparedCall, Prices, Progress, Prompt, ReadResult, Refusal, RegisteredTool,
    RegistryError, Reply, Rule, RuleError, Run, SchemaTool, SearchMethod, Settings, StaticRegistry,
    Stop, Subject, Tool, ToolAccess, ToolCall, ToolChoice, ToolContext, ToolDefinition, ToolError,
    ToolExecute, ToolOutput, ToolPolicy, ToolRegistry, ToolResult, ToolSearchTool, ToolSet,
    TypedOutput, Usage, UserLocation, Values, WebFetchTool, WebSearchTool, is_same_tool_name,
    schema, tool_fn,
};
pub use traitclaw_core::{async_trait, schemars, serde, serde_json};
#[cfg(feature = "mcp")]
pub use traitclaw_mcp as mcp;
#[cfg(feature = "providers")]
pub use traitclaw_providers as providers;
#[cfg(feature = "tools")]
pub use traitclaw_tools as tools;
pub use typed::{RequestRunAs, RunAs, TypedRequest};

/// What most programs need.
pub mod prelude {
    pub use traitclaw_core::serde_json::json;
    pub use traitclaw_core::{
        CancellationToken, Content, Decision, DynamicRegistry, ErasedTool, Event, GroupedRegistry,
        Message, Output, Param, Pending, Permission, Prompt, SchemaTool, StaticRegistry, Stop,
        Tool, ToolAccess, ToolContext, ToolError, ToolExecute, ToolOutput, ToolPolicy,
        ToolRegistry, ToolSearchTool, WebFetchTool, WebSearchTool, async_trait, tool_fn,
    };

    pub use crate::{Agent, RequestRunAs, RunAs, RunError};
}
