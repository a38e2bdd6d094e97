use traitclaw::*;

/// Finds things.
#[tool_fn]
fn find(query: &mut String) {
    query.clear();
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
