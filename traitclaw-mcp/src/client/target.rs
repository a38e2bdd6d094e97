//! Where a server is, and what an error may show of that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use traitclaw_core::internal::text::{hide_url_credentials, names_a_secret, plain};

use crate::OAuth;

/// Shorter values are flags such as `1` or `debug`, and hiding those garbles the text.
const SHORTEST_SECRET: usize = 8;

pub(super) enum Target {
    Program(Program),
    Address(Box<Address>),
}

// These two are public only in name: they are the parameter of the public builder.
#[derive(Default)]
pub struct Program {
    pub(super) command: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) cwd: Option<PathBuf>,
}

#[derive(Default)]
pub struct Address {
    pub(super) url: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) oauth: Option<OAuth>,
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
        plain(&hide_url_credentials(&hidden)).into()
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
