//! How a typed answer is asked for and found: as the text of a reply where the model can be held to
//! a schema, else as a call to an output tool.
//!
//! Whether there is an answer is read from the history alone, so a resumed run needs no more state.

use std::sync::{Arc, Mutex, OnceLock};

use traitclaw_core::driver::Step;
use traitclaw_core::internal::text::shorten;
use traitclaw_core::{
    Failure, FnTool, Message, ModelInfo, OutputSchema, RegisteredTool, RegistryError, Run,
    Settings, Stop, ToolDefinition, ToolPolicy, ToolRegistry, ToolResult, ToolSet,
};

use super::schema::{AnswerSchema, memo_key};
use crate::error::Halt;
use crate::{Cause, lock};

/// The output tool's name.
pub(crate) const TOOL: &str = "FinalAnswer";
const DESCRIPTION: &str = "Gives your final answer and ends the task. Call it once and alone, when all other work is done.";
const INSTRUCTIONS: &str = "Give your final answer by calling `FinalAnswer`, not as text.";

/// Most of the last refusal that goes into the run's error.
const MAX_REASON_BYTES: usize = 2_000;

/// What the driver and the check of the answer share.
pub(super) struct Reader {
    pub(super) schema: Arc<AnswerSchema>,
    is_native: OnceLock<bool>,
    /// The reason for each answer refused in this request.
    refusals: Mutex<Vec<String>>,
}

impl Reader {
    pub(super) fn new(schema: Arc<AnswerSchema>) -> Self {
        Self { schema, is_native: OnceLock::new(), refusals: Mutex::default() }
    }

    fn is_native(&self) -> bool {
        self.is_native.get() == Some(&true)
    }

    /// The last reply's answer, as JSON that fits the schema.
    pub(super) fn answer(&self, run: &Run) -> Result<String, String> {
        let reply = run.messages().iter().rfind(|message| matches!(message, Message::Assistant(_)));
        let mut calls = reply.into_iter().flat_map(Message::calls);
        let text = match (calls.next(), calls.next()) {
            (None, _)
                if !self.is_native()
                    && run.content().trim_start().starts_with(char::is_alphabetic) =>
            {
                return Err("It was given as text.".into());
            }
            (None, _) => run.content(),
            (Some(call), None) if call.arguments.trim().is_empty() => "{}".into(),
            (Some(call), None) => call.arguments.clone(),
            _ => return Err("It was given beside other calls, before their results.".into()),
        };
        let schema = self.schema.parsed().map_err(ToString::to_string)?;
        schema.accept(&text).map(Into::into).map_err(|error| error.to_string())
    }

    /// Counts a refusal, and gives what the model is told.
    pub(super) fn refuse(&self, reason: String) -> String {
        let cure = match self.is_native() {
            true => "Reply again with the JSON alone.".into(),
            false => format!("Call `{TOOL}` with your answer, and no other tool."),
        };
        let message = format!("your answer was not accepted. {cure}\n{reason}");
        lock(&self.refusals).push(reason);
        message
    }
}

/// The driver's side of a typed request.
pub(crate) struct Channel {
    reader: Arc<Reader>,
    max_retries: u32,
    /// The last turn that was looked at for a refused call.
    seen_turn: Option<u32>,
}

#[derive(Clone)]
struct WithOutputTool(ToolSet);

impl Channel {
    pub(super) fn new(reader: Arc<Reader>, max_retries: u32) -> Self {
        Self { reader, max_retries, seen_turn: None }
    }

    /// Chooses between the model's own mode and the output tool.
    pub(crate) fn open(
        &self,
        model: &ModelInfo,
        registry: &dyn ToolRegistry,
        settings: &mut Settings,
    ) -> Result<(), Cause> {
        let tools = registry.tools();
        let has_tools = !tools.is_empty()
            || registry.refresh().is_some()
            || settings.web_fetch.is_some()
            || settings.web_search.is_some();
        let can_be_native = (model.native_output_with_tools || (model.native_output && !has_tools))
            && (!model.strict_output_only || self.reader.schema.is_strict());
        let native = can_be_native.then(|| self.reader.schema.native()).flatten();
        settings.output_schema = native.map(|schema| OutputSchema::new("answer", schema));
        let is_native = *self.reader.is_native.get_or_init(|| settings.output_schema.is_some());
        if !is_native && tools.get(TOOL).is_some() {
            return Err(RegistryError::Duplicate(TOOL.into()).into());
        }
        Ok(())
    }

    /// What is added to the system prompt.
    pub(crate) fn instructions(&self) -> &'static str {
        if self.reader.is_native() { "" } else { INSTRUCTIONS }
    }

    /// `tools` with the output tool, if that is used.
    pub(crate) fn offer(&self, tools: ToolSet) -> ToolSet {
        if self.reader.is_native() {
            return tools;
        }
        // Kept with the set, so that runs for one type share one encoding of their tools.
        let key = memo_key(&self.reader.schema.text);
        let with_output_tool = || {
            let mut definition =
                ToolDefinition::new(TOOL, DESCRIPTION, self.reader.schema.text.clone());
            (definition.policy, definition.null_is_absent) = (ToolPolicy::new().read_only(), true);
            let tool = FnTool::from_definition(definition, |_, _| async { Ok("Received.") });
            let own = ToolSet::from_iter([RegisteredTool::new(tool)]);
            WithOutputTool(ToolSet::merge(&[tools.clone(), own]))
        };
        tools.memo().get_or_insert_with(key, with_output_tool).0
    }

    /// Ends the run at a call to the output tool, or when the retries are used up.
    pub(crate) fn steer(&mut self, run: &Run, step: Step) -> Result<Step, Halt> {
        // What was refused before a resume does not count again.
        let seen_turn = *self.seen_turn.get_or_insert(run.turns());
        if run.stopped().is_some() || matches!(step, Step::RunCalls(_)) {
            return Ok(step);
        }
        self.seen_turn = Some(run.turns());
        let is_new_turn = seen_turn != run.turns();
        let mut refusals = lock(&self.reader.refusals);
        match output_result(run).filter(|_| !self.reader.is_native()) {
            Some(result) if !result.is_error() => return Ok(Step::Stop(Stop::Finished)),
            Some(result) if result.failure == Some(Failure::BadArguments) && is_new_turn => {
                let text = result.text();
                // Its first line only tells the model to call again.
                refusals.push(text.split_once('\n').map_or(&*text, |(_, faults)| faults).into());
            }
            _ => {}
        }
        match refusals.last() {
            Some(reason)
                if step == Step::AskModel && refusals.len() > self.max_retries as usize =>
            {
                Err(Halt::because(Cause::InvalidAnswer(shorten(reason, MAX_REASON_BYTES).into())))
            }
            _ => Ok(step),
        }
    }
}

/// The output tool's result, if the history ends with the turn that called it.
fn output_result(run: &Run) -> Option<&ToolResult> {
    let mut results = run.messages().iter().rev().map_while(|message| match message {
        Message::Tool(result) => Some(result),
        _ => None,
    });
    results.find(|result| result.name == TOOL)
}
