use traitclaw::*;

struct Invoice;

/// Finds things.
#[tool_fn]
async fn find() -> Result<Invoice, ToolError> {
    Ok(Invoice)
}

fn main() {
    let _ = StaticRegistry::new().tool(Find);
}
