use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find {
    #[tool(read_only)]
    query: String,
}

#[async_trait]
impl ToolExecute for Find {
    type Output = String;

    async fn execute(&self) -> Result<Self::Output, ToolError> {
        unimplemented!()
    }
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
