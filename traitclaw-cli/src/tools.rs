//! `traitclaw tools`.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use traitclaw::internal::resolve_tool_name;
use traitclaw::schema::Dialect;
use traitclaw::{Agent, Content, Conversation, Permission, ToolCall, ToolDefinition, ToolSet};

use crate::args::{Options, OutputFormat, ToolsCommand};
use crate::error::{Error, Exit};
use crate::setup::Setup;
use crate::signal;
use crate::terminal::{self, Asker};

/// A rough figure for JSON, good to about a quarter.
const BYTES_PER_TOKEN: usize = 4;

pub(crate) async fn dispatch(command: ToolsCommand, options: Options) -> Result<Exit, Error> {
    let mut setup = Setup::new(options.setup)?;
    // One call has no conversation in which it could have read the file.
    setup.workspace = setup.workspace.allow_unread_writes(true);
    if let ToolsCommand::Call { name, .. } = &command {
        setup.config.keep_servers_for(std::slice::from_ref(name));
    }
    let (agent, as_text) = (setup.toolbox().await?.build()?, options.output == OutputFormat::Text);
    let tools = agent.tools().await;
    match command {
        ToolsCommand::List => list(&tools, as_text).map(|()| Exit::Finished),
        ToolsCommand::Call { name, json } => {
            call(&agent, &tools, &name, crate::run::or_standard_input(json)?, as_text).await
        }
        ToolsCommand::Check => check(&tools, as_text),
    }
}

pub(crate) fn list(tools: &ToolSet, as_text: bool) -> Result<(), Error> {
    #[derive(serde::Serialize)]
    struct Row<'a> {
        name: &'a str,
        description: &'a str,
        input_schema: &'a RawValue,
        permission: Permission,
    }
    if !as_text {
        let mut rows = Vec::new();
        for ToolDefinition { name, description, input_schema, policy, .. } in tools.definitions() {
            rows.push(Row {
                name,
                description,
                input_schema: serde_json::from_str(input_schema)?,
                permission: policy.permission,
            });
        }
        return terminal::print_json(&rows);
    }
    let width = tools.names().map(str::len).max().unwrap_or(0);
    for tool in tools.definitions() {
        let summary = terminal::one_line(tool.description.lines().next().unwrap_or_default(), 80);
        terminal::print(&format!(
            "{:width$}  {:15}  {summary}",
            tool.name,
            tool.policy.permission.to_string()
        ))?;
    }
    Ok(())
}

async fn call(
    agent: &Agent,
    tools: &ToolSet,
    name: &str,
    arguments: String,
    as_text: bool,
) -> Result<Exit, Error> {
    let name = resolve_tool_name(name, tools.names()).unwrap_or(name);
    let mut gate = agent.gate(Conversation::new());
    gate.cancellation = Some(signal::cancellation());
    gate.approver = Asker::find().map(|asker| Arc::new(asker) as _);
    let result = Arc::new(gate).call_now(tools, ToolCall::new("call", name, arguments)).await;
    let media: Vec<_> = result.content.iter().filter_map(Content::as_media).collect();
    if as_text {
        terminal::print(&result.text())?;
        media.iter().try_for_each(|media| terminal::print(&format!("[{media:?}]")))?;
    } else {
        terminal::print_json(
            &json!({"name": result.name, "result": result.text(), "media": media, "is_error": result.is_error()}),
        )?;
    }
    Ok(if result.is_error() { Exit::Failed } else { Exit::Finished })
}

#[derive(serde::Serialize)]
struct Finding {
    dialect: String,
    tokens: Option<usize>,
    strict: bool,
    notes: Vec<String>,
    error: Option<String>,
}

fn examine(tool: &ToolDefinition, dialect: Dialect) -> Finding {
    let finding = Finding {
        dialect: dialect.to_string(),
        tokens: None,
        strict: false,
        notes: Vec::new(),
        error: None,
    };
    match dialect.rewrite(tool) {
        Ok(schema) => {
            let tokens = (tool.name.len() + tool.description.len() + schema.text.len())
                .div_ceil(BYTES_PER_TOKEN);
            Finding {
                tokens: Some(tokens),
                strict: schema.strict,
                notes: schema.notes.iter().map(ToString::to_string).collect(),
                ..finding
            }
        }
        Err(error) => Finding { error: Some(error.to_string()), ..finding },
    }
}

fn check(tools: &ToolSet, as_text: bool) -> Result<Exit, Error> {
    let findings =
        |tool| Dialect::ALL.iter().map(|&dialect| examine(tool, dialect)).collect::<Vec<_>>();
    let report: Vec<_> = tools.definitions().map(|tool| (&tool.name, findings(tool))).collect();
    if as_text {
        for (name, findings) in &report {
            terminal::print(name)?;
            for Finding { dialect, tokens, notes, error, .. } in findings {
                let verdict = error
                    .clone()
                    .unwrap_or_else(|| format!("about {} tokens", tokens.unwrap_or_default()));
                terminal::print(&format!("  {dialect:18} {verdict}"))?;
                notes.iter().try_for_each(|note| terminal::print(&format!("    {note}")))?;
            }
        }
    } else {
        terminal::print_json(
            &report
                .iter()
                .map(|(name, findings)| json!({"name": name, "dialects": findings}))
                .collect::<Value>(),
        )?;
    }
    let any_refused =
        report.iter().flat_map(|(_, findings)| findings).any(|finding| finding.error.is_some());
    Ok(if any_refused { Exit::Failed } else { Exit::Finished })
}
