use traitclaw::*;

fn parse<'de, D: serde::Deserializer<'de>>(_: D) -> Result<String, D::Error> {
    unimplemented!()
}

/// Finds things.
#[derive(Tool)]
struct Find {
    #[serde(deserialize_with = "parse")]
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
