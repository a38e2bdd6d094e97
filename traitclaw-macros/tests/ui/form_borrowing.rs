use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find<'a> {
    query: &'a str,
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
