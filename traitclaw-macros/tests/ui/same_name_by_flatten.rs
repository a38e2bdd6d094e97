use traitclaw::*;

#[derive(Param, serde::Deserialize)]
struct Paging {
    page: u8,
}

/// Finds things.
#[derive(Tool)]
struct Find {
    page: u8,
    #[serde(flatten)]
    paging: Paging,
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
