use traitclaw::*;

#[derive(Param, serde::Deserialize)]
struct Filter {
    #[tool(state)]
    database: String,
}

fn main() {}
