use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find;

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
