//! Where a server is, and what an error may show of that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use traitclaw_core::internal::Secrets;
use traitclaw_core::internal::text::plain;

use crate::OAuth;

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
        plain(&self.secrets().hide_in_message(text)).into()
    }

    fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        match self {
            Self::Address(address) => {
                address.headers.iter().for_each(|(_, value)| secrets.add_credential(value));
                if let Ok(url) = reqwest::Url::parse(&address.url) {
                    secrets.add(url.password().unwrap_or_default());
                    url.query_pairs().for_each(|(name, value)| secrets.add_named(&name, &value));
                }
            }
            Self::Program(Program { args, env, .. }) => {
                env.values().for_each(|value| secrets.add(&value.to_string_lossy()));
                let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
                let after_flag = args.windows(2).map(|pair| (&*pair[0], &*pair[1]));
                let after_flag =
                    after_flag.filter(|(flag, _)| flag.starts_with('-') && !flag.contains('='));
                let after_name = args.iter().filter_map(|arg| arg.split_once(['=', ':']));
                let after_name = after_name.filter(|(name, _)| !name.contains(' '));
                for (name, value) in after_flag.chain(after_name) {
                    secrets.add_named(name, value);
                }
            }
        }
        secrets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_secret_is_hidden_and_so_is_one_in_json_or_echoed_from_the_url() {
        let env = [("PIN", "490217"), ("KEY", "open\"sesame"), ("LOG", "debug")];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        let program = Target::Program(Program { env, ..Program::default() });
        assert_eq!(program.hide_secrets(r#"debug 490217 "open\"sesame""#), r#"debug *** "***""#);

        let url = "https://me:pass-word@example.com/?token=from%2Fquery".into();
        let address = Target::Address(Box::new(Address { url, ..Address::default() }));
        assert_eq!(address.hide_secrets("bad pass-word, from/query"), "bad ***, ***");
    }
}
