use traitclaw::*;

/// Finds things.
#[derive(Tool)]
#[serde(untagged)]
enum Find {
    ById {
        #[schemars(range(min = 1))]
        id: u64,
    },
    ByOffset {
        id: i64,
    },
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
