//! A derived tool with nested arguments, a constraint and state, beside a tool made of a function.
//!
//! `cargo run -p traitclaw-examples --example derive`

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use traitclaw::prelude::*;
use traitclaw::testing::ScriptedModel;

#[derive(Debug, Clone, Copy, Param, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Seating {
    /// Only when the forecast is dry
    Terrace,
    Inside,
}

#[derive(Debug, Clone, Param, Serialize)]
struct Booking {
    guests: u8,
    seating: Seating,
}

/// Books a table for tonight.
#[derive(Tool)]
struct BookTable {
    /// How many people are coming
    #[schemars(range(min = 1, max = 8))]
    guests: u8,
    seating: Option<Seating>,
    #[tool(state)]
    diary: Arc<Mutex<Vec<Booking>>>,
}

#[async_trait]
impl ToolExecute for BookTable {
    type Output = Booking;

    async fn execute(&self) -> Result<Booking, ToolError> {
        let seating = self.seating.unwrap_or(Seating::Inside);
        let booking = Booking { guests: self.guests, seating };
        self.diary.lock().map_err(|_| "the diary is unavailable")?.push(booking.clone());
        Ok(booking)
    }
}

/// Says how many tables are booked for tonight.
#[tool_fn(read_only)]
fn count_bookings(#[tool(state)] diary: Arc<Mutex<Vec<Booking>>>) -> Result<usize, &'static str> {
    Ok(diary.lock().map_err(|_| "the diary is unavailable")?.len())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    println!("The compiler made this schema:\n{}\n", BookTable::SCHEMA);

    let script = ScriptedModel::new()
        .calls("book_table", json!({"guests": 12}))
        .calls("book_table", json!({"guests": 8, "seating": "terrace"}))
        .calls("count_bookings", json!({}))
        .says("The largest table seats eight, so I booked that.");
    let diary = Arc::new(Mutex::new(Vec::new()));
    let agent = traitclaw_examples::agent_or_script(script)
        .tool(BookTable.with(diary.clone()))
        .tool(CountBookings.with(diary))
        .build()?;

    let output = agent.run("Book a table for twelve.").await?;
    for call in &output.tool_calls {
        println!("{}: {}", call.name, call.result.as_deref().unwrap_or_default());
    }
    println!("\n{}", output.content);
    Ok(())
}
