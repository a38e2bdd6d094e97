use traitclaw::*;

struct Store;

impl Store {
    /// Finds things.
    #[tool_fn]
    fn find(&self) {}
}

fn main() {}
