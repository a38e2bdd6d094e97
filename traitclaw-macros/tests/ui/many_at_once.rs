use traitclaw::*;

#[derive(Tool)]
#[tool(name = "a b", concurent)]
struct Find {
    #[schemars(range(min = 2, max = 1))]
    limit: u8,
    #[serde(rename = "limit")]
    #[schemars(regex(pattern = "("))]
    query: String,
    log: std::fs::File,
    #[schemars(length(max = 1))]
    all: bool,
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
