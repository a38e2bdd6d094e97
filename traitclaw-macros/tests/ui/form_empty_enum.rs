use traitclaw::*;

#[derive(Param)]
enum Never {}

fn main() {}
