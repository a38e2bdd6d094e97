//! A provider's address and key, from the options, its own variables and its preset.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use traitclaw_core::ModelError;
use traitclaw_core::internal::text::hide_url_credentials;

use crate::ConnectOptions;
use crate::error::setup;
use crate::presets::Preset;

pub(crate) struct Address {
    preset: &'static Preset,
    pub(crate) base: Url,
    pub(crate) key: Option<String>,
    /// Whether the host is the preset's, rather than a gateway or a server that mimics it.
    pub(crate) is_usual: bool,
}

impl Address {
    pub(crate) fn find(
        preset: &'static Preset,
        options: &ConnectOptions,
    ) -> Result<Self, ModelError> {
        let given = options.base_url.clone().or_else(|| variable(preset.url_variable));
        let base = match given.as_deref().map_or(preset.base_url, tidy) {
            "" => return Err(setup(format!("set {} or a base URL", preset.url_variable))),
            url => Url::parse(url)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"))
                .ok_or_else(|| {
                    let url = hide_url_credentials(url);
                    setup(format!("the base URL {url:?} is not an http:// or https:// address"))
                })?,
        };
        let is_usual = Url::parse(preset.base_url).is_ok_and(|usual| usual.host() == base.host());

        let key = options.api_key.clone();
        let key = key.or_else(|| preset.key_variables.iter().find_map(|name| variable(name)));
        let key = key.map(|key| tidy(&key).to_owned()).filter(|key| !key.is_empty());
        if key.as_ref().is_some_and(|key| key.contains(char::is_control)) {
            return Err(setup(format!("the key for {} is more than one line", preset.name)));
        }
        if key.is_none() && is_usual && base.scheme() == "https" && options.headers.is_empty() {
            let variables = preset.key_variables.join(" or ");
            return Err(setup(format!("{} needs a key: set {variables}", preset.name)));
        }
        Ok(Self { preset, base, key, is_usual })
    }

    /// What marks a reply's native state as this provider's.
    pub(crate) fn origin(&self) -> String {
        match self.base.host_str().filter(|_| !self.is_usual) {
            Some(host) => format!("{}@{host}", self.preset.name),
            None => self.preset.name.into(),
        }
    }

    /// The base URL with `route`, a path and perhaps a query, after it.
    pub(crate) fn url(&self, route: &str) -> Url {
        let (path, query) = route.split_once('?').map_or((route, None), |(p, q)| (p, Some(q)));
        let root = self.base.path().trim_end_matches('/');
        let is_version = |segment: &str| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..]);
        let has_version = root.split('/').any(is_version)
            || self.base.query_pairs().any(|(name, _)| name == "api-version");
        let version = if has_version { "" } else { self.preset.version_path };

        let mut url = self.base.clone();
        // They go in a header.
        _ = (url.set_username(""), url.set_password(None));
        match root.ends_with(path) {
            true => url.set_path(root),
            false => url.set_path(&format!("{root}{version}{path}")),
        }
        let queries: Vec<_> = self.base.query().into_iter().chain(query).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        url
    }

    /// The provider's own headers, the key's among them.
    pub(crate) fn headers(&self) -> Vec<(String, String)> {
        let key = self.key.as_ref().map(|key| match self.preset.key_header {
            Some(name) => (name.into(), key.clone()),
            None => ("authorization".into(), format!("Bearer {key}")),
        });
        let own = self.preset.headers.iter().map(|&(name, value)| (name.into(), value.into()));
        own.chain(self.login()).chain(key).collect()
    }

    /// The header for a user and password in the base URL.
    fn login(&self) -> Option<(String, String)> {
        let login =
            format!("{}:{}", self.base.username(), self.base.password().unwrap_or_default());
        let encoded = STANDARD.encode(Vec::from_iter(percent_decode_str(&login)));
        (login != ":").then(|| ("authorization".into(), format!("Basic {encoded}")))
    }
}

/// A variable that is set to something.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !tidy(value).is_empty())
}

/// A value as it was meant, when it was read from a file with a line ending or byte-order mark.
fn tidy(value: &str) -> &str {
    value.trim_start_matches('\u{feff}').trim()
}
