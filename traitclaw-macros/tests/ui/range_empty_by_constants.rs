use traitclaw::*;

const MOST: u8 = 5;

/// Finds things.
#[derive(Tool)]
struct Find {
    #[schemars(range(min = 10, max = MOST))]
    limit: u8,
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
