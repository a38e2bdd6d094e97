use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use traitclaw_core::internal::lock;
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{Conversation, Param, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use crate::call::lines_or;

const KEY: &str = "traitclaw.todos";
const MAX_TODOS: usize = 100;

/// Keep a todo list for work of several steps. The user sees it. Send the whole list each time,
/// with one item in progress, and mark each completed as soon as it is.
#[derive(Tool)]
#[tool(name = "TodoWrite", permission = "read-only", idempotent)]
pub(super) struct TodoWrite {
    /// The whole list
    #[schemars(length(max = 100))]
    todos: Vec<Todo>,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Param, Deserialize)]
struct Todo {
    /// What is to be done, as in "Run the tests"
    #[schemars(length(min = 1, max = 500))]
    content: String,
    status: Status,
    /// What is shown while it is in progress, as in "Running the tests"
    #[serde(rename = "activeForm")]
    #[schemars(length(max = 500))]
    active_form: String,
}

#[derive(Param, Serialize, Deserialize, Clone, Copy, PartialEq, PartialOrd)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InProgress,
    Completed,
}

#[derive(Serialize, Deserialize)]
struct Item {
    content: String,
    status: Status,
    /// What is said after it: what is being done, or which member has it.
    remark: Option<String>,
}

#[async_trait]
impl ToolExecute for TodoWrite {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let items = self.todos.iter().map(|todo| Item {
            content: todo.content.trim().into(),
            status: todo.status,
            remark: (todo.status == Status::InProgress).then(|| todo.active_form.clone()),
        });
        let conversation = self.cx.conversation();
        let list = match self.cx.value::<Member>() {
            Ok(Member { list, name }) => list.merge(items, name)?,
            Err(_) => {
                let items: Vec<_> = items.collect();
                conversation.save(KEY, &items)?;
                items
            }
        };
        let text = format!("The todo list:\n{}", show(&list));
        let note = shorten(&text, self.cx.gate().limits.max_result_bytes / 2);
        conversation.pin("todos", if list.is_empty() { "" } else { &note })?;
        Ok(text)
    }
}

fn show(list: &[Item]) -> String {
    let line = |Item { content, status, remark }: &Item| {
        let status = match status {
            Status::Pending => "pending",
            Status::InProgress => "in_progress",
            Status::Completed => "completed",
        };
        let remark = remark.as_ref().map(|remark| format!(" ({remark})")).unwrap_or_default();
        format!("- [{status}] {content}{remark}")
    };
    lines_or(list.iter().map(line), "(empty)")
}

/// Among the values of a team's member: whose list it writes, and as whom.
pub(super) struct Member {
    pub(super) list: TeamList,
    pub(super) name: String,
}

/// A team's todo list, kept in the conversation of its lead.
pub(super) struct TeamList {
    conversation: Conversation,
    key: String,
}

#[derive(Default)]
struct Merging(Mutex<()>);

impl TeamList {
    pub(super) fn new(conversation: &Conversation, team: &str) -> Self {
        Self { conversation: conversation.clone(), key: format!("{KEY}.{team}") }
    }

    pub(super) fn reset(&self, todos: &[String]) -> serde_json::Result<()> {
        let item = |todo: &String| Item {
            content: todo.trim().into(),
            status: Status::Pending,
            remark: None,
        };
        self.conversation.save(&self.key, &todos.iter().map(item).collect::<Vec<_>>())
    }

    pub(super) fn show(&self) -> serde_json::Result<String> {
        Ok(show(&self.load()?))
    }

    fn load(&self) -> serde_json::Result<Vec<Item>> {
        Ok(self.conversation.load(&self.key)?.unwrap_or_default())
    }

    /// A member's view may be out of date, so it can add items and move them on, but not undo
    /// another's work. The first to take an item has it.
    fn merge(&self, items: impl Iterator<Item = Item>, by: &str) -> Result<Vec<Item>, ToolError> {
        let merging = self.conversation.live::<Merging>();
        let _held = lock(&merging.0);
        let mut list = self.load()?;
        for mut item in items {
            item.remark = (item.status > Status::Pending).then(|| by.into());
            match list.iter_mut().find(|known| known.content == item.content) {
                Some(known) if known.status < item.status => *known = item,
                Some(_) => {}
                None => list.push(item),
            }
        }
        if list.len() > MAX_TODOS {
            return Err(format!("The team's list may have at most {MAX_TODOS} items.").into());
        }
        self.conversation.save(&self.key, &list)?;
        Ok(list)
    }
}
