//! Runs whose answer is a Rust value.

mod channel;
mod schema;

use std::fmt::Display;
use std::sync::{Arc, Mutex};

pub(crate) use channel::{Channel, TOOL};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use traitclaw_core::internal::panic::caught;
use traitclaw_core::{ArgumentError, Memo, Output, Prompt, Run, TypedOutput, Values, async_trait};

use self::channel::Reader;
use self::schema::AnswerSchema;
use crate::{Agent, Cause, Completion, Request, RunError, lock};

const DEFAULT_MAX_RETRIES: u32 = 3;

/// Gives [`Agent`] its `run_as`. It is in the prelude, and the compiler infers `Source`.
pub trait RunAs<Source> {
    /// Runs a prompt whose answer is a `T`.
    ///
    /// ```
    /// use traitclaw::{prelude::*, testing::ScriptedModel};
    ///
    /// #[derive(Param, serde::Deserialize)]
    /// struct Quote {
    ///     cents: u32,
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let model = ScriptedModel::new().calls("FinalAnswer", json!({"cents": 250}));
    /// let agent = Agent::builder().model(model).build()?;
    /// assert_eq!(agent.run_as::<Quote>("Price a coffee").await?.cents, 250);
    /// # Ok(()) }
    /// ```
    fn run_as<T: TypedOutput<Source>>(&self, prompt: impl Into<Prompt>) -> TypedRequest<T>;
}

impl<Source> RunAs<Source> for Agent {
    fn run_as<T: TypedOutput<Source>>(&self, prompt: impl Into<Prompt>) -> TypedRequest<T> {
        RequestRunAs::<Source>::run_as(self.request(prompt))
    }
}

/// Gives [`Request`] its `run_as`. It is in the prelude, and the compiler infers `Source`.
pub trait RequestRunAs<Source> {
    /// Runs or resumes, for an answer that is a `T`.
    fn run_as<T: TypedOutput<Source>>(self) -> TypedRequest<T>;
}

impl<Source> RequestRunAs<Source> for Request {
    fn run_as<T: TypedOutput<Source>>(self) -> TypedRequest<T> {
        TypedRequest {
            schema: AnswerSchema::of::<T>(T::schema(), &self.agent.0.answers),
            request: self,
            decode: T::decode_keeping,
            validators: Vec::new(),
            max_retries: DEFAULT_MAX_RETRIES,
        }
    }
}

/// A request whose answer is a `T`. Await it, or call [`run`](Self::run) or
/// [`run_with_output`](Self::run_with_output).
#[must_use = "a request does nothing until it is run"]
pub struct TypedRequest<T> {
    request: Request,
    schema: Arc<AnswerSchema>,
    decode: fn(&str, &Memo) -> Result<T, ArgumentError>,
    validators: Vec<Box<Validator<T>>>,
    max_retries: u32,
}

type Validator<T> = dyn Fn(T) -> BoxFuture<'static, Result<T, String>> + Send + Sync;

impl<T: Send + 'static> TypedRequest<T> {
    /// Sends an answer that `check` refuses back to the model, with the reason.
    pub fn validate<E: Display + Send + 'static>(
        self,
        check: impl Fn(&T) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        self.validate_async(move |answer| std::future::ready(check(&answer).map(|()| answer)))
    }

    /// Like [`validate`](Self::validate), for a check that waits or that changes the answer.
    pub fn validate_async<E: Display, Checking>(
        mut self,
        check: impl Fn(T) -> Checking + Send + Sync + 'static,
    ) -> Self
    where
        Checking: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.validators.push(Box::new(move |answer| {
            check(answer).map(|checked| checked.map_err(|reason| reason.to_string())).boxed()
        }));
        self
    }

    /// Sets how often the model may correct a refused answer. Default: 3.
    pub fn max_retries(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// Runs until there is a valid answer. Any other end carries the run.
    pub async fn run(self) -> Result<T, RunError> {
        Ok(self.run_with_output().await?.0)
    }

    /// Like [`run`](Self::run), and also gives the calls, the usage and the conversation.
    pub async fn run_with_output(self) -> Result<(T, Output), RunError> {
        let Self { mut request, schema, decode, validators, max_retries } = self;
        let reader = Arc::new(Reader::new(schema));
        let judge = Arc::new(Judge { reader, decode, validators, accepted: Mutex::new(None) });
        request.completions.insert(0, judge.clone());
        request.typed = Some(Box::new(Channel::new(judge.reader.clone(), max_retries)));
        let mut output = request.run().await?;
        let accepted = lock(&judge.accepted).take();
        // A run that had finished before it was resumed is not checked by the driver.
        let (answer, text) = match accepted {
            Some(accepted) => accepted,
            None => match caught(judge.read(&output.run)).await {
                Ok(Ok(accepted)) => accepted,
                Ok(Err(reason)) => {
                    return Err(RunError::because(Cause::InvalidAnswer(reason), output.run));
                }
                Err(panic) => return Err(RunError::because(Cause::Panicked(panic), output.run)),
            },
        };
        output.content = text;
        Ok((answer, output))
    }
}

impl<T: Send + 'static> IntoFuture for TypedRequest<T> {
    type Output = Result<T, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

/// Decodes and validates each answer, and keeps the last good one with its JSON.
struct Judge<T> {
    reader: Arc<Reader>,
    decode: fn(&str, &Memo) -> Result<T, ArgumentError>,
    validators: Vec<Box<Validator<T>>>,
    accepted: Mutex<Option<(T, String)>>,
}

impl<T: Send> Judge<T> {
    async fn read(&self, run: &Run) -> Result<(T, String), String> {
        let text = self.reader.answer(run)?;
        let mut answer =
            (self.decode)(&text, &self.reader.schema.memo).map_err(|error| error.to_string())?;
        for validator in &self.validators {
            answer = validator(answer).await?;
        }
        Ok((answer, text))
    }
}

#[async_trait]
impl<T: Send + 'static> Completion for Judge<T> {
    async fn check(&self, run: &Run, _: &Values) -> Result<(), String> {
        let accepted = self.read(run).await.map_err(|reason| self.reader.refuse(reason))?;
        *lock(&self.accepted) = Some(accepted);
        Ok(())
    }
}
