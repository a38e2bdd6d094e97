//! One client's connection: or, from 2026-07-28 on over HTTP, one of its requests.

#![expect(deprecated, reason = "logging is deprecated, and part of every revision so far")]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::http::request::Parts;
use futures_util::future::select_all;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InputRequiredResult, ListToolsResult, LoggingLevel,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SetLevelRequestParams,
    SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use traitclaw_core::driver::Gate;
use traitclaw_core::{Conversation, Failure, ToolCall};

use super::call::{Call, Round};
use super::caller::Abilities;
use super::http::Admission;
use super::queue::Queue;
use super::{ToolServer, convert};

pub(super) struct Session {
    server: Arc<ToolServer>,
    conversation: Conversation,
    /// Watching from the start, so that no change falls between the handshake's messages.
    changes: Changes,
    wants_logs: AtomicBool,
    open: DropGuard,
}

#[derive(Clone)]
struct Changes(Vec<watch::Receiver<()>>);

impl Changes {
    fn of(server: &ToolServer) -> Self {
        Self(server.registries.iter().filter_map(|registry| registry.changes()).collect())
    }

    async fn next(&mut self) {
        while !self.0.is_empty() {
            let changes = self.0.iter_mut().map(|registry| Box::pin(registry.changed()));
            let (changed, at, rest) = select_all(changes).await;
            drop(rest);
            match changed {
                Ok(()) => return,
                Err(_) => drop(self.0.swap_remove(at)),
            }
        }
        std::future::pending().await
    }
}

impl Session {
    pub(super) fn new(server: Arc<ToolServer>) -> Self {
        Self {
            changes: Changes::of(&server),
            server,
            conversation: Conversation::new(),
            wants_logs: AtomicBool::new(true),
            open: CancellationToken::new().drop_guard(),
        }
    }

    fn gate_and_queue(
        &self,
        http: Option<Parts>,
        has_session: bool,
    ) -> Result<(Gate, Arc<Queue>), ErrorData> {
        let ToolServer { permissions, hooks, limits, values, conversations, .. } = &*self.server;
        let mut gate = Gate::new(self.conversation.clone(), permissions.clone());
        (gate.hooks, gate.limits, gate.values) = (hooks.clone(), *limits, values.clone());
        if let Some(mut request) = http
            && let Some(Admission { values, conversation }) = request.extensions.remove()
        {
            gate.values.extend(&values);
            gate.values.insert(request);
            match conversation {
                _ if has_session => {}
                Some(key) => gate.conversation = conversations.renew(&key).ok_or_else(busy)?,
                None => return Ok((gate, self.server.common_queue.clone())),
            }
        }
        let queue = gate.conversation.live();
        Ok((gate, queue))
    }
}

fn busy() -> ErrorData {
    ErrorData::internal_error("the server has too many clients waiting; try again later", None)
}

fn shows_info(level: LoggingLevel) -> bool {
    matches!(level, LoggingLevel::Debug | LoggingLevel::Info)
}

impl ServerHandler for Session {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities =
            ServerCapabilities::builder().enable_logging().enable_tools().build();
        if let Some(tools) = &mut capabilities.tools {
            tools.list_changed = Some(!self.changes.0.is_empty());
        }
        let mut info =
            ServerConfig::new(capabilities).with_server_info(self.server.identity.clone());
        info.instructions = self.server.instructions.clone();
        info
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("the list has one page, and no cursor", None));
        }
        let tools = self.server.permissions.offered(self.server.current_tools().await);
        Ok(ListToolsResult::with_all_items(convert::listing(&tools).to_vec()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        convert::listing(&self.server.tools()).iter().find(|tool| tool.name == name).cloned()
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        mut request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let handshake = request.peer.peer_info();
        let has_session = request.protocol_version().is_none_or(|version| version.has_initialize());
        let arguments = serde_json::to_string(&params.arguments.unwrap_or_default())
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let mut call = match params.request_state {
            Some(state) => {
                let is_same =
                    |call: &Call| call.asked.0 == params.name && call.asked.1 == arguments;
                self.server.parked.take_if(&state, is_same).ok_or_else(|| {
                    let message = "`requestState` has expired, was used, or is another call's";
                    ErrorData::invalid_params(message, None)
                })?
            }
            None => {
                let can = match handshake.as_ref().filter(|_| has_session) {
                    Some(client) => Abilities::of(&client.capabilities),
                    None => Abilities::of(&request.meta.client_capabilities().unwrap_or_default()),
                };
                let (gate, queue) =
                    self.gate_and_queue(request.extensions.remove(), has_session)?;
                let call = ToolCall::new(request.id.to_string(), params.name, arguments);
                let wants_progress = request.meta.get_progress_token().is_some();
                Call::new(gate, queue, self.server.current_tools().await, call, can, wants_progress)
            }
        };
        call.answer(params.input_responses.unwrap_or_default());
        let wants_logs = match has_session {
            true => self.wants_logs.load(Relaxed),
            false => request.meta.log_level().is_some_and(shows_info),
        };
        let Some(_leave) = request.ct.run_until_cancelled(call.join_queue()).await else {
            return Err(ErrorData::internal_error("the call was cancelled as it waited", None));
        };
        match call.advance(Round { request: &request, has_session, wants_logs }).await {
            Ok(result) if result.failure == Some(Failure::UnknownTool) => {
                Err(ErrorData::invalid_params(result.text().into_owned(), None))
            }
            Ok(result)
                if result.failure == Some(Failure::Error)
                    && !has_session
                    && let Some(capability) = call.lacks =>
            {
                let needed =
                    serde_json::from_value(json!({capability.to_string(): {}})).unwrap_or_default();
                Err(ErrorData::missing_required_client_capability(needed))
            }
            Ok(result) => Ok(convert::result(result).into()),
            Err(questions) => {
                let state = uuid::Uuid::new_v4().to_string();
                self.server.parked.put(state.clone(), call).then_some(()).ok_or_else(busy)?;
                Ok(InputRequiredResult::new(Some(questions), Some(state)).into())
            }
        }
    }

    async fn set_level(
        &self,
        params: SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.wants_logs.store(shows_info(params.level), Relaxed);
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.changes.clone();
        if changes.0.is_empty() {
            return;
        }
        tokio::spawn(self.open.token().clone().run_until_cancelled_owned(async move {
            loop {
                changes.next().await;
                drop(context.peer.notify_tool_list_changed().await);
            }
        }));
    }

    fn accepted_subscription_filter(
        &self,
        wanted: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(wanted.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.changes.clone();
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                // It fails for a subscriber that did not ask for tools.
                () = changes.next() => drop(subscription.sink().notify_tool_list_changed().await),
            }
        }
    }
}
