//! Reads an invoice from a PDF into a Rust type, and checks that it adds up.
//!
//! `cargo run -p traitclaw-examples --example extract_pdf`

use serde::Deserialize;
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;
use traitclaw::tools::Workspace;

#[derive(Debug, Param, Deserialize)]
struct Invoice {
    /// Who must pay
    customer: String,
    /// The price of each line, in euros
    lines: Vec<u32>,
    /// The total, in euros
    total: u32,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let script = ScriptedModel::new().calls("Read", json!({"file_path": "invoice.pdf"})).calls(
        "FinalAnswer",
        json!({"customer": "Oban Kayaks", "lines": [900, 120], "total": 1020}),
    );
    // `Read` gives any model the PDF's text. For one that sees documents, `Content::pdf` in the
    // prompt does it with no tool.
    let agent = traitclaw_examples::agent_or_script(script)
        .workspace(Workspace::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/extract_pdf"))?)
        .tools(ToolAccess::only(["Read"]))
        .build()?;

    let (invoice, output) = agent
        .run_as::<Invoice>("Read the file invoice.pdf and extract the invoice.")
        .validate(|invoice| {
            match invoice.lines.iter().map(|&euros| u64::from(euros)).sum::<u64>() {
                sum if sum == u64::from(invoice.total) => Ok(()),
                sum => Err(format!("the lines add up to {sum}, not to the total")),
            }
        })
        .run_with_output()
        .await?;
    if let Some(text) = output.tool_calls.first().and_then(|call| call.result.as_ref()) {
        println!("{text}");
    }
    println!("{} owes {} euros.", invoice.customer, invoice.total);
    Ok(())
}
