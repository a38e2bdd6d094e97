use std::path::PathBuf;
use std::sync::Mutex;

use async_trait::async_trait;
use traitclaw_core::internal::Secrets;
use traitclaw_core::internal::lock;
use traitclaw_core::{Delta, Deltas, Model, ModelError, ModelInfo, ModelRequest, PartKind, Reply};

use super::recording::{Asked, Exchange, FORMAT, Header, Outcome, keys, trouble};

/// A model that answers from the file of a [`Record`](crate::Record), with no network.
///
/// A request gets the first unused reply to an equal request. If there is none, the error says
/// what differs.
pub struct Replay {
    path: PathBuf,
    info: ModelInfo,
    secrets: Secrets,
    in_order: bool,
    unused: Mutex<Vec<Exchange>>,
}

impl Replay {
    /// Reads the recording at `path`.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, ModelError> {
        let path = path.into();
        let text = std::fs::read_to_string(&path).map_err(|error| trouble(&path, error))?;
        let mut file = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let unreadable = |error| trouble(&path, format_args!("{error}; record it again"));
        let header: Header = serde::Deserialize::deserialize(&mut file).map_err(unreadable)?;
        if header.format != FORMAT {
            let cause = format_args!("it is of format {}; upgrade TraitClaw", header.format);
            return Err(trouble(&path, cause));
        }
        let unused = Mutex::new(file.into_iter().collect::<Result<_, _>>().map_err(unreadable)?);
        Ok(Self { path, info: header.model, secrets: keys(), in_order: false, unused })
    }

    /// Gives the replies in their recorded order, whatever is asked. This suits requests that vary,
    /// such as those with the time in them.
    pub fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    /// Names a secret that [`Record::hide`](crate::Record::hide) was given, so that requests which
    /// hold it still match.
    pub fn hide(mut self, secret: &str) -> Self {
        self.secrets.add_any(secret);
        self
    }

    fn take(&self, request: &ModelRequest<'_>) -> Result<Outcome, ModelError> {
        let asked = Asked::of(request, &self.secrets);
        let mut unused = lock(&self.unused);
        if let Some(at) = unused.iter().position(|next| self.in_order || next.request == asked) {
            return Ok(unused.remove(at).outcome);
        }
        let as_long = unused.iter().filter(|next| next.request.messages == asked.messages);
        let cause = match as_long.map(|next| next.request.differences(&asked)).min_by_key(Vec::len)
        {
            Some(nearest) => format!("the nearest request has other {}", nearest.join(" and ")),
            None => format!("no unused request has {} messages", asked.messages),
        };
        Err(trouble(&self.path, format_args!("{cause}; record it again")))
    }
}

#[async_trait]
impl Model for Replay {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(
        &self,
        request: &ModelRequest<'_>,
        deltas: &mut Deltas<'_>,
    ) -> Result<Reply, ModelError> {
        let reply = match self.take(request)? {
            Outcome::Reply(reply) => reply,
            Outcome::Error(error) => return Err(error),
        };
        for part in reply.parts.iter().filter(|_| request.stream) {
            match &part.kind {
                PartKind::Text(text) if !text.is_empty() => deltas(Delta::Text(text)),
                PartKind::Reasoning(text) if !text.is_empty() => deltas(Delta::Reasoning(text)),
                _ => {}
            }
        }
        Ok(reply)
    }
}
