use std::borrow::Cow;
use std::time::Duration;

use crate::Permission;

/// What the model and the loop know of a tool.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// 1 to 64 letters, digits, `_` or `-`.
    pub name: Cow<'static, str>,
    /// What the tool does, for the model.
    pub description: Cow<'static, str>,
    /// The JSON Schema of its arguments, as JSON text.
    pub input_schema: Cow<'static, str>,
    /// The JSON Schema of its result, as JSON text, where known.
    pub output_schema: Option<Cow<'static, str>>,
    /// Whether null for an optional field means the same as leaving it out, as with `Option`.
    ///
    /// Strict mode cannot leave a field out. So without this, a tool with a field that is both
    /// optional and nullable is not strict: there null might mean "clear it".
    pub null_is_absent: bool,
    /// How it may be run.
    pub policy: ToolPolicy,
}

impl ToolDefinition {
    /// A definition with the default [`ToolPolicy`].
    pub fn new(
        name: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
        input_schema: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema: input_schema.into(),
            output_schema: None,
            null_is_absent: false,
            policy: ToolPolicy::new(),
        }
    }
}

/// How a tool may be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolPolicy {
    /// The mode that it needs in order to run without approval.
    pub permission: Permission,
    /// Whether every call needs approval, whatever the mode.
    pub approval: bool,
    /// How long a call may take; else [`Limits::tool_timeout`](crate::Limits::tool_timeout).
    pub timeout: Option<Duration>,
    /// Whether it changes nothing, so that it may start early and be run again.
    pub read_only: bool,
    /// Whether it may run beside its neighbours in a turn.
    pub concurrent: bool,
    /// Whether running a call twice has the effect of running it once.
    pub idempotent: bool,
    /// Whether it journals its own work in the run's session, as a sub-agent does, and so can go
    /// on after a crash.
    pub journals_itself: bool,
}

impl ToolPolicy {
    /// For a tool that declares nothing: it needs `WorkspaceWrite` and runs alone.
    pub const fn new() -> Self {
        Self {
            permission: Permission::WorkspaceWrite,
            approval: false,
            timeout: None,
            read_only: false,
            concurrent: false,
            idempotent: false,
            journals_itself: false,
        }
    }

    /// The tool changes nothing: it needs `ReadOnly`, and is concurrent and idempotent.
    pub const fn read_only(self) -> Self {
        Self {
            permission: Permission::ReadOnly,
            read_only: true,
            concurrent: true,
            idempotent: true,
            ..self
        }
    }

    /// Sets the mode that the tool needs.
    pub const fn permission(self, permission: Permission) -> Self {
        Self { permission, ..self }
    }

    /// Every call needs approval.
    pub const fn approval(self) -> Self {
        Self { approval: true, ..self }
    }

    /// Sets how long a call may take.
    pub const fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// The tool may run beside its neighbours in a turn.
    pub const fn concurrent(self) -> Self {
        Self { concurrent: true, ..self }
    }

    /// A call that was in flight at a crash may be run again.
    pub const fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }
}

impl Default for ToolPolicy {
    fn default() -> Self {
        Self::new()
    }
}
