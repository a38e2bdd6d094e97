//! The client that the suite starts for each scenario. It uses all that the server offers.

use serde_json::{Value, json};
use traitclaw_core::ToolRegistry;
use traitclaw_mcp::{ElicitationAnswer, IdentityProvider, McpServer, McpToolRegistry, OAuth};

use crate::support::{call, names};

pub(crate) async fn run() {
    let scenario = std::env::var("MCP_CONFORMANCE_SCENARIO").unwrap();
    let given = std::env::var("MCP_CONFORMANCE_CONTEXT").map(|text| text.parse().unwrap());
    let given: Value = given.unwrap_or_default();
    let url = std::env::args().next_back().unwrap();
    let server = McpServer::url(&url)
        .oauth(oauth(&scenario, &url, &given).await)
        .on_elicitation(|_| async { ElicitationAnswer::Accept(json!({})) });
    let connecting = async { McpToolRegistry::from_server(server.connect().await?).await };
    // In some scenarios, giving up is what is right.
    let tools = connecting.await.unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(1)
    });
    for (name, arguments) in calls(&given, &tools, names(&tools).await) {
        println!("{name}: {}", call(&tools, &name, arguments).await.text());
    }
    let server = &tools.servers()[0];
    for resource in server.resources().await.unwrap_or_default() {
        println!("{:?}", server.read_resource(&resource.uri).await);
    }
    for prompt in server.prompts().await.unwrap_or_default() {
        println!("{:?}", server.prompt(&prompt.name, &[]).await);
    }
    tools.close().await;
}

fn calls(given: &Value, tools: &impl ToolRegistry, names: Vec<String>) -> Vec<(String, Value)> {
    if let Some(calls) = given["toolCalls"].as_array() {
        let call =
            |call: &Value| (call["name"].as_str().unwrap().into(), call["arguments"].clone());
        return calls.iter().map(call).collect();
    }
    let schema = |name: &str| -> Value {
        tools
            .get(name)
            .map(|tool| tool.definition().input_schema.parse().unwrap())
            .unwrap_or_default()
    };
    let arguments = |name: &str| {
        let own = schema(name);
        let required = own["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let sample = |field: &str| match own["properties"][field]["type"].as_str() {
            Some("number" | "integer") => json!(2),
            Some("object") => schema("json_schema_2020_12_tool"),
            _ => json!("text"),
        };
        Value::Object(required.map(|field| (field.into(), sample(field))).collect())
    };
    names.into_iter().map(|name| (name.clone(), arguments(&name))).collect()
}

/// The scenario does not say which authorization server it started, so this looks it up.
async fn issuer_for(url: &str) -> String {
    let metadata = url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp");
    let metadata: Value = reqwest::get(metadata).await.unwrap().json().await.unwrap();
    metadata["authorization_servers"][0].as_str().unwrap().into()
}

async fn oauth(scenario: &str, url: &str, given: &Value) -> OAuth {
    let text = |key: &str| given[key].as_str().unwrap_or_default().to_owned();
    let (id, secret) = (text("client_id"), text("client_secret"));
    let browser = OAuth::browser(|page| drop(tokio::spawn(reqwest::get(page.to_owned()))));
    match scenario {
        #[cfg(feature = "oauth-jwt")]
        "auth/client-credentials-jwt" => OAuth::private_key(
            id,
            text("private_key_pem"),
            traitclaw_mcp::JwtSigningAlgorithm::ES256,
        ),
        "auth/client-credentials-basic" => {
            OAuth::client_credentials(id, secret, issuer_for(url).await)
        }
        "auth/wif-jwt-bearer" => {
            std::fs::write("workload.jwt", text("valid_jwt")).unwrap();
            OAuth::workload(id, "workload.jwt", issuer_for(url).await)
        }
        "auth/pre-registration" => {
            browser.client_id(id).client_secret(secret, issuer_for(url).await)
        }
        _ if given["idp_issuer"].is_string() => {
            let provider = IdentityProvider {
                issuer: text("idp_issuer"),
                token_endpoint: text("idp_token_endpoint"),
                client_id: text("idp_client_id"),
                id_token: text("idp_id_token"),
            };
            OAuth::enterprise(id, provider).client_secret(secret, issuer_for(url).await)
        }
        _ => browser.client_metadata_url("https://conformance-test.local/client-metadata.json"),
    }
}
