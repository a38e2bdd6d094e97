//! The history of a workflow, which is all that clients and activities read of it.
//!
//! They send no query. To answer one, the SDK's worker also applies events that no task has brought
//! it yet. It then records its commands in an order that no replay repeats, and the run is stuck.

use futures::stream::{Fuse, StreamExt, TryStreamExt};
use temporalio_client::{
    NamespacedClient, WorkflowExecutionInfo, WorkflowFetchHistoryOptions, WorkflowHistory,
};
use temporalio_common::data_converters::{
    SerializationContextData, TemporalDeserializable, WorkflowSerializationContext,
};
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;

use crate::{Client, TemporalError};

pub(crate) struct Events {
    client: Client,
    id: String,
    stream: Fuse<WorkflowHistory>,
}

impl Events {
    /// Those that the latest execution of `id` has now.
    pub(crate) fn so_far(client: &Client, id: &str) -> Self {
        Self::open(client, id, None)
    }

    /// Those of one execution, as they come, until it closes.
    pub(crate) fn following(client: &Client, id: &str, execution: &str) -> Self {
        Self::open(client, id, Some(execution))
    }

    fn open(client: &Client, id: &str, execution: Option<&str>) -> Self {
        let info = WorkflowExecutionInfo::builder().namespace(client.namespace()).workflow_id(id);
        let workflow = info.maybe_run_id(execution).build().bind_untyped(client.clone());
        let options = WorkflowFetchHistoryOptions::builder().wait_new_event(execution.is_some());
        Self {
            client: client.clone(),
            id: id.into(),
            stream: workflow.fetch_history(options.build()).fuse(),
        }
    }

    pub(crate) async fn next(&mut self) -> Result<Option<HistoryEvent>, TemporalError> {
        self.stream.try_next().await.map_err(|error| TemporalError::about(&self.id, error))
    }

    /// The value in an event, through the client's payload codec.
    pub(crate) async fn decode<T: TemporalDeserializable + 'static>(
        &mut self,
        payloads: Option<Payloads>,
    ) -> Result<T, TemporalError> {
        let context = SerializationContextData::Workflow(WorkflowSerializationContext::new());
        let payloads = payloads.unwrap_or_default().payloads;
        let value = self.client.data_converter().from_payloads(&context, payloads).await;
        value.map_err(|_| TemporalError::Unreadable)
    }
}
