//! From a request to the text that the model reads.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};
use traitclaw_core::{
    Effort, Message, ModelError, ModelErrorKind, ModelRequest, Settings, ToolChoice,
};

use super::chat::{as_plain_chat, as_tool_chat, describe, one_call_a_turn, tool_instructions};
use super::dialect::Dialect;
use super::vocabulary::Vocabulary;
use super::{json, setup, unsupported};

/// A request that owns its data, so that it can go to another thread.
pub(super) struct Job {
    pub instructions: String,
    pub messages: Vec<Message>,
    /// Empty if no tool may be called.
    pub tools: Vec<OfferedTool>,
    pub tool_choice: ToolChoice,
    pub output_schema: Option<Value>,
    pub settings: Settings,
    pub window_limit: usize,
}

pub(super) struct OfferedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// Refuses what no embedded model can honour.
pub(super) fn check(request: &ModelRequest<'_>) -> Result<(), ModelError> {
    let settings = &request.settings;
    let has_tools = !request.tools.is_empty() && request.tool_choice != ToolChoice::None;
    let has_media = request.messages.iter().any(|message| match message {
        Message::User(content) => content.iter().any(|piece| piece.as_media().is_some()),
        _ => false,
    });
    if settings.web_fetch.is_some()
        || settings.web_search.is_some()
        || settings.tool_search.is_some()
    {
        Err(unsupported("the embedded model has no server-side tools"))
    } else if settings.output_schema.is_some() && has_tools {
        Err(unsupported("the embedded model takes an output schema or tools, not both"))
    } else if has_media {
        Err(unsupported("the embedded model reads only text, not images or documents"))
    } else if settings.temperature.is_some_and(|heat| !(0.0..f64::INFINITY).contains(&heat)) {
        Err(bad_request("the temperature must be 0 or more"))
    } else if settings.top_p.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
        Err(bad_request("top_p must be from 0 to 1"))
    } else {
        Ok(())
    }
}

impl Job {
    pub(super) fn new(request: &ModelRequest<'_>, window_limit: u32) -> Result<Self, ModelError> {
        check(request)?;
        match &request.tool_choice {
            ToolChoice::Required if request.tools.is_empty() => {
                return Err(bad_request("a tool call is required, but no tool is on offer"));
            }
            ToolChoice::Tool(name) if request.tools.get(name).is_none() => {
                return Err(bad_request(format!("the required tool `{name}` is not on offer")));
            }
            _ => {}
        }
        let parse = |name: &str, schema: &str| {
            serde_json::from_str(schema).map_err(|cause| {
                bad_request(format!("the schema of `{name}` is not JSON: {cause}"))
            })
        };
        let mut tools = Vec::new();
        for tool in request.tools.definitions().filter(|_| request.tool_choice != ToolChoice::None)
        {
            tools.push(OfferedTool {
                name: tool.name.to_string(),
                description: tool.description.to_string(),
                schema: parse(&tool.name, &tool.input_schema)?,
            });
        }
        let output = request.settings.output_schema.as_ref();
        Ok(Self {
            instructions: request.instructions.to_string(),
            messages: request.messages.to_vec(),
            tools,
            tool_choice: request.tool_choice.clone(),
            output_schema: output.map(|output| parse(&output.name, &output.schema)).transpose()?,
            settings: request.settings.as_ref().clone(),
            window_limit: window_limit as usize,
        })
    }

    pub(super) fn must_call(&self) -> bool {
        matches!(self.tool_choice, ToolChoice::Required | ToolChoice::Tool(_))
    }

    /// The name of the stand-in tool that a [`Dialect::Listed`] model calls to answer in words.
    ///
    /// Given tools, SmolLM2 either calls one or declines to answer at all, and judges badly which.
    /// It is much better at choosing among tools, so talking is offered as one.
    pub(super) fn talk_tool(&self) -> String {
        let mut name = String::from("chat");
        while self.tools.iter().any(|tool| tool.name == name) {
            name.push('_');
        }
        name
    }

