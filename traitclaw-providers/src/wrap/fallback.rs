use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use traitclaw_core::{
    Delta, Deltas, Model, ModelError, ModelErrorKind, ModelInfo, ModelRequest, Reply,
};

/// Asks the next model when one fails. Every request starts again with the first.
///
/// It can do only what all its models can. Each change of model is announced with
/// [`Delta::Restart`], and if all fail, the error gives each cause.
#[derive(Clone)]
pub struct Fallback {
    models: Vec<Arc<dyn Model>>,
    info: ModelInfo,
    moves_on: fn(&ModelError) -> bool,
}

impl Fallback {
    /// Asks `second` when `first` fails, unless it found the request malformed or refused it.
    pub fn new(first: impl Model, second: impl Model) -> Self {
        let info = first.info().clone();
        Self { models: vec![Arc::new(first)], info, moves_on: is_the_providers_trouble }.or(second)
    }

    /// Adds a model to ask when all those before it have failed.
    pub fn or(mut self, model: impl Model) -> Self {
        let (all, next) = (&mut self.info, model.info());
        all.context_window = all.context_window.into_iter().chain(next.context_window).min();
        all.native_output &= next.native_output;
        all.native_output_with_tools &= next.native_output_with_tools;
        all.strict_output_only |= next.strict_output_only;
        all.native_tool_search &= next.native_tool_search;
        self.models.push(Arc::new(model));
        self
    }

    /// Sets which errors lead to the next model.
    pub fn when(self, moves_on: fn(&ModelError) -> bool) -> Self {
        Self { moves_on, ..self }
    }
}

fn is_the_providers_trouble(error: &ModelError) -> bool {
    match error.kind {
        ModelErrorKind::Refusal => false,
        // A model that has been retired.
        ModelErrorKind::BadRequest => error.status == Some(404),
        _ => true,
    }
}

#[async_trait]
impl Model for Fallback {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn check(&self, request: &ModelRequest<'_>) -> Result<(), ModelError> {
        self.models.iter().try_for_each(|model| model.check(request))
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        let mut causes = Vec::new();
        loop {
            let model = &self.models[causes.len()];
            let mut error = match model.reply(request, deltas).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            if causes.len() + 1 < self.models.len() && (self.moves_on)(&error) {
                causes.push(format!("{}: {error}", model.info()));
                deltas(Delta::Restart(&error));
                continue;
            }
            if !causes.is_empty() {
                // The error itself shows the last one's kind and status.
                causes.push(format!("{}: {}", model.info(), error.message));
                error.message = format!("{} models failed. {}", causes.len(), causes.join("; "));
            }
            return Err(error);
        }
    }
}

impl fmt::Debug for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.models.iter().map(|model| model.info().to_string())).finish()
    }
}
