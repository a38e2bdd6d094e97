//! A server's prompts: messages made from a template, for a user to choose.

use rmcp::model::{
    GetPromptRequest, GetPromptRequestParams, ListPromptsRequest, Role, ServerResult,
};
use traitclaw_core::{Content, Message};

use super::content;
use super::listing::List;
use crate::{McpError, McpServer};

/// A prompt that a server offers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PromptInfo {
    /// What to pass to [`McpServer::prompt`].
    pub name: String,
    /// What it is for.
    pub description: Option<String>,
    /// What fills it in.
    pub arguments: Vec<PromptArgument>,
}

/// One argument of a prompt.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PromptArgument {
    /// Its name.
    pub name: String,
    /// What it means.
    pub description: Option<String>,
    /// Whether it must be given.
    pub required: bool,
}

const PROMPTS: List<PromptInfo> = List {
    ask: |page| ListPromptsRequest::with_param(page).into(),
    read: |result| {
        let ServerResult::ListPromptsResult(page) = result else { return None };
        let prompts = page.prompts.into_iter().map(|prompt| {
            let arguments = prompt.arguments.into_iter().flatten().map(|argument| PromptArgument {
                name: argument.name,
                description: argument.description,
                required: argument.required.unwrap_or_default(),
            });
            let arguments = arguments.collect();
            PromptInfo { name: prompt.name, description: prompt.description, arguments }
        });
        Some((prompts.collect(), page.next_cursor))
    },
};

impl McpServer {
    /// Its prompts.
    pub async fn prompts(&self) -> Result<Vec<PromptInfo>, McpError> {
        match self.0.link().await?.capabilities().prompts {
            Some(_) => self.0.list(&PROMPTS).await,
            None => Ok(Vec::new()),
        }
    }

    /// The messages of a prompt, filled in with `arguments`.
    pub async fn prompt(
        &self,
        name: &str,
        arguments: &[(&str, &str)],
    ) -> Result<Vec<Message>, McpError> {
        let arguments =
            arguments.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let params = GetPromptRequestParams::new(name).with_arguments(arguments);
        let ServerResult::GetPromptResult(prompt) =
            self.0.query(GetPromptRequest::new(params).into()).await?
        else {
            return Err(self.0.unexpected());
        };
        let mut messages = Vec::new();
        for message in prompt.messages {
            let piece = content::from_block(message.content);
            match (message.role, messages.last_mut()) {
                (Role::Assistant, _) => {
                    messages.push(Message::assistant(Content::join_text(&[piece])))
                }
                (_, Some(Message::User(pieces))) => pieces.push(piece),
                _ => messages.push(Message::User(vec![piece])),
            }
        }
        Ok(messages)
    }
}
