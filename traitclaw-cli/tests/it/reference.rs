//! The book's reference of the built-in tools, which is made from the tools themselves.

use serde_json::Value;

use crate::support::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../book/src/tool-reference.md");
const UPDATE: &str = "TRAITCLAW_UPDATE_REFERENCE";
const HEAD: &str = "# Tool reference

Each built-in tool as a model sees it. \"Needs\" is the mode that the tool declares; one call may need
more or less (see [Permissions](permissions.md)). This page is generated: after changing a tool, run
`TRAITCLAW_UPDATE_REFERENCE=1 cargo test -p traitclaw-cli reference`.
";

fn type_of(schema: &Value) -> String {
    if let Some(values) = schema["enum"].as_array() {
        let values: Vec<_> =
            values.iter().filter_map(Value::as_str).map(|v| format!("`{v}`")).collect();
        return values.join(", ");
    }
    let branches = schema["anyOf"].as_array().into_iter().flatten().map(type_of);
    let types =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let types = types.iter().filter_map(Value::as_str).map(|name| match name {
        "array" => format!("list of {}", type_of(&schema["items"])),
        name => name.into(),
    });
    branches.chain(types).filter(|name| name != "null").collect::<Vec<_>>().join(" or ")
}

/// A row for each property, the required ones first.
fn rows(schema: &Value, prefix: &str) -> String {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let place = |name: &str| required.iter().position(|required| required == name);
    let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    properties.sort_by_key(|(name, _)| (place(name).unwrap_or(usize::MAX), *name));
    let row = |(name, schema): (&String, &Value)| {
        let meaning = schema["description"].as_str().unwrap_or_default().trim();
        let meaning = meaning.replace('|', "\\|").replace('*', "\\*").replace('\n', "<br>");
        let (kind, needed) = (type_of(schema), if place(name).is_some() { "yes" } else { "no" });
        let inner = rows(&schema["items"], &format!("{prefix}{name}[]."));
        format!("| `{prefix}{name}` | {kind} | {needed} | {meaning} |\n{inner}")
    };
    properties.into_iter().map(row).collect()
}

#[test]
fn the_reference_is_up_to_date() {
    let mut page = HEAD.to_owned();
    for tool in Desk::new().run(&["tools", "list", "--output", "json"]).json().as_array().unwrap() {
        let [name, description, needs] =
            ["name", "description", "permission"].map(|key| tool[key].as_str().unwrap());
        page += &format!("\n## {name}\n\n{description}\n\nNeeds: `{needs}`.\n");
        let rows = rows(&tool["input_schema"], "");
        if !rows.is_empty() {
            page +=
                &format!("\n| parameter | type | required | meaning |\n|---|---|---|---|\n{rows}");
        }
    }
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let written = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(written == page, "book/src/tool-reference.md is stale; run this test with {UPDATE}=1");
}
