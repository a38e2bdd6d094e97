use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find<T> {
    #[tool(state)]
    store: T,
}

fn main() {
    let _ = StaticRegistry::new().tool(Find.with(1));
}
