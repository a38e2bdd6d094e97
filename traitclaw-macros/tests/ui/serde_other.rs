use traitclaw::*;

#[derive(Param, serde::Deserialize)]
enum Colour {
    Red,
    #[serde(other)]
    Unknown,
}

fn main() {}
