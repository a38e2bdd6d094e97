//! `#[tool(..)]`: policy, state and context.
#![allow(dead_code, reason = "fields are read through `Debug`")]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;
use traitclaw_core::{
    ErasedTool, Permission, Tool, ToolContext, ToolError, ToolExecute, ToolPolicy, async_trait,
};

use super::{call, echo, schema};

const PATIENCE: Duration = Duration::from_secs(7);

macro_rules! policies {
    ($($name:ident: ($($options:tt)*) => $policy:expr;)*) => {$(
        #[test]
        fn $name() {
            #[derive(Debug, Tool)]
            #[tool(description = "Declares")]
            #[tool($($options)*)]
            struct Declare;
            echo!(Declare);
            assert_eq!(Declare.definition().policy, $policy);
        }
    )*};
}

const NONE: ToolPolicy = ToolPolicy::new();

policies! {
    nothing_declared: () => NONE;
    read_only: (read_only) => NONE.read_only();
    switched_off: (read_only = false, approval = false) => NONE;
    permission_wins_in_any_order: (permission = "full-access", read_only)
        => NONE.read_only().permission(Permission::FullAccess);
    flags: (approval, concurrent, idempotent) => NONE.approval().concurrent().idempotent();
    seconds: (timeout = 30) => NONE.timeout(Duration::from_secs(30));
    fraction: (timeout = 0.25) => NONE.timeout(Duration::from_millis(250));
    milliseconds: (timeout = "300ms") => NONE.timeout(Duration::from_millis(300));
    minutes: (timeout = "2m") => NONE.timeout(Duration::from_secs(120));
    constant: (timeout = PATIENCE) => NONE.timeout(PATIENCE);
    chosen_crate: (crate = traitclaw_core, name = "Other-name") => NONE;
}

#[tokio::test]
async fn state_and_context_are_supplied_and_hidden() {
    /// Counts.
    #[derive(Tool)]
    struct Count {
        by: u32,
        #[tool(state)]
        total: Arc<AtomicU32>,
        #[tool(context)]
        cx: ToolContext,
    }

    #[async_trait]
    impl ToolExecute for Count {
        type Output = String;

        async fn execute(&self) -> Result<String, ToolError> {
            self.total.fetch_add(self.by, Relaxed);
            Ok(self.cx.call().name.clone())
        }
    }

    let total = Arc::new(AtomicU32::new(1));
    let tool = Count.with(total.clone());
    assert_eq!(schema(tool.clone())["properties"].as_object().unwrap().len(), 1);
    assert_eq!(call(tool, json!({"by": 2, "total": 50})).await.unwrap(), "count");
    assert_eq!(total.load(Relaxed), 3);
}

#[tokio::test]
async fn several_pieces_of_state_are_a_tuple_and_stay_out_of_debug() {
    #[derive(Debug, Clone)]
    struct Private(&'static str);

    /// Greets.
    #[derive(Debug, Tool)]
    #[allow(unreachable_pub)]
    pub struct Greet {
        #[tool(state)]
        key: Private,
        #[tool(state)]
        shown: Arc<dyn std::fmt::Debug + Send + Sync>,
    }
    echo!(Greet);
    let tool = Greet.with((Private("secret"), Arc::new(1)));
    assert!(!format!("{tool:?}").contains("secret"));
    assert_eq!(
        call(tool, json!({})).await.unwrap(),
        r#"Greet { key: Private("secret"), shown: 1 }"#
    );
}

#[test]
fn the_preview_is_the_tools_own() {
    /// Drops a table.
    #[derive(Tool)]
    struct DropTable {
        table: String,
    }

    #[async_trait]
    impl ToolExecute for DropTable {
        type Output = ();

        async fn execute(&self) -> Result<(), ToolError> {
            Ok(())
        }

        fn preview(&self) -> Option<String> {
            Some(format!("drop {}", self.table))
        }
    }

    let prepared = DropTable.prepare(r#"{"table":"a"}"#, &ToolContext::default()).unwrap();
    assert_eq!(prepared.preview().unwrap(), "drop a");
}
