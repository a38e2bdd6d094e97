#!/usr/bin/env bash
# Compares the processor time to compile 200 derived tools with that for the same structs under
# `Deserialize` and `JsonSchema`. Dependencies are built first and not counted.
#
#   benches/derive-build.sh [TOOLS] [ROUNDS]
set -euo pipefail
tools=${1:-200} rounds=${2:-3}
root=$(cd "$(dirname "$0")/.." && pwd)
crate=$root/target/derive-build
mkdir -p "$crate/src/bin"
cp "$root/Cargo.lock" "$crate"
cd "$crate"

cat > Cargo.toml <<TOML
[package]
name = "derive-build"
edition = "2024"

[workspace]

[dependencies]
schemars = "1"
serde = "1"
traitclaw-core = { path = "$root/traitclaw-core" }

[profile.dev]
debug = false
incremental = false
TOML

# program NAME DERIVES USE: the structs, and a `main` that does USE with each, so that each is
# compiled all the way to machine code. An empty USE leaves them defined only.
program() {
    {
        echo '#![allow(unused)] use traitclaw_core::*;'
        for i in $(seq "$tools"); do
            cat <<RUST
/// Finds the records of kind $i that match a query, newest first.
#[derive($2)]
struct T$i {
    /// Words to look for in the title or the body
    query$i: String,
    /// How many records to return
    #[serde(default)]
    limit: u32,
    /// Only records that have all of these tags
    tags: Vec<String>,
    /// Only records changed after this date
    since: Option<String>,
    /// Whether to include archived records
    archived: bool,
}
RUST
            [[ $2 != Tool ]] || cat <<RUST
#[async_trait]
impl ToolExecute for T$i {
    type Output = String;
    async fn execute(&self) -> Result<String, ToolError> { Ok(self.query$i.clone()) }
}
RUST
        done
        echo 'fn main() { use std::hint::black_box;'
        for i in $(seq "$tools"); do echo "${3//NAME/T$i}"; done
        echo '}'
    } > "src/bin/$1.rs"
}

theirs='serde::Deserialize, schemars::JsonSchema'
program defined_ours Tool ''
program defined_theirs "$theirs" ''
program used_ours Tool 'black_box(RegisteredTool::new(NAME));'
program used_theirs "$theirs" \
    'black_box((schemars::schema_for!(NAME), serde_json::from_str::<NAME>(black_box(""))));'

# The least user and system time of any round, in seconds.
seconds() {
    local TIMEFORMAT='%U %S'
    for _ in $(seq "$rounds"); do
        touch "src/bin/$1.rs"
        { time cargo build --quiet --bin "$1" 2>&3; } 3>&2 2>&1
    done | awk '{ if (NR == 1 || $1 + $2 < least) least = $1 + $2 } END { print least }'
}

cargo build --quiet --bins
for case in defined used; do
    awk -v tools="$tools" -v name="$case" -v a="$(seconds "${case}_ours")" -v b="$(seconds "${case}_theirs")" \
        'BEGIN { printf "%d tools, %s: Tool %.2f s, Deserialize + JsonSchema %.2f s, ratio %.2f\n", tools, name, a, b, a / b }'
done
