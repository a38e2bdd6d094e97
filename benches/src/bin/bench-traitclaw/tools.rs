//! The workloads' tools, derived.

use traitclaw::FnTool;
use traitclaw::prelude::*;
use traitclaw_benches::harness::{DESCRIPTION, Search, WORK, search};

/// The workload's tools. Those past the fifty derived ones are made at run time.
pub(crate) fn all() -> StaticRegistry {
    let derived = derived();
    let more = (derived.len()..).map(|n| -> Box<dyn ErasedTool> {
        Box::new(FnTool::new(
            format!("tool_{n}"),
            DESCRIPTION,
            Search::schema(),
            |arguments, _| async { Ok(serde_json::from_value::<Search>(arguments)?.run().await) },
        ))
    });
    derived.into_iter().chain(more).take(WORK.tools).collect()
}

macro_rules! tools {
    ($($tool:ident $name:literal)*) => {
        $(
            /// Search the records and return those that match.
            #[derive(Tool)]
            #[tool(name = $name, read_only)]
            struct $tool {
                /// What to search for
                query: String,
                /// Where to search
                path: String,
                /// Most records to return
                limit: u32,
                /// Records to skip
                offset: u32,
                /// Match exactly
                exact: bool,
            }

            #[async_trait]
            impl ToolExecute for $tool {
                type Output = String;
                async fn execute(&self) -> Result<String, ToolError> {
                    Ok(search(&self.query, &self.path, self.limit, self.offset, self.exact).await)
                }
            }
        )*

        fn derived() -> Vec<Box<dyn ErasedTool>> {
            vec![$(Box::new($tool)),*]
        }
    };
}

tools! {
    T0 "tool_0" T1 "tool_1" T2 "tool_2" T3 "tool_3" T4 "tool_4"
    T5 "tool_5" T6 "tool_6" T7 "tool_7" T8 "tool_8" T9 "tool_9"
    T10 "tool_10" T11 "tool_11" T12 "tool_12" T13 "tool_13" T14 "tool_14"
    T15 "tool_15" T16 "tool_16" T17 "tool_17" T18 "tool_18" T19 "tool_19"
    T20 "tool_20" T21 "tool_21" T22 "tool_22" T23 "tool_23" T24 "tool_24"
    T25 "tool_25" T26 "tool_26" T27 "tool_27" T28 "tool_28" T29 "tool_29"
    T30 "tool_30" T31 "tool_31" T32 "tool_32" T33 "tool_33" T34 "tool_34"
    T35 "tool_35" T36 "tool_36" T37 "tool_37" T38 "tool_38" T39 "tool_39"
    T40 "tool_40" T41 "tool_41" T42 "tool_42" T43 "tool_43" T44 "tool_44"
    T45 "tool_45" T46 "tool_46" T47 "tool_47" T48 "tool_48" T49 "tool_49"
}
