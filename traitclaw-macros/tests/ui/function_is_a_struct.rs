use traitclaw::*;

/// Finds things.
#[tool_fn]
struct Find;

fn main() {}
