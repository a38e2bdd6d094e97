use traitclaw::*;

/// Finds things.
#[derive(Tool)]
#[serde(tag = "by")]
enum Find {
    ById(u64),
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
