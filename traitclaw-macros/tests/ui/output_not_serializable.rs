use traitclaw::*;

struct Invoice;

/// Finds things.
#[derive(Tool)]
struct Find {
    query: String,
}

#[async_trait]
impl ToolExecute for Find {
    type Output = Vec<Invoice>;

    async fn execute(&self) -> Result<Self::Output, ToolError> {
        unimplemented!()
    }
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
