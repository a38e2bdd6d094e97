use crate::Permission;

/// What one call touches, beyond what its tool declares.
#[derive(Default)]
#[non_exhaustive]
pub struct Access {
    /// The mode that this call needs, in place of the tool's own.
    pub permission: Option<Permission>,
    /// Why this call needs approval whatever the mode.
    pub ask: Option<String>,
    /// What the patterns of rules are matched against: commands, paths or domains.
    pub subjects: Vec<Box<dyn Subject>>,
}

/// A thing that a call touches, which knows how to read the patterns of rules about it.
pub trait Subject: Send + Sync {
    /// Whether the `pattern` of a rule for `tool` covers this.
    fn is_covered_by(&self, tool: &str, pattern: &str) -> bool;

    /// The pattern that "always" allows.
    fn pattern(&self) -> String;
}
