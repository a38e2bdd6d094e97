use traitclaw::*;

struct Find;

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
