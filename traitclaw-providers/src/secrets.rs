/// Shorter values are placeholders such as `none`, and hiding them would garble a message.
const MIN_SECRET_BYTES: usize = 6;

/// Values that must not be shown or saved.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.trim().len() >= MIN_SECRET_BYTES {
            self.add_any(secret);
        }
    }

    /// Adds a secret however short it is.
    pub(crate) fn add_any(&mut self, secret: &str) {
        let secret = secret.trim();
        if !secret.is_empty() {
            // Also as it stands inside a JSON string.
            let quoted = serde_json::Value::from(secret).to_string();
            self.0.extend([secret, &quoted[1..quoted.len() - 1]].map(String::from));
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
            self.0.dedup();
        }
    }

    /// Adds the value of a header or query parameter, if its name says that it is a secret.
    pub(crate) fn add_named(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        if ["key", "token", "secret", "auth", "pass", "cookie"].iter().any(|s| name.contains(s)) {
            // The last word, which leaves out a scheme such as `Bearer`.
            self.add(value.split_whitespace().next_back().unwrap_or_default());
        }
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}
