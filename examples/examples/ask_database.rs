//! Answers questions from a real SQLite database, through a tool with state.
//!
//! `cargo run -p traitclaw-examples --example ask_database -- "Who has spent the most?"`

use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;
use traitclaw::prelude::*;
use traitclaw::testing::{ScriptedModel, text_reply};

const SHOP: &str = "
    CREATE TABLE orders (customer TEXT, item TEXT, euros INTEGER);
    INSERT INTO orders VALUES ('Ann', 'kayak', 900), ('Bo', 'paddle', 120), ('Ann', 'map', 15), ('Cy', 'tent', 430);";

/// Run one SELECT on the table orders(customer, item, euros)
#[tool_fn(read_only)]
fn query(
    /// The query, in SQLite's SQL
    sql: &str,
    #[tool(state)] shop: Arc<Mutex<Connection>>,
) -> anyhow::Result<Vec<Value>> {
    let shop = shop.lock().map_err(|_| anyhow::anyhow!("an earlier query crashed"))?;
    // As a subquery, the model's text can only ever be a SELECT.
    let mut statement =
        shop.prepare(&format!("SELECT * FROM ({}) LIMIT 50", sql.trim().trim_end_matches(';')))?;
    let columns = statement.column_count();
    let rows = statement
        .query_map([], |row| (0..columns).map(|column| row.get_ref(column).map(cell)).collect())?;
    Ok(rows.collect::<Result<_, _>>()?)
}

fn cell(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let shop = Connection::open_in_memory()?;
    shop.execute_batch(SHOP)?;

    let biggest =
        "SELECT customer, sum(euros) AS total FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 1";
    let script = ScriptedModel::from_fn(|sent| Ok(text_reply(sent.last_text())))
        .calls("query", json!({"sql": biggest}));
    let agent = traitclaw_examples::agent_or_script(script)
        .tool(Query.with(Arc::new(Mutex::new(shop))))
        .build()?;

    let question = std::env::args().nth(1).unwrap_or_else(|| "Who has spent the most?".into());
    println!("{}", agent.run(question).await?.content);
    Ok(())
}
