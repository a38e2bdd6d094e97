//! The file of a recording: JSON Lines, the model first and then each exchange.

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use traitclaw_core::internal::Secrets;
use traitclaw_core::{ModelError, ModelInfo, ModelRequest, Reply};

use crate::address::variable;
use crate::error::setup;
use crate::fingerprint::fingerprint;

pub(super) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) format: u32,
    pub(super) model: ModelInfo,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    pub(super) request: Asked,
    #[serde(flatten)]
    pub(super) outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Reply(Reply),
    Error(ModelError),
}

/// Fingerprints of a request. Its text is not kept, since prompts and results may hold secrets.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Asked {
    pub(super) messages: usize,
    history: String,
    instructions: String,
    tools: String,
    settings: String,
}

impl Asked {
    pub(super) fn of(request: &ModelRequest<'_>, secrets: &Secrets) -> Self {
        let print = |json: String| format!("{:016x}", fingerprint(&secrets.hide(&json)));
        let tools = request.tools.definitions().map(|t| (&t.name, &t.description, &t.input_schema));
        Self {
            messages: request.messages.len(),
            history: print(what_is_set(&request.messages)),
            instructions: print(to_json(&request.instructions)),
            tools: print(to_json(&tools.collect::<Vec<_>>())),
            settings: print(what_is_set(&(&request.settings, &request.tool_choice))),
        }
    }

    /// The names of what differs from `other`.
    pub(super) fn differences(&self, other: &Self) -> Vec<&'static str> {
        let compared = [
            ("messages", self.history != other.history),
            ("instructions", self.instructions != other.instructions),
            ("tools", self.tools != other.tools),
            ("settings", self.settings != other.settings),
        ];
        compared.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
    }
}

/// JSON that stays the same when a later release adds a field or moves one.
fn what_is_set(value: &impl Serialize) -> String {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(fields) => {
                fields.retain(|_, v| {
                    !(v.is_null() || *v == false || v.as_array().is_some_and(Vec::is_empty))
                });
                fields.values_mut().for_each(prune);
                fields.sort_keys();
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value).expect("plain data always serializes");
    prune(&mut value);
    value.to_string()
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data always serializes")
}

/// The providers' keys in this process's environment.
pub(super) fn keys() -> Secrets {
    let mut secrets = Secrets::default();
    crate::key_variables().filter_map(variable).for_each(|key| secrets.add(&key));
    secrets
}

pub(super) fn trouble(path: &Path, cause: impl Display) -> ModelError {
    setup(format!("the recording {}: {cause}", path.display()))
}
