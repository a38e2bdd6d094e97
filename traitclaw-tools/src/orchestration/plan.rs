use serde::{Deserialize, Serialize};
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{
    Access, Conversation, Param, Tool, ToolContext, ToolError, ToolExecute, async_trait,
};

use crate::blocking::blocking;
use crate::call::required;
use crate::shell::Writers;

const KEY: &str = "traitclaw.plan";
const WHILE_PLANNING: &str = "nothing may be changed while planning. Finish the plan and have it approved with Plan's `complete`";

/// Plan before you change anything. From `start` on you can only read and search, until the user
/// approves the plan.
#[derive(Tool)]
#[tool(name = "Plan", permission = "read-only")]
pub(super) struct Plan {
    action: Action,
    /// The whole plan, in Markdown. It replaces the draft
    #[schemars(length(max = 30000))]
    plan: Option<String>,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Param, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Begin planning
    Start,
    /// Save a draft
    Update,
    /// Ask the user to approve the plan
    Complete,
    /// Ask the user to go on with no plan
    Cancel,
    /// Show the plan and how it stands
    Status,
}

#[derive(Serialize, Deserialize, Default)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    None,
    Draft(String),
    Approved(String),
}

impl State {
    fn describe(&self) -> String {
        match self {
            Self::None => "There is no plan.".into(),
            Self::Draft(draft) => {
                format!("You are planning, and can only read. The draft:\n{draft}")
            }
            Self::Approved(plan) => format!("The user has approved this plan:\n{plan}"),
        }
    }
}

impl Plan {
    fn state(&self) -> serde_json::Result<State> {
        Ok(self.cx.conversation().load(KEY)?.unwrap_or_default())
    }

    /// The state that this call leads to, and what the model is told.
    fn next(&self) -> Result<(State, &'static str), ToolError> {
        let given = required("plan", &self.plan).map(str::to_owned);
        Ok(match (self.action, self.state()?) {
            (Action::Status, state) => (state, ""),
            (Action::Start, state) => {
                let draft = if let State::Draft(draft) = state { draft } else { String::new() };
                let next = "Planning. You can only read until the user approves the plan.";
                (State::Draft(given.unwrap_or(draft)), next)
            }
            (Action::Update, State::Draft(_)) => (State::Draft(given?), "The draft is saved."),
            (Action::Complete, State::Draft(draft)) => {
                let plan = if draft.is_empty() { given? } else { given.unwrap_or(draft) };
                (State::Approved(plan), "The user approved the plan. Carry it out.")
            }
            (Action::Cancel, State::Draft(_) | State::Approved(_)) => {
                (State::None, "The plan is dropped.")
            }
            _ => return Err("You are not planning. Begin with `start`.".into()),
        })
    }
}

#[async_trait]
impl ToolExecute for Plan {
    type Output = String;

    fn access(&self) -> Access {
        let mut access = Access::default();
        // Cancelling asks too, or it would be a way to write with no approval.
        access.ask = match (self.state(), self.next()) {
            (Ok(State::Draft(_)), Ok((State::Approved(_), _))) => {
                Some("changes can start once you approve this plan".into())
            }
            (Ok(State::Draft(_)), Ok((State::None, _))) => {
                Some("the agent wants to make changes with no approved plan".into())
            }
            _ => None,
        };
        access
    }

    fn preview(&self) -> Option<String> {
        if let Ok((State::Approved(plan), _)) = self.next() { Some(plan) } else { None }
    }

    async fn execute(&self) -> Result<String, ToolError> {
        let (state, message) = self.next()?;
        let text = state.describe();
        if self.action == Action::Status {
            return Ok(text);
        }
        let conversation = self.cx.conversation();
        let note = shorten(&text, self.cx.gate().limits.max_result_bytes / 2);
        conversation.pin("plan", if matches!(state, State::None) { "" } else { &note })?;
        conversation.save(KEY, &state)?;
        let reason = matches!(state, State::Draft(_)).then_some(WHILE_PLANNING);
        conversation.save(Conversation::READ_ONLY, &reason)?;
        if reason.is_none() {
            return Ok(message.into());
        }
        let note = "Stopped, since nothing may be changed while planning.";
        Ok(match blocking(&self.cx, |cx| Ok(Writers::stop(cx.conversation(), note))).await? {
            0 => message.into(),
            count => format!("{message} Commands and interpreters that were stopped: {count}."),
        })
    }
}
