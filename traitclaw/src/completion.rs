use traitclaw_core::{Run, Values, async_trait};

/// Says whether the work is really done, each time the model thinks so.
///
/// A closure `|answer: String| async move { .. }` that gives `Result<(), String>` is one.
#[async_trait]
pub trait Completion: Send + Sync + 'static {
    /// `Ok` ends the run. `Err` goes to the model, which works on, within the run's limits.
    async fn check(
        &self, // Put `#[async_trait]` on your `impl`.
        run: &Run,
        values: &Values,
    ) -> Result<(), String>;
}

#[async_trait]
impl<F, Fut> Completion for F
where
    F: Fn(String) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<(), String>> + Send,
{
    async fn check(&self, run: &Run, _: &Values) -> Result<(), String> {
        self(run.content()).await
    }
}
