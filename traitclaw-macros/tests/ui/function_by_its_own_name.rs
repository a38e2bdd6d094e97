use traitclaw::*;

/// Finds things.
#[tool_fn]
fn find() {}

fn main() {
    let _ = StaticRegistry::new().tool(find);
}
