//! Tools that run on the provider's side, inside one reply.

use serde::{Deserialize, Serialize};

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

/// Lets the provider fetch web pages for the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WebFetchTool {
    /// Most fetches in one reply.
    pub max_uses: Option<u32>,
    /// The only domains that may be fetched; empty for all.
    pub allowed_domains: Vec<String>,
    /// Domains that may not be fetched.
    pub blocked_domains: Vec<String>,
    /// Most tokens of a page that the model is shown.
    pub max_content_tokens: Option<u32>,
}

impl WebFetchTool {
    /// Fetching with the provider's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most fetches in one reply.
    pub fn max_uses(self, uses: u32) -> Self {
        Self { max_uses: Some(uses), ..self }
    }

    /// Sets the only domains that may be fetched.
    pub fn allowed_domains(self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed_domains: strings(domains), ..self }
    }

    /// Sets the domains that may not be fetched.
    pub fn blocked_domains(self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { blocked_domains: strings(domains), ..self }
    }

    /// Sets the most tokens of a page that the model is shown.
    pub fn max_content_tokens(self, tokens: u32) -> Self {
        Self { max_content_tokens: Some(tokens), ..self }
    }
}

/// Lets the provider search the web for the model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WebSearchTool {
    /// Most searches in one reply.
    pub max_uses: Option<u32>,
    /// The only domains that results may come from; empty for all.
    pub allowed_domains: Vec<String>,
    /// Domains that results may not come from.
    pub blocked_domains: Vec<String>,
    /// Where the user is, for local results.
    pub user_location: Option<UserLocation>,
}

impl WebSearchTool {
    /// Searching with the provider's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most searches in one reply.
    pub fn max_uses(self, uses: u32) -> Self {
        Self { max_uses: Some(uses), ..self }
    }

    /// Sets the only domains that results may come from.
    pub fn allowed_domains(self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed_domains: strings(domains), ..self }
    }

    /// Sets the domains that results may not come from.
    pub fn blocked_domains(self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { blocked_domains: strings(domains), ..self }
    }

    /// Sets where the user is.
    pub fn user_location(self, location: UserLocation) -> Self {
        Self { user_location: Some(location), ..self }
    }
}

/// Roughly where a user is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UserLocation {
    /// The city, such as `Bergen`.
    pub city: Option<String>,
    /// The region or state, such as `Vestland`.
    pub region: Option<String>,
    /// The two-letter ISO code of the country, such as `NO`.
    pub country: Option<String>,
    /// The IANA time zone, such as `Europe/Oslo`.
    pub timezone: Option<String>,
}

impl UserLocation {
    /// A location of which nothing is known yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the city.
    pub fn city(self, city: impl Into<String>) -> Self {
        Self { city: Some(city.into()), ..self }
    }

    /// Sets the region or state.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    /// Sets the country, by its two-letter ISO code.
    pub fn country(self, country: impl Into<String>) -> Self {
        Self { country: Some(country.into()), ..self }
    }

    /// Sets the IANA time zone.
    pub fn timezone(self, timezone: impl Into<String>) -> Self {
        Self { timezone: Some(timezone.into()), ..self }
    }
}

/// Hides tools from the model until it finds them by searching.
///
/// Every tool is deferred in this way, unless [`keep`](Self::keep) or [`defer`](Self::defer) says
/// otherwise.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSearchTool {
    /// How the model's query is matched.
    pub method: SearchMethod,
    /// Tools that the model always sees.
    #[serde(default)]
    pub kept: Vec<String>,
    /// The only tools that are deferred; unset for all.
    #[serde(default)]
    pub deferred: Option<Vec<String>>,
}

/// How a search for tools matches the model's query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchMethod {
    /// The query is a regular expression.
    Regex,
    /// The query is words, and tools are ranked by BM25.
    Bm25,
}

impl ToolSearchTool {
    /// The model searches with a regular expression.
    pub fn regex() -> Self {
        Self { method: SearchMethod::Regex, kept: Vec::new(), deferred: None }
    }

    /// The model searches with words.
    pub fn bm25() -> Self {
        Self { method: SearchMethod::Bm25, ..Self::regex() }
    }

    /// The model always sees these tools.
    pub fn keep(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.kept.extend(strings(tools));
        self
    }

    /// Only these tools are deferred.
    pub fn defer(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.deferred.get_or_insert_default().extend(strings(tools));
        self
    }

    /// Whether the tool of this name is hidden until a search finds it.
    pub fn defers(&self, tool: &str) -> bool {
        let among = |names: &Vec<String>| names.iter().any(|name| name == tool);
        !among(&self.kept) && self.deferred.as_ref().is_none_or(among)
    }
}
