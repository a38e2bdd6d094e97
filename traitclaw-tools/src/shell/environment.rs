//! The environment of a child process.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use traitclaw_core::internal::text::hide_url_credentials;

/// Endings of the words in a variable's name that mark it as a secret.
const SECRET_ENDINGS: &[&str] =
    &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"];
const SECRET_WORDS: &[&str] =
    &["PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "HEADER", "JWT", "WEBHOOK"];

/// Names that look secret and are not.
const HARMLESS: &[&str] = &["SSH_AUTH_SOCK", "GIT_CONFIG_KEY_"];

/// There is no terminal, and no one to type.
const UNATTENDED: [(&str, &str); 6] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Gives `command` our environment, less the secrets in it.
pub(super) fn inherit(command: &mut Command) {
    let harmless = std::env::vars_os().filter(|(name, value)| !is_secret(name, value));
    command.env_clear().envs(harmless).envs(UNATTENDED);
}

/// Our `PATH`, less the folders in which a sandboxed command could have put a program.
pub(crate) fn path_outside(workspace: &Path) -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_outside = |folder: &Path| {
        folder.is_absolute() && folder.canonicalize().is_ok_and(|real| !real.starts_with(workspace))
    };
    let kept = std::env::split_paths(&path).filter(|folder| is_outside(folder));
    let kept = std::env::join_paths(kept).ok().filter(|kept| !kept.is_empty());
    kept.unwrap_or("/usr/bin".into())
}

fn is_secret(name: &OsStr, value: &OsStr) -> bool {
    let (name, value) = (name.to_string_lossy().to_uppercase(), value.to_string_lossy());
    let is_marked = |word: &str| {
        let word = word.strip_suffix('S').filter(|_| word != "PASS").unwrap_or(word);
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    let is_named_so =
        name.ends_with("_PWD") || name.split(|c: char| !c.is_alphabetic()).any(is_marked);
    (is_named_so && !HARMLESS.iter().any(|start| name.starts_with(start)))
        || value.starts_with("sk-")
        || hide_url_credentials(&value) != value
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_told_by_name_or_by_value() {
        let is_secret = |name: &str, value: &str| super::is_secret(name.as_ref(), value.as_ref());
        for name in [
            "OPENAI_API_KEY",
            "AWS_ACCESS_KEY_ID",
            "gh_token",
            "PGPASSWORD",
            "MYSQL_PWD",
            "API_KEYS",
            "APIKEY2",
            "DB_PASS",
        ] {
            assert!(is_secret(name, "x"), "{name}");
        }
        for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "SSH_AUTH_SOCK", "TOKENIZERS_PARALLELISM"] {
            assert!(!is_secret(name, "x"), "{name}");
        }
        assert!(is_secret("DATABASE_URL", "postgres://app:hunter2@db/app"));
        assert!(!is_secret("DATABASE_URL", "postgres://db:5432/app"));
    }
}
