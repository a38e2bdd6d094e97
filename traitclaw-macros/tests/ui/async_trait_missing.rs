use traitclaw::*;

/// Finds things.
#[derive(Tool)]
struct Find {
    query: String,
}

impl ToolExecute for Find {
    type Output = String;

    async fn execute(&self) -> Result<Self::Output, ToolError> {
        unimplemented!()
    }
}

struct ByHand;

impl Tool for ByHand {
    fn name(&self) -> &str {
        "by_hand"
    }

    fn description(&self) -> &str {
        "Is written by hand"
    }

    fn input_schema(&self) -> serde_json::Value {
        unimplemented!()
    }

    async fn execute(&self, _: serde_json::Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        unimplemented!()
    }
}

impl Hook for ByHand {
    async fn before_prompt(&self, _: &mut Prompt, _: &Values) -> Result<(), Refusal> {
        unimplemented!()
    }
}

impl Approver for ByHand {
    async fn approve(&self, _: &Pending, _: &ToolContext) -> Decision {
        unimplemented!()
    }
}

fn main() {
    let _ = StaticRegistry::new().tool(Find).tool(ByHand);
}
