use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use traitclaw_core::{Param, Tool, ToolContext, ToolError, ToolExecute, async_trait};

use super::Orchestration;
use super::task::{Brief, Handle, Tasks};
use super::todo::TeamList;
use crate::call::{choose, given, required};

const KEY: &str = "traitclaw.teams";

/// Each team's members, with the ids of their tasks.
type Teams = BTreeMap<String, Vec<(String, String)>>;

/// Run named sub-agents in the background that share a todo list and can be sent messages. Each is
/// a task, so wait for one with TaskOutput. Your final answer stops them.
#[derive(Tool)]
#[tool(name = "Team", permission = "read-only")]
pub(super) struct Team {
    action: Action,
    /// The team's name
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// For create: the members
    #[serde(default)]
    #[schemars(length(max = 8))]
    members: Vec<NewMember>,
    /// For create: the items that the shared todo list starts with
    #[serde(default)]
    #[schemars(length(max = 100))]
    todos: Vec<String>,
    /// For message: the member. Default: all of them
    to: Option<String>,
    /// For message: the text
    message: Option<String>,
    #[tool(state)]
    choices: Arc<Orchestration>,
    #[tool(context)]
    cx: ToolContext,
}

#[derive(Param, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Start the members
    Create,
    /// Send a message. A member that has finished goes back to work on it
    Message,
    /// Show the members, their reports and the todo list
    Status,
    /// Stop the members and forget the team
    Delete,
}

#[derive(Param, Deserialize)]
struct NewMember {
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// Its whole task
    #[schemars(length(min = 1))]
    prompt: String,
    /// A type as for Task. Default: general
    subagent_type: Option<String>,
    /// A model as for Task
    model: Option<String>,
}

#[async_trait]
impl ToolExecute for Team {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let conversation = self.cx.conversation();
        let mut teams: Teams = conversation.load(KEY)?.unwrap_or_default();
        match self.action {
            Action::Create => self.create(teams),
            Action::Message => self.message(&self.find(&teams)?.1),
            Action::Status => {
                let (name, members) = self.find(&teams)?;
                members.iter().try_for_each(|(_, task)| task.revive(&self.cx))?;
                self.status(&name, &members)
            }
            Action::Delete => {
                let (name, members) = self.find(&teams)?;
                for (_, task) in &members {
                    task.halt().await;
                }
                teams.remove(&name);
                conversation.save(KEY, &teams)?;
                Ok(format!("The team is deleted.\n{}", self.status(&name, &members)?))
            }
        }
    }
}

impl Team {
    fn find(&self, teams: &Teams) -> Result<(String, Vec<(String, Handle)>), String> {
        let name = choose("team", &self.name, teams.keys().map(|name| &**name))?;
        let tasks = Tasks::of(self.cx.conversation());
        let members = teams[name].iter().map(|(name, id)| Ok((name.clone(), tasks.get(id)?)));
        Ok((name.into(), members.collect::<Result<_, String>>()?))
    }

    fn create(&self, mut teams: Teams) -> Result<String, ToolError> {
        let (conversation, team) = (self.cx.conversation(), self.name.trim());
        let (tasks, list) = (Tasks::of(conversation), TeamList::new(conversation, team));
        if self.find(&teams).is_ok() {
            return Err(format!("The team {team} exists. Message it, or delete it first.").into());
        } else if self.members.is_empty() {
            return Err("This action needs `members`.".into());
        } else if !tasks.is_supervised() {
            return Err("A team cannot run in the background here. Use Task instead.".into());
        }
        list.reset(&self.todos)?;
        let todos = list.show()?;

        // All are checked before any is added.
        let mut briefs: Vec<(String, Brief)> = Vec::new();
        for (number, member) in self.members.iter().enumerate() {
            let name = member.name.trim();
            if briefs.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(name)) {
                return Err(format!("Two members are called {name}. Rename one.").into());
            }
            let sub_agent = member.subagent_type.as_deref().unwrap_or("general");
            let mut brief = self.choices.brief(sub_agent, member.model.as_deref(), &self.cx)?;
            brief.description = format!("{name} of the team {team}");
            brief.prompt = format!("{}\n\nThe team's todo list:\n{todos}", member.prompt);
            brief.journal += &format!("-{number}");
            brief.member = Some((team.into(), name.into()));
            briefs.push((name.into(), brief));
        }
        let mut members = Vec::new();
        for (name, brief) in briefs {
            members.push((name, tasks.add(brief)?));
        }
        let ids = members.iter().map(|(name, task)| (name.clone(), task.id().into()));
        teams.insert(team.into(), ids.collect());
        conversation.save(KEY, &teams)?;
        members.iter().try_for_each(|(_, task)| task.start(&self.cx))?;
        self.status(team, &members)
    }

    fn message(&self, members: &[(String, Handle)]) -> Result<String, ToolError> {
        let text = required("message", &self.message)?;
        let names = members.iter().map(|(name, _)| &**name);
        let to = given(&self.to).map(|to| choose("member", to, names)).transpose()?;
        for (_, task) in members.iter().filter(|(name, _)| to.is_none_or(|to| to == name)) {
            task.send(text, &self.cx)?;
            task.start(&self.cx)?;
        }
        Ok(format!("Sent to {}.", to.unwrap_or("all members")))
    }

    fn status(&self, team: &str, members: &[(String, Handle)]) -> Result<String, ToolError> {
        let line = |(name, task): &(String, Handle)| {
            format!("{name} ({}): {task}\n{}", task.id(), task.output()).trim_end().to_owned()
        };
        let members: Vec<_> = members.iter().map(line).collect();
        let todos = TeamList::new(self.cx.conversation(), team).show()?;
        Ok(format!("{}\n\nThe team's todo list:\n{todos}", members.join("\n")))
    }
}
