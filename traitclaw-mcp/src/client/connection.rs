//! A server for as long as it is wanted: its link is made again whenever it has ended.

use std::sync::{Arc, Mutex};

use traitclaw_core::internal::lock;

use super::builder::Options;
use super::link::{Attempt, Link, NoLink};
use super::listing::Listing;
use super::oauth::{Authorizer, MOST_SIGN_INS, Refusal};
use super::staleness::Staleness;
use super::target::Target;
use crate::{McpError, Revision};

pub(crate) struct Connection {
    pub(super) target: Target,
    pub(super) options: Arc<Options>,
    pub(super) authorizer: Option<Authorizer>,
    pub(super) staleness: Arc<Staleness>,
    pub(super) listing: Mutex<Arc<Listing>>,
    /// Held while the listing is renewed. It says whether that has ever succeeded.
    pub(super) relisting: tokio::sync::Mutex<bool>,
    state: tokio::sync::Mutex<State>,
    /// The handshake of the latest link.
    pub(super) info: Mutex<Option<Arc<rmcp::model::ServerPeerInfo>>>,
}

#[derive(Default)]
struct State {
    link: Option<Arc<Link>>,
    closed: bool,
    /// The revision to ask for, once it is known that the server cannot be probed for the newest.
    revision: Option<Revision>,
}

impl Connection {
    pub(super) async fn open(mut target: Target, options: Options) -> Result<Arc<Self>, McpError> {
        let authorizer = match &mut target {
            Target::Address(address) => address
                .oauth
                .take()
                .map(|oauth| Authorizer::new(oauth, &options.name, &address.url)),
            Target::Program(_) => None,
        };
        let connection = Arc::new(Self {
            state: State { revision: options.revision, ..State::default() }.into(),
            target,
            options: Arc::new(options),
            authorizer,
            staleness: Arc::default(),
            listing: Mutex::default(),
            relisting: Default::default(),
            info: Mutex::default(),
        });
        connection.link().await?;
        Ok(connection)
    }

    pub(super) fn name(&self) -> String {
        self.options.name.clone()
    }

    /// A link that was open a moment ago.
    pub(super) async fn link(&self) -> Result<Arc<Link>, McpError> {
        let mut state = self.state.lock().await;
        if state.closed {
            return Err(McpError::Closed(self.name()));
        }
        if let Some(link) = state.link.as_ref().filter(|link| link.is_open()) {
            return Ok(link.clone());
        }
        if let Some(ended) = state.link.take() {
            tracing::warn!(server = self.options.name, "reconnecting to an MCP server");
            // Over HTTP it ends with its last request, each of which gets an answer of its own.
            if ended.has_process() {
                ended.close().await;
            }
        }
        let link = Arc::new(Box::pin(self.connect(&mut state.revision)).await?);
        *lock(&self.info) = link.service.peer_info();
        self.staleness.mark();
        Ok(state.link.insert(link).clone())
    }

    async fn connect(&self, revision: &mut Option<Revision>) -> Result<Link, McpError> {
        let (mut asked_for, mut sign_ins) = (*revision, 0);
        loop {
            let generation = self.credentials_generation();
            match Attempt::new(self, asked_for).run().await {
                Ok(link) => {
                    *revision = asked_for;
                    return Ok(link);
                }
                Err(NoLink::Refused(refusal)) => {
                    self.sign_in(refusal, generation, &mut sign_ins).await?
                }
                // Some older servers exit when the first message is not `initialize`.
                Err(NoLink::Handshake(_)) if asked_for.is_none() => {
                    asked_for = Some(Revision::V2025_11_25)
                }
                Err(NoLink::Handshake(error) | NoLink::Other(error)) => return Err(error),
            }
        }
    }

    pub(super) fn credentials_generation(&self) -> u64 {
        self.authorizer.as_ref().map_or(0, Authorizer::generation)
    }

    /// Gets credentials in place of those of `generation`, which the server refused.
    pub(super) async fn sign_in(
        &self,
        refusal: Refusal,
        generation: u64,
        sign_ins: &mut u32,
    ) -> Result<(), McpError> {
        *sign_ins += 1;
        let reason = match &self.authorizer {
            Some(authorizer) if *sign_ins <= MOST_SIGN_INS => {
                return Box::pin(authorizer.sign_in(refusal, generation)).await;
            }
            Some(_) => "it still refuses after signing in; the account may lack access",
            None => "it refused the request; give it a valid bearer token, or set up OAuth",
        };
        Err(McpError::Authorization { server: self.name(), reason: reason.into() })
    }

    pub(super) async fn close(&self) {
        let mut state = self.state.lock().await;
        state.closed = true;
        if let Some(link) = state.link.take() {
            link.close().await;
        }
    }
}
