//! Exports a run's spans by OTLP over HTTP, to the collector at `OTEL_EXPORTER_OTLP_ENDPOINT`
//! (default `http://localhost:4318`).
//!
//! ```sh
//! cargo run -p traitclaw-examples --features otlp --example otlp
//! ```

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

/// Look up the time of high tide.
#[derive(Tool)]
#[tool(read_only)]
struct Tides {
    /// The harbour's name
    harbour: String,
}

#[async_trait]
impl ToolExecute for Tides {
    type Output = String;
    async fn execute(&self) -> Result<String, ToolError> {
        Ok(format!("06:12 in {}", self.harbour))
    }
}

fn main() -> anyhow::Result<()> {
    run_traced(SpanExporter::builder().with_http().build()?)
}

fn run_traced(exporter: SpanExporter) -> anyhow::Result<()> {
    let provider = SdkTracerProvider::builder()
        .with_resource(Resource::builder().with_service_name("harbour-desk").build())
        .with_batch_exporter(exporter)
        .build();
    tracing_subscriber::registry()
        .with(tracing_opentelemetry::layer().with_tracer(provider.tracer("traitclaw")))
        .with(Targets::new().with_target("traitclaw", LevelFilter::INFO))
        .try_init()?;

    let script = ScriptedModel::new().calls("tides", json!({"harbour": "Oban"})).says("At 06:12.");
    // `.trace_content()` would add prompts, replies, arguments and results.
    let agent = traitclaw_examples::agent_or_script(script).name("desk").tool(Tides).build()?;
    let output = tokio::runtime::Runtime::new()?.block_on(agent.run("When is high tide in Oban?"));
    // Sends the spans that are still waiting, those of a failed run too.
    provider.shutdown()?;
    println!("{}", output?.content);
    Ok(())
}

#[cfg(test)]
mod tests {
    use axum::body::Bytes;
    use axum::routing::post;
    use opentelemetry_otlp::WithExportConfig;
    use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
    use opentelemetry_proto::tonic::common::v1::any_value::Value;
    use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
    use prost::Message;

    #[test]
    fn a_receiver_gets_the_spans_and_no_content() {
        let (sender, received) = std::sync::mpsc::channel();
        let receive = post(async move |body: Bytes| sender.send(body).unwrap());
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1/traces", listener.local_addr().unwrap());
        runtime.spawn(async {
            axum::serve(listener, axum::Router::new().route("/v1/traces", receive)).await
        });

        super::run_traced(
            super::SpanExporter::builder().with_http().with_endpoint(url).build().unwrap(),
        )
        .unwrap();
        let spans: Vec<_> = received
            .try_iter()
            .flat_map(|body| ExportTraceServiceRequest::decode(body).unwrap().resource_spans)
            .flat_map(|resource| resource.scope_spans)
            .flat_map(|scope| scope.spans)
            .collect();
        let names: Vec<_> = spans.iter().map(|span| &span.name).collect();
        assert_eq!(
            names,
            ["chat script", "execute_tool tides", "chat script", "invoke_agent desk"]
        );
        assert!(spans[..3].iter().all(|span| span.parent_span_id == spans[3].span_id));
        assert_eq!(spans[0].kind(), SpanKind::Client);
        let tokens =
            spans[3].attributes.iter().find(|pair| pair.key == "gen_ai.usage.input_tokens");
        assert_eq!(tokens.and_then(|pair| pair.value.clone()?.value), Some(Value::IntValue(20)));
        assert!(!format!("{spans:?}").contains("Oban"));
    }
}
