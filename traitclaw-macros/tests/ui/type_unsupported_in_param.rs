use traitclaw::*;

#[derive(Param)]
struct Filter {
    since: std::time::Instant,
}

fn main() {}
