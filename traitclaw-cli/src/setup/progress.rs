//! A progress bar for the embedded model's download.

use indicatif::{ProgressBar, ProgressStyle};
use traitclaw::providers::ConnectOptions;
use traitclaw::providers::local::Progress;

use crate::terminal;

const DOWNLOAD: &str = "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left";
const LOAD: &str = "{msg} {wide_bar} {pos}/{len}";

pub(super) fn with_bar() -> ConnectOptions {
    ConnectOptions::new().on_progress(reporter())
}

fn reporter() -> impl Fn(Progress) + Send + Sync {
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
