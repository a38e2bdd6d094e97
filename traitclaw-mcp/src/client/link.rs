//! One life of a connection: from a handshake until the process or transport ends.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rmcp::model::{ProtocolVersion, ServerCapabilities, SubscriptionFilter};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt,
    RunningService, Subscription,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::time::{sleep, timeout};
use tokio_util::io::InspectReader;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::Connection;
use super::elicitation::Responder;
use super::http;
use super::oauth::Refusal;
use super::output::Output;
use super::process::Process;
use super::tap::{Tap, Traffic};
use super::target::{Address, Program, Target};
use crate::error::explain;
use crate::{McpError, Revision};

/// The largest message that is taken from a server.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// How long a server gets for what it should do at once: take a subscription, or a goodbye.
const PATIENCE: Duration = Duration::from_secs(3);

type Service = RunningService<RoleClient, Responder>;

pub(super) struct Link {
    pub(super) service: Service,
    pub(super) traffic: Arc<Traffic>,
    pub(super) output: Output,
    process: Option<Process>,
    alive: DropGuard,
}

/// Why there is no link.
pub(super) enum NoLink {
    /// The server wants other credentials.
    Refused(Refusal),
    /// The handshake failed, perhaps because the server does not know its revision.
    Handshake(McpError),
    Other(McpError),
}

/// One try at a link.
pub(super) struct Attempt<'a> {
    connection: &'a Connection,
    revision: Option<Revision>,
    traffic: Arc<Traffic>,
    output: Output,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(connection: &'a Connection, revision: Option<Revision>) -> Self {
        let traffic = Traffic::new(connection.staleness.clone());
        Self { connection, revision, traffic, output: Output::default() }
    }

    pub(super) async fn run(self) -> Result<Link, NoLink> {
        let (service, process) = match &self.connection.target {
            Target::Program(program) => self.over_stdio(program).await?,
            Target::Address(address) => (self.over_http(address).await?, None),
        };
        // The listing is kept by the connection, which knows when it is stale.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let alive = CancellationToken::new().drop_guard();
        let link = Link { service, traffic: self.traffic, output: self.output, process, alive };
        link.subscribe().await;
        Ok(link)
    }

    async fn over_stdio(&self, program: &Program) -> Result<(Service, Option<Process>), NoLink> {
        let (process, stdout, stdin) =
            Process::spawn(program, self.output.clone()).map_err(|error| {
                NoLink::Other(self.failure(&match error.kind() {
                    std::io::ErrorKind::NotFound => {
                        "the command was not found; install it, or give its full path".into()
                    }
                    _ => explain(&error),
                }))
            })?;
        // A server that cannot start often says why on standard output.
        let (output, traffic) = (self.output.clone(), self.traffic.clone());
        traffic.starting.store(true, SeqCst);
        let stdout = InspectReader::new(stdout, move |bytes: &[u8]| {
            if traffic.starting.load(SeqCst) {
                output.record(bytes);
            }
        });
        let transport =
            AsyncRwTransport::new(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
        let shaken = self.shake_hands(transport).await;
        self.traffic.starting.store(false, SeqCst);
        match shaken {
            Ok(service) => Ok((service, Some(process))),
            Err(error) => {
                let status = process.stop().await;
                Err(match (error.as_deref(), status) {
                    (Some(ClientInitializeError::ConnectionClosed(_)), Some(status)) => {
                        NoLink::Handshake(self.failure(&format!("it ended with {status}")))
                    }
                    (error, _) => self.no_handshake(error),
                })
            }
        }
    }

    async fn over_http(&self, address: &Address) -> Result<Service, NoLink> {
        let config = http::config(address).map_err(|reason| {
            NoLink::Other(McpError::Config { server: self.connection.name(), reason })
        })?;
        let client =
            http::client().map_err(|error| NoLink::Other(self.failure(&explain(&error))))?;
        let shaken = match &self.connection.authorizer {
            Some(authorizer) => {
                let client = authorizer.client(client).await.map_err(NoLink::Other)?;
                self.shake_hands(StreamableHttpClientTransport::with_client(client, config)).await
            }
            None => {
                self.shake_hands(StreamableHttpClientTransport::with_client(client, config)).await
            }
        };
        shaken.map_err(|error| self.no_handshake(error.as_deref()))
    }

    /// The error is `None` if the server never answered.
    async fn shake_hands(
        &self,
        transport: impl Transport<RoleClient> + 'static,
    ) -> Result<Service, Option<Box<ClientInitializeError>>> {
        let (version, lifecycle) = match self.revision.map(Revision::on_wire) {
            Some(version) if version.has_initialize() => (version, ClientLifecycleMode::Initialize),
            Some(version) => (
                version.clone(),
                ClientLifecycleMode::Discover { preferred_versions: vec![version] },
            ),
            None => (
                ProtocolVersion::LATEST_WITH_INITIALIZE,
                ClientLifecycleMode::Auto {
                    preferred_versions: vec![ProtocolVersion::LATEST],
                    legacy_version: None,
                },
            ),
        };
        let options = self.connection.options.clone();
        let limit = options.startup_timeout;
        let responder = Responder { options, traffic: self.traffic.clone(), version };
        let shaking =
            responder.serve_with_lifecycle(Tap(transport, self.traffic.clone()), lifecycle);
        timeout(limit, Box::pin(shaking))
            .await
            .map_err(|_| None)?
            .map_err(|error| Some(error.into()))
    }

    fn no_handshake(&self, error: Option<&ClientInitializeError>) -> NoLink {
        match error {
            None => NoLink::Other(self.failure(&format!(
                "it did not answer within {:?}; check that it speaks MCP, or raise its \
                 `startup_timeout`",
                self.connection.options.startup_timeout
            ))),
            Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. }) => {
                match self.no_handshake(Some(fallback)) {
                    NoLink::Handshake(error) => NoLink::Other(error),
                    other => other,
                }
            }
            Some(ClientInitializeError::TransportError { error, .. }) => match Refusal::of(error) {
                Some(refusal) => NoLink::Refused(refusal),
                None => NoLink::Handshake(self.failure(&explain(&*error.error))),
            },
            Some(error) => NoLink::Handshake(self.failure(&explain(error))),
        }
    }

    fn failure(&self, reason: &str) -> McpError {
        let target = &self.connection.target;
        McpError::Connect {
            server: self.connection.name(),
            target: target.describe(),
            reason: target.hide_secrets(reason),
            output: self.output.end(target),
        }
    }
}

