//! One suite that every registry passes, then what is particular to each.

use std::time::Duration;

use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::{Failure, RegistryError};

use crate::support::*;

const TIMEOUT: Duration = Duration::from_secs(1);

fn boxed(log: &Log, names: &[&'static str]) -> Vec<Box<dyn ErasedTool>> {
    names.iter().map(|name| Box::new(log.writer(name)) as _).collect()
}

/// `registry` holds the probes `zeta`, `alpha` (with [`TIMEOUT`]) and `off` (disabled), in that order.
async fn passes_the_suite(registry: impl ToolRegistry) {
    passes_the_suite_in_order(registry, ["zeta", "alpha"]).await;
}

async fn passes_the_suite_in_order(registry: impl ToolRegistry, order: [&str; 2]) {
    let names = |definitions: Vec<traitclaw::ToolDefinition>| {
        definitions.into_iter().map(|d| d.name).collect::<Vec<_>>()
    };
    assert_eq!(names(registry.definitions()), order);
    assert_eq!(names(registry.definitions_of(&["alpha", "off", "none"])), ["alpha"]);
    assert!(
        registry.has("off")
            && !registry.is_enabled("off")
            && registry.is_enabled("zeta")
            && !registry.has("none")
    );
    assert_eq!(registry.get("zeta").unwrap().definition().description, "Does as it is told.");
    assert_eq!((registry.timeout("alpha"), registry.timeout("zeta")), (Some(TIMEOUT), None));
    assert!(registry.tools().is_same(&registry.tools()));

    let cx = ToolContext::default();
    assert_eq!(registry.execute("zeta", json!({"say": "hi"}), &cx).await.text(), "hi");
    assert_eq!(
        registry.execute("zeta", json!({"fail": "no"}), &cx).await.failure,
        Some(Failure::Error)
    );
    assert_eq!(registry.execute("off", json!({}), &cx).await.failure, Some(Failure::UnknownTool));
    assert_eq!(
        registry.execute("alpha", json!({"ms": 60_000}), &cx).await.failure,
        Some(Failure::TimedOut)
    );

    let model = ScriptedModel::new().calls_all([("own", "{}"), ("zeta", "{}")]).says("Done.");
    let agent =
        agent_on(&model).tool(Log::default().writer("own")).registry(registry).build().unwrap();
    assert_eq!(result_texts(&agent.run("Go").await.unwrap()), ["own", "zeta"]);
    assert_eq!(model.requests()[0].tool_names(), ["own", order[0], order[1]]);
}

#[tokio::test(start_paused = true)]
async fn static_registry() {
    let registry = StaticRegistry::from_iter(boxed(&Log::default(), &["zeta", "alpha", "off"]));
    passes_the_suite(registry.with_enabled("off", false).with_timeout("alpha", TIMEOUT)).await;
}

#[tokio::test(start_paused = true)]
async fn dynamic_registry() {
    let registry = DynamicRegistry::new();
    boxed(&Log::default(), &["zeta", "alpha", "off"])
        .into_iter()
        .for_each(|tool| registry.register(tool).unwrap());
    registry.set_enabled("off", false).unwrap();
    registry.set_timeout("alpha", TIMEOUT).unwrap();
    passes_the_suite(registry).await;
}

#[tokio::test(start_paused = true)]
async fn grouped_registry() {
    let log = Log::default();
    let registry = GroupedRegistry::new()
        .group("on", boxed(&log, &["zeta", "alpha"]))
        .group("spare", boxed(&log, &["off"]));
    registry.disable_group("spare").unwrap();
    registry.set_timeout("alpha", TIMEOUT).unwrap();
    passes_the_suite(registry).await;
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn mcp_registry() {
    use traitclaw::mcp::{McpServer, McpToolRegistry, ToolServer};

    let served = ToolServer::new(boxed(&Log::default(), &["zeta", "alpha", "off"]));
    let served = served.http().bind("127.0.0.1:0").await.unwrap();
    let connecting = McpServer::http(served.url());
    tokio::spawn(served.serve());
    let registry = McpToolRegistry::from_server(connecting.await.unwrap()).await.unwrap();
    registry.set_enabled("off", false).unwrap();
    registry.set_timeout("alpha", TIMEOUT).unwrap();
    // A server's own order may differ from run to run, so its tools are sorted by name.
    passes_the_suite_in_order(registry, ["alpha", "zeta"]).await;
}

#[tokio::test]
async fn f7_a_taken_name_keeps_the_first_tool_unless_replaced() {
    let (log, registry) = (Log::default(), DynamicRegistry::new());
    let is_first = || registry.definitions()[0].policy.read_only;
    registry.register(log.reader("t")).unwrap();
    assert_eq!(registry.register(log.writer("t")), Err(RegistryError::Duplicate("t".into())));
    assert!(is_first());
    registry.register_or_replace(log.writer("t")).unwrap();
    assert!(!is_first());
    assert!(registry.deregister("t") && !registry.deregister("t"));
    assert!(matches!(registry.register(log.writer("a.b")), Err(RegistryError::IllegalName(_))));

    let clash =
        GroupedRegistry::new().group("a", boxed(&log, &["t"])).group("b", boxed(&log, &["t"]));
    assert!(agent_on(&ScriptedModel::new()).registry(clash).build().is_err());
}

#[tokio::test]
async fn a_change_during_a_run_shows_in_the_next_request() {
    let (log, dynamic) = (Log::default(), DynamicRegistry::new());
    let grouped = GroupedRegistry::new().group("first", boxed(&log, &["unlock"]));
    let model = ScriptedModel::new()
        .calls_all([("unlock", "{}"), ("unlock", "{}")])
        .calls("new", "{}")
        .says("Done.");
    let agent = agent_on(&model).registry(dynamic.clone()).registry(grouped.clone()).after_tool(
        move |_, _, _| {
            dynamic.register_or_replace(log.writer("new")).unwrap();
            grouped.disable_group("first").unwrap();
            Ok(())
        },
    );
    let output = agent.build().unwrap().run("Go").await.unwrap();

    assert_eq!(
        (model.requests()[0].tool_names(), model.requests()[1].tool_names()),
        (vec!["unlock"], vec!["new"])
    );
    assert_eq!(
        output.tool_calls.iter().map(|call| call.is_error).collect::<Vec<_>>(),
        [false, true, false]
    );
}

#[test]
fn a_list_of_names_forgives_case_underscores_and_aliases_but_not_doubt() {
    let tools = StaticRegistry::from_iter(boxed(
        &Log::default(),
        &["Read", "web_fetch", "WebFetch", "Grep"],
    ))
    .tools();
    let chosen =
        |access: ToolAccess| access.select(&tools).names().map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(
        chosen(ToolAccess::only(["read_file", "GREP", "web_fetch"])),
        ["Read", "web_fetch", "Grep"]
    );
    assert_eq!(chosen(ToolAccess::except(["read", "webfetch"])), ["Grep"]);
    assert!(matches!(
        ToolAccess::only(["webfetch"]).check(&tools),
        Err(RegistryError::Ambiguous { .. })
    ));
}
