//! The embedded model, with a progress bar for its download.

use std::sync::Arc;

use traitclaw::Model;

/// The embedded model, if that is what `spec` asks for.
#[cfg(feature = "local")]
pub(crate) fn embedded(spec: Option<&str>) -> Option<Arc<dyn Model>> {
    let spec = spec.unwrap_or("local");
    let (provider, name) = spec.split_once(':').unwrap_or((spec, ""));
    let model =
        || traitclaw::providers::local::LocalModel::new(name.trim()).on_progress(bar::reporter());
    provider.trim().eq_ignore_ascii_case("local").then(|| Arc::new(model()) as _)
}

#[cfg(not(feature = "local"))]
pub(crate) fn embedded(_spec: Option<&str>) -> Option<Arc<dyn Model>> {
    None
}

#[cfg(feature = "local")]
mod bar {
    use indicatif::{ProgressBar, ProgressStyle};
    use traitclaw::providers::local::Progress;

    use crate::terminal;

    const DOWNLOAD: &str = "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left";
    const LOAD: &str = "{msg} {wide_bar} {pos}/{len}";

    pub(super) fn reporter() -> impl Fn(Progress) + Send + Sync {
        let bar = ProgressBar::no_length();
        move |progress| {
            let (message, template, done, total) = match progress {
                Progress::Downloading { file, done, total } => {
                    (format!("Fetching {}", terminal::plain(&file)), DOWNLOAD, done, total)
                }
                Progress::Loading { done, total } => {
                    ("Loading the model".into(), LOAD, done, Some(total))
                }
                _ => return bar.finish_and_clear(),
            };
            if bar.message() != message {
                if bar.is_hidden() {
                    terminal::note(&message);
                }
                bar.set_style(
                    ProgressStyle::with_template(template)
                        .unwrap_or_else(|_| ProgressStyle::default_bar()),
                );
                bar.set_message(message);
                bar.reset();
            }
            bar.set_length(total.unwrap_or(done));
            bar.set_position(done);
        }
    }
}
