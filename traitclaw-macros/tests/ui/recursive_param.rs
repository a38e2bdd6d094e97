use traitclaw::*;

#[derive(Param, serde::Deserialize)]
struct Tree {
    children: Vec<Tree>,
}

fn main() {}
