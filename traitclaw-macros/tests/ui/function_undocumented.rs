use traitclaw::*;

#[tool_fn]
async fn find(query: String) -> String {
    query
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
