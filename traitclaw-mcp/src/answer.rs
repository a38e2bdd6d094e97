use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::Value;

/// What a user made of a server's question.
#[derive(Debug, Clone, PartialEq)]
pub enum ElicitationAnswer {
    /// They agreed. For a form, this is an object with its fields.
    Accept(Value),
    /// They said no.
    Decline,
    /// They dismissed the question.
    Cancel,
}

impl ElicitationAnswer {
    pub(crate) fn from_wire(result: ElicitResult) -> Self {
        match result.action {
            ElicitationAction::Accept => Self::Accept(result.content.unwrap_or_default()),
            ElicitationAction::Decline => Self::Decline,
            _ => Self::Cancel,
        }
    }

    pub(crate) fn into_wire(self) -> ElicitResult {
        match self {
            Self::Accept(Value::Null) => ElicitResult::new(ElicitationAction::Accept),
            Self::Accept(fields) => {
                ElicitResult::new(ElicitationAction::Accept).with_content(fields)
            }
            Self::Decline => ElicitResult::new(ElicitationAction::Decline),
            Self::Cancel => ElicitResult::new(ElicitationAction::Cancel),
        }
    }
}
