use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find(String);

fn main() {}