    /// How a [`Dialect::Listed`] model is told of the tools.
    pub(super) fn tool_instructions(&self) -> String {
        let talk = OfferedTool {
            name: self.talk_tool(),
            description: "Talk with the user: greetings, general knowledge, advice and writing."
                .into(),
            schema: json!({"type": "object", "properties": {}}),
        };
        tool_instructions(&Vec::from_iter(self.tools.iter().chain([&talk]).map(describe)))
    }

    pub(super) fn follows_results(&self) -> bool {
        matches!(self.messages.last(), Some(Message::Tool(_)))
    }

    /// Whether the model made this very call in the turn whose results it is now reading.
    pub(super) fn just_made(&self, name: &str, arguments: &str) -> bool {
        let turn = self.messages.iter().rfind(|message| !matches!(message, Message::Tool(_)));
        turn.into_iter()
            .flat_map(Message::calls)
            .any(|c| c.name == name && c.arguments == arguments)
    }

    pub(super) fn wants_reasoning(&self) -> bool {
        self.settings.reasoning.is_some_and(|effort| effort != Effort::None)
    }
}

/// A model's chat template.
pub(super) struct Template {
    environment: Environment<'static>,
    pub dialect: Dialect,
    pub can_reason: bool,
}

impl Template {
    pub(super) fn new(source: String, begin: &str, end: &str) -> Result<Self, ModelError> {
        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.map_err(setup)?);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_global("bos_token", begin.to_owned());
        environment.add_global("eos_token", end.to_owned());
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        // Jinja's own filter escapes for HTML, which the models were not trained on.
        environment.add_filter("tojson", |value: minijinja::Value, options: Kwargs| match options
            .get::<Option<u8>>(
            "indent",
        ) {
            Ok(Some(width)) => json::indented(&value, width.into()),
            _ => json::spaced(&value),
        });
        let (dialect, can_reason) = (Dialect::of(&source), source.contains("</think>"));
        environment.add_template_owned("chat", source).map_err(broken)?;
        Ok(Self { environment, dialect, can_reason })
    }

    /// The prompt, in which only the template's own text can be special tokens.
    pub(super) fn render(
        &self,
        job: &Job,
        with_tools: bool,
        vocabulary: &Vocabulary,
    ) -> Result<String, ModelError> {
        if job.wants_reasoning() && !self.can_reason {
            return Err(unsupported("this model does not reason; leave `reasoning` unset"));
        }
        let tools: Vec<Value> = job.tools.iter().filter(|_| with_tools).map(describe).collect();
        let mut system = vec![job.instructions.clone()];
        if let Some(schema) = &job.output_schema {
            system
                .push(format!("Answer with JSON that fits this schema:\n{}", json::spaced(schema)));
        }
        let listed = self.dialect == Dialect::Listed;
        if listed && !tools.is_empty() {
            system.push(job.tool_instructions());
        }
        system.retain(|text| !text.is_empty());

        let mut messages = Vec::new();
        if !system.is_empty() {
            messages.push(json!({"role": "system", "content": system.join("\n\n")}));
        }
        messages.extend(match self.dialect {
            Dialect::Listed => as_plain_chat(&job.messages),
            Dialect::Tagged => job.messages.iter().map(as_tool_chat).collect(),
            Dialect::Bare => one_call_a_turn(&job.messages).iter().map(as_tool_chat).collect(),
        });
        let mut context = json!({
            "messages": messages,
            "add_generation_prompt": true,
            "enable_thinking": job.wants_reasoning(),
        });
        if !listed && !tools.is_empty() {
            context["tools"] = tools.into();
        }
        let template = self.environment.get_template("chat").map_err(broken)?;
        template.render(Serde(vocabulary.guard_json(&context))).map_err(|cause| {
            bad_request(format!("the model's chat template refused the conversation: {cause}"))
        })
    }
}

fn bad_request(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::BadRequest, message)
}

fn broken(cause: minijinja::Error) -> ModelError {
    setup(format!("cannot read the model's chat template: {cause}"))
}
