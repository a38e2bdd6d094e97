use traitclaw::*;

/// Finds things.
#[tool_fn]
fn find(log: std::fs::File) {
    drop(log);
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
