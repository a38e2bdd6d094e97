use traitclaw::*;

#[derive(Param)]
union Bits {
    whole: u32,
}

fn main() {}
