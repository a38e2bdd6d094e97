use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find {
    query: String,
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
