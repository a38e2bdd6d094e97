use traitclaw::*;

#[derive(Param, serde::Deserialize)]
enum Filter {
    Word(String),
    Not(Box<Self>),
}

fn main() {}
