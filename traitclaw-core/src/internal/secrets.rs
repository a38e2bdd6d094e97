//! Hiding known secrets in text.

use super::text::{hide_url_credentials, names_a_secret};

/// Shorter values are placeholders or flags, such as `none` or `debug`, and hiding them would
/// garble a message.
const MIN_SECRET_BYTES: usize = 6;

/// Values that must not be shown or saved.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Adds a secret, unless it is too short to be one.
    pub fn add(&mut self, secret: &str) {
        if secret.trim().len() >= MIN_SECRET_BYTES {
            self.add_any(secret);
        }
    }

    /// Adds a secret however short it is.
    pub fn add_any(&mut self, secret: &str) {
        let secret = secret.trim();
        if !secret.is_empty() {
            // Also as it stands inside a JSON string.
            let quoted = serde_json::Value::from(secret).to_string();
            self.0.extend([secret, &quoted[1..quoted.len() - 1]].map(String::from));
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
            self.0.dedup();
        }
    }

    /// Adds a header's value, and its last word, which leaves out a scheme such as `Bearer`.
    pub fn add_credential(&mut self, value: &str) {
        self.add(value);
        self.add(value.split_whitespace().next_back().unwrap_or_default());
    }

    /// Adds the value of a header, flag or query parameter, if its name says that it is a secret.
    pub fn add_named(&mut self, name: &str, value: &str) {
        if names_a_secret(name) {
            self.add_credential(value);
        }
    }

    /// `text` with `***` in the place of each.
    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    /// The same for an error's message, in which any URL loses its credentials too.
    pub fn hide_in_message(&self, message: &str) -> String {
        hide_url_credentials(&self.hide(message)).into_owned()
    }
}
