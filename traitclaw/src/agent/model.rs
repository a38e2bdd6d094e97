//! How an agent comes by its model.

use std::sync::Arc;

use traitclaw_core::Model;

use crate::{AgentBuilder, BuildError};

/// A `"provider:name"` string, or any [`Model`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model",
    note = "pass a \"provider:name\" string, or a value that implements `Model`"
)]
pub trait IntoModel<Kind> {
    #[doc(hidden)]
    fn into_choice(self) -> ModelChoice;
}

// Public only as the return type of a hidden method; no path leads to it.
#[allow(unreachable_pub, missing_docs)]
#[derive(Clone)]
pub enum ModelChoice {
    Named(String),
    Given(Arc<dyn Model>),
}

#[diagnostic::do_not_recommend]
impl<S: AsRef<str>> IntoModel<&'static str> for S {
    fn into_choice(self) -> ModelChoice {
        ModelChoice::Named(self.as_ref().into())
    }
}

#[diagnostic::do_not_recommend]
impl<M: Model> IntoModel<()> for M {
    fn into_choice(self) -> ModelChoice {
        ModelChoice::Given(Arc::new(self))
    }
}

impl AgentBuilder {
    /// Sets the model. Without one: `TRAITCLAW_MODEL`, else the embedded model if it is compiled in.
    pub fn model<Kind>(mut self, model: impl IntoModel<Kind>) -> Self {
        self.model = Some(model.into_choice());
        self
    }

    /// Sets how a model that is given by name is reached: its address, key, retries and headers.
    #[cfg(feature = "providers")]
    pub fn connection(mut self, options: traitclaw_providers::ConnectOptions) -> Self {
        self.connection = options;
        self
    }

    /// Sets the address of a model that is given by name.
    #[cfg(feature = "providers")]
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.connection = self.connection.base_url(url);
        self
    }

    pub(super) fn resolve_model(&mut self) -> Result<Arc<dyn Model>, BuildError> {
        let from_environment =
            || std::env::var("TRAITCLAW_MODEL").ok().filter(|name| !name.trim().is_empty());
        let embedded = || cfg!(feature = "local").then(|| "local".to_owned());
        match self.model.take() {
            Some(ModelChoice::Given(model)) => Ok(model),
            Some(ModelChoice::Named(name)) => self.connect(&name),
            None => self.connect(&from_environment().or_else(embedded).ok_or(BuildError::NoModel)?),
        }
    }

    #[cfg(feature = "providers")]
    fn connect(&self, name: &str) -> Result<Arc<dyn Model>, BuildError> {
        Ok(traitclaw_providers::connect(name, self.connection.clone())?)
    }

    #[cfg(not(feature = "providers"))]
    fn connect(&self, _name: &str) -> Result<Arc<dyn Model>, BuildError> {
        Err(BuildError::MissingFeature { what: "a model given by name", feature: "providers" })
    }
}
