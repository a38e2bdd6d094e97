use traitclaw::*;

#[derive(Param, serde::Deserialize)]
struct Paging {
    page: u8,
}

/// Finds things.
#[derive(Tool)]
struct Find {
    #[serde(flatten)]
    paging: Option<Paging>,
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
