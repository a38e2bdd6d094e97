//! What an error may show of a server: its command line and the end of its output, less secrets.

use std::sync::{Arc, Mutex};

use traitclaw_core::internal::text::{hide_url_credentials, names_a_secret, tail};

use super::builder::{Program, Target};
use crate::error::printable;
use crate::lock;

const SHOWN_BYTES: usize = 2000;
/// Shorter values are flags such as `1` or `debug`, and hiding those garbles the text.
const SHORTEST_SECRET: usize = 8;

/// The last bytes that a server printed. A clone is a handle.
#[derive(Clone, Default)]
pub(super) struct Output(Arc<Mutex<Vec<u8>>>);

impl Output {
    pub(super) fn record(&self, bytes: &[u8]) {
        let mut kept = lock(&self.0);
        kept.extend_from_slice(bytes);
        // More is kept than is shown, so that a secret is still whole when it is looked for.
        let excess = kept.len().saturating_sub(4 * SHOWN_BYTES);
        kept.drain(..excess);
    }

    pub(super) fn end(&self, target: &Target) -> String {
        let text = target.hide_secrets(&String::from_utf8_lossy(&lock(&self.0)));
        let lines = text.lines().filter(|line| !line.contains("\"jsonrpc\""));
        tail(lines.collect::<Vec<_>>().join("\n").trim(), SHOWN_BYTES).into()
    }
}

impl Target {
    /// The command line or URL.
    pub(super) fn describe(&self) -> String {
        self.hide_secrets(&match self {
            Self::Address(address) => address.url.clone(),
            Self::Program(Program { command, args, .. }) => {
                let words = std::iter::once(command).chain(args).map(|word| word.to_string_lossy());
                words.collect::<Vec<_>>().join(" ")
            }
        })
    }

    pub(super) fn hide_secrets(&self, text: &str) -> String {
        let mut secrets = self.secrets();
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let hidden = secrets.iter().fold(text.to_owned(), |text, value| text.replace(value, "***"));
        printable(&hide_url_credentials(&hidden))
    }

    fn secrets(&self) -> Vec<String> {
        let last_word = |value: &str| value.rsplit(' ').next().unwrap_or_default().to_owned();
        match self {
            Self::Address(address) => {
                address.headers.iter().map(|(_, value)| last_word(value)).collect()
            }
            Self::Program(Program { args, env, .. }) => {
                let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
                let after_flag = args.windows(2).filter_map(|pair| {
                    let is_flag = pair[0].starts_with('-') && !pair[0].contains('=');
                    (is_flag && names_a_secret(&pair[0])).then(|| last_word(&pair[1]))
                });
                let after_name = args.iter().filter_map(|arg| {
                    let (name, value) = arg.split_once(['=', ':'])?;
                    (!name.contains(' ') && names_a_secret(name)).then(|| last_word(value))
                });
                let values = env.values().map(|value| value.to_string_lossy().into_owned());
                values.chain(after_flag).chain(after_name).collect()
            }
        }
    }
}
