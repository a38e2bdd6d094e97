use traitclaw::*;

/// Finds things.
#[derive(Tool)]
#[serde(deny_unknown_fields)]
struct Find {
    #[serde(flatten)]
    rest: std::collections::HashMap<String, u8>,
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
