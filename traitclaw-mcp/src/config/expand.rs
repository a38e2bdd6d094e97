//! `${NAME}` in a server's settings, so that a file can name a key without holding it.

use super::ServerConfig;

impl ServerConfig {
    /// These settings with each variable filled in.
    pub(crate) fn expanded(
        &self,
        look_up: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut config = self.clone();
        let oauth = config.oauth.iter_mut().flat_map(|oauth| {
            [&mut oauth.client_id, &mut oauth.client_secret, &mut oauth.issuer]
                .into_iter()
                .flatten()
        });
        let texts = (config.command.iter_mut().chain(&mut config.url).chain(&mut config.args))
            .chain(config.env.values_mut().chain(config.headers.values_mut()))
            .chain(oauth);
        for text in texts {
            *text = expand(text, &look_up)?;
        }
        if let Some(folder) = self.cwd.as_ref().and_then(|folder| folder.to_str()) {
            config.cwd = Some(expand(folder, &look_up)?.into());
        }
        Ok(config)
    }
}

fn expand(mut text: &str, look_up: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        text = after;
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${", inside, "}"]);
            continue;
        }
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let value = match inside.split_once(":-") {
            Some((name, default)) => {
                look_up(name).filter(|value| !value.is_empty()).unwrap_or_else(|| default.into())
            }
            None => look_up(inside).ok_or_else(|| {
                format!(
                    "the environment variable {inside:?} is not set; set it, or write `$${{` for \
                     the characters `${{` themselves"
                )
            })?,
        };
        filled.extend([before, &value]);
    }
    Ok(filled + text)
}

#[cfg(test)]
mod tests {
    fn expand(text: &str) -> Result<String, String> {
        super::expand(text, |name| (name == "KEY").then(|| "${OTHER}".into()))
    }

    #[test]
    fn variables_are_filled_in_once() {
        assert_eq!(expand("a ${KEY} ${env:KEY} b").unwrap(), "a ${OTHER} ${OTHER} b");
        assert_eq!(expand("${PORT:-80}/$KEY/$${KEY}/${").unwrap(), "80/$KEY/${KEY}/${");
    }

    #[test]
    fn an_unset_variable_is_named() {
        assert!(expand("${OTHER}").unwrap_err().contains("\"OTHER\" is not set"));
    }
}
