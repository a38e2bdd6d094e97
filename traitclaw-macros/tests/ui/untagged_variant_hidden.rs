use traitclaw::*;

#[derive(Param, ::serde::Deserialize)]
#[serde(untagged)]
enum Who {
    Name { name: String },
    Full { name: String, city: String },
}

/// Finds someone.
#[derive(Tool)]
struct Find {
    who: Who,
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
