use traitclaw::*;

#[derive(Param, ::serde::Deserialize)]
#[serde(untagged)]
enum Place {
    ById {
        #[schemars(range(min = 1))]
        id: u64,
    },
    ByOffset {
        id: i64,
    },
}

/// Finds things.
#[derive(Tool)]
struct Find {
    place: Place,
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
