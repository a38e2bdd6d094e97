use traitclaw::*;

/// Finds things.
#[tool_fn(aproval)]
async fn find(query: String) -> String {
    query
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
