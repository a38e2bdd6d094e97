use traitclaw::*;

/// Finds things.
#[tool_fn]
async fn find<T: ToString>(query: T) -> String {
    query.to_string()
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