impl Link {
    pub(super) fn is_open(&self) -> bool {
        !self.traffic.has_ended() && !self.service.is_transport_closed()
    }

    pub(super) fn has_process(&self) -> bool {
        self.process.is_some()
    }

    pub(super) fn capabilities(&self) -> ServerCapabilities {
        self.service.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default()
    }

    /// Ends the link, and waits until its process is gone or its session is given up.
    pub(super) async fn close(&self) {
        self.traffic.end();
        self.alive.token().cancel();
        self.service.cancellation_token().cancel();
        match &self.process {
            Some(process) => drop(process.stop().await),
            None => drop(timeout(PATIENCE, self.traffic.released.cancelled()).await),
        }
    }

    /// From 2026-07-28 on, list changes come only to those who ask for them.
    async fn subscribe(&self) {
        let mut wanted = SubscriptionFilter::new();
        (wanted.tools_list_changed, wanted.resources_list_changed) = (Some(true), Some(true));
        let wanted = wanted.supported_by(&self.capabilities());
        if wanted == SubscriptionFilter::new()
            || self.service.peer_info().is_none_or(|info| info.protocol_version.has_initialize())
        {
            return;
        }
        let Ok(Ok(first)) = timeout(PATIENCE, self.service.listen(wanted.clone())).await else {
            return;
        };
        let listening = listen(self.service.peer().clone(), first, wanted, self.traffic.clone());
        tokio::spawn(self.alive.token().clone().run_until_cancelled_owned(listening));
    }
}

/// Keeps a subscription open. The tap reads what comes through it.
async fn listen(
    peer: Peer<RoleClient>,
    mut subscription: Subscription,
    wanted: SubscriptionFilter,
    traffic: Arc<Traffic>,
) {
    loop {
        while let Ok(Some(_)) = subscription.next().await {}
        let mut pause = Duration::from_secs(1);
        subscription = loop {
            sleep(pause).await;
            match peer.listen(wanted.clone()).await {
                Ok(subscription) => break subscription,
                Err(ServiceError::McpError(_)) => return,
                Err(_) if traffic.has_ended() => return,
                Err(_) => pause = (pause * 2).min(Duration::from_secs(60)),
            }
        };
        traffic.staleness.mark();
    }
}
