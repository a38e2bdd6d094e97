//! The `mcpServers` JSON file that other MCP clients use.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{OAuthConfig, ServerConfig, named_texts, texts};
use crate::McpError;

/// The servers in a JSON file with an `mcpServers` (or `servers`) object, by name.
///
/// Comments, trailing commas and keys that only other clients know are ignored. A server is trusted
/// only if it has `"trusted": true`.
pub fn read_servers(path: impl AsRef<Path>) -> Result<BTreeMap<String, ServerConfig>, McpError> {
    let path = path.as_ref();
    let read = std::fs::read_to_string(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => "it is not UTF-8 text; save it as UTF-8".into(),
        _ => error.to_string(),
    });
    let parsed = read.and_then(|text| parse_servers(&text).map_err(|error| error.to_string()));
    parsed.map_err(|reason| McpError::File { path: path.into(), reason })
}

fn parse_servers(json: &str) -> serde_json::Result<BTreeMap<String, ServerConfig>> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with `mcpServers`")]
    struct File {
        #[serde(rename = "mcpServers", alias = "servers", alias = "mcp_servers")]
        servers: Distinct<Entry>,
    }
    let mut json = json.trim_start_matches('\u{feff}').to_owned();
    json_strip_comments::strip(&mut json).map_err(|_| {
        <serde_json::Error as de::Error>::custom(
            "it has a stray `/`, or a comment that is not closed",
        )
    })?;
    if !json.trim_start().starts_with('{') {
        return Err(de::Error::custom(r#"it must be JSON that starts like {"mcpServers": {"#));
    }
    let file: File = serde_json::from_str(&json)?;
    Ok(file.servers.0.into_iter().map(|(name, entry)| (name, entry.0)).collect())
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
struct Entry(ServerConfig);

/// A server as the various clients write it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with `command` or `url`")]
struct Written {
    #[serde(rename = "type", alias = "transport", alias = "transportType")]
    kind: Option<String>,
    command: Option<String>,
    #[serde(deserialize_with = "texts")]
    args: Vec<String>,
    #[serde(deserialize_with = "named_texts")]
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    #[serde(deserialize_with = "named_texts")]
    headers: BTreeMap<String, String>,
    oauth: Option<WrittenOAuth>,
    trusted: bool,
    enabled: Option<bool>,
    disabled: bool,
    include_tools: Option<Vec<String>>,
    #[serde(alias = "disabledTools")]
    exclude_tools: Vec<String>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenOAuth {
    client_id: Option<String>,
    client_secret: Option<String>,
    issuer: Option<String>,
    callback_port: Option<u16>,
}

impl TryFrom<Written> for Entry {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        const KEYS: [&str; 8] =
            ["command", "args", "env", "cwd", "url", "headers", "disabled", "enabled"];
        // Other keys belong to other clients, but `Args` or `disabled ` is a slip.
        for key in written.others.keys() {
            if let Some(meant) = KEYS.iter().find(|known| known.eq_ignore_ascii_case(key.trim())) {
                return Err(format!("the key {key:?} must be written \"{meant}\""));
            }
        }
        let supported = ["stdio", "local", "http", "streamablehttp", "remote"];
        let is_supported = |kind: &String| {
            supported.contains(&kind.trim().to_ascii_lowercase().replace(['-', '_'], "").as_str())
        };
        Ok(Self(ServerConfig {
            command: written.command,
            args: written.args,
            env: written.env,
            cwd: written.cwd,
            url: written.url,
            headers: written.headers,
            oauth: written.oauth.map(|oauth| OAuthConfig {
                client_id: oauth.client_id,
                client_secret: oauth.client_secret,
                issuer: oauth.issuer,
                callback_port: oauth.callback_port,
                ..OAuthConfig::default()
            }),
            trusted: written.trusted,
            enabled: written.enabled.unwrap_or(true) && !written.disabled,
            only: written.include_tools,
            except: written.exclude_tools,
            unsupported: written.kind.filter(|kind| !is_supported(kind)),
            ..ServerConfig::default()
        }))
    }
}

/// An object in which no name comes twice, as it may after copying an entry.
struct Distinct<T>(BTreeMap<String, T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Distinct<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Entries<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
            type Value = Distinct<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object with an entry for each server")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut entries = BTreeMap::new();
                while let Some(name) = map.next_key::<String>()? {
                    if entries.contains_key(&name) {
                        return Err(de::Error::custom(format!("two servers are named {name:?}")));
                    }
                    entries.insert(name, map.next_value()?);
                }
                Ok(Distinct(entries))
            }
        }

        from.deserialize_map(Entries(PhantomData))
    }
}
