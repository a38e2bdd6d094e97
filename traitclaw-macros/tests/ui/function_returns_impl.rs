use traitclaw::*;

/// Finds things.
#[tool_fn]
fn find() -> impl ToString {
    1
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
