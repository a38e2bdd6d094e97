use crate::Permission;

/// What one call touches, beyond what its tool declares.
#[derive(Default)]
#[non_exhaustive]
pub struct Access {
    /// The mode that this call needs, in place of the tool's own.
    pub permission: Option<Permission>,
    /// Why it needs that mode, for the person who is asked.
    pub because: Option<String>,
    /// Why this call needs approval whatever the mode.
    pub ask: Option<String>,
    /// What the patterns of rules are matched against: commands, paths or domains.
    pub subjects: Vec<Box<dyn Subject>>,
}

impl Access {
    /// A call that touches `subject`.
    pub fn to(subject: impl Subject + 'static) -> Self {
        Self { subjects: vec![Box::new(subject)], ..Self::default() }
    }

    /// The call needs `permission`, for this reason.
    pub fn needing(self, permission: Permission, because: impl Into<String>) -> Self {
        Self { permission: Some(permission), because: Some(because.into()), ..self }
    }
}

/// A thing that a call touches, which knows how to read the patterns of rules about it.
pub trait Subject: Send + Sync {
    /// Whether the `pattern` of a rule for `tool` covers this.
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool;

    /// The same for an allow rule. Where a match is in doubt, this says no and
    /// [`is_covered_by`](Self::is_covered_by) says yes.
    fn is_allowed_by(&self, tool: &str, pattern: &str) -> bool {
        self.is_covered_by(tool, pattern)
    }

    /// Whether only a rule with a pattern can allow this, and not one that names the whole tool.
    fn needs_naming(&self) -> bool {
        false
    }

    /// The pattern that "always" allows.
    fn pattern(&self) -> String;
}
