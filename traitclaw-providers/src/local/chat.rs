//! Tools and history in the forms that chat templates take.

use serde_json::{Value, json};
use traitclaw_core::{Content, Message, ToolCall};

use super::json;
use super::prompt::OfferedTool;

pub(super) fn describe(tool: &OfferedTool) -> Value {
    let mut schema = tool.schema.clone();
    if let Some(schema) = schema.as_object_mut() {
        schema.retain(|keyword, _| !matches!(keyword.as_str(), "$schema" | "title"));
    }
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": schema});
    json!({"type": "function", "function": function})
}

pub(super) fn tool_instructions(tools: &[Value]) -> String {
    format!(
        "You are a helpful assistant. Call the tools that serve the user's request. Once you \
         have their results, answer in plain words.\n\n\
         You have access to the following tools:\n<tools>{}</tools>\n\n\
         Write calls in this format:\n\
         <tool_call>[{{\"name\": \"func_name\", \"arguments\": {{\"argument\": \"value\"}}}}]</tool_call>",
        json::spaced(&tools)
    )
}

/// For a template that knows only users and the assistant: calls and results become their text.
pub(super) fn as_plain_chat(history: &[Message]) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut question = "".into();
    let are_results =
        |a: &Message, b: &Message| matches!((a, b), (Message::Tool(_), Message::Tool(_)));
    for group in history.chunk_by(are_results) {
        let (role, content) = match &group[0] {
            user @ Message::User(_) => {
                question = user.text();
                ("user", question.to_string())
            }
            assistant @ Message::Assistant(_) => {
                let calls: Vec<Value> = assistant.calls().map(call_json).collect();
                let mut text = assistant.text().into_owned();
                if !calls.is_empty() {
                    text += &format!("<tool_call>{}</tool_call>", json::spaced(&calls));
                }
                ("assistant", text)
            }
            Message::Tool(_) => {
                let lines: Vec<String> = group.iter().filter_map(result_line).collect();
                (
                    "user",
                    format!("{}\n\nUse this to answer in a sentence: {question}", lines.join("\n")),
                )
            }
        };
        messages.push(json!({"role": role, "content": content}));
    }
    messages
}

fn result_line(message: &Message) -> Option<String> {
    let Message::Tool(result) = message else { return None };
    let verb = if result.is_error() { "failed" } else { "returned" };
    Some(format!("The function {} {verb}: {}", result.name, result_text(&result.content)))
}

pub(super) fn as_tool_chat(message: &Message) -> Value {
    match message {
        Message::User(_) => json!({"role": "user", "content": message.text()}),
        Message::Tool(result) => {
            let prefix = if result.is_error() { "Error: " } else { "" };
            let content = format!("{prefix}{}", result_text(&result.content));
            json!({"role": "tool", "name": result.name, "content": content})
        }
        Message::Assistant(_) => {
            let mut turn = json!({"role": "assistant", "content": message.text()});
            let wrap = |call| json!({"type": "function", "function": call_json(call)});
            if message.calls().next().is_some() {
                turn["tool_calls"] = message.calls().map(wrap).collect();
            }
            turn
        }
    }
}

/// Llama 3's template refuses a turn with several calls, which another model may have made.
pub(super) fn one_call_a_turn(history: &[Message]) -> Vec<Message> {
    let mut split = Vec::new();
    let mut calls = Vec::new().into_iter();
    for message in history {
        match message {
            Message::Assistant(_) if message.calls().count() > 1 => {
                calls = message.calls().cloned().collect::<Vec<_>>().into_iter();
                continue;
            }
            Message::Tool(_) => {
                split.extend(calls.next().map(|c| Message::Assistant(vec![c.into()])))
            }
            _ => {}
        }
        split.push(message.clone());
    }
    split
}

fn result_text(content: &[Content]) -> String {
    let hidden = "[an image or document that you cannot see]";
    content.iter().map(|piece| piece.as_text().unwrap_or(hidden)).collect::<Vec<_>>().join("\n")
}

fn call_json(call: &ToolCall) -> Value {
    let arguments: Value =
        serde_json::from_str(call.replay_arguments()).unwrap_or_else(|_| json!({}));
    json!({"name": call.name, "arguments": arguments})
}
