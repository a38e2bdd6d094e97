use traitclaw::*;

/// Finds things.
#[tool_fn]
fn find((x, y): (u8, u8)) -> u8 {
    x + y
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
