use super::*;
use crate::ToolDefinition;

fn verdict(kind: &str, rule: &str, tool: &'static str) -> Verdict {
    let permissions = serde_json::json!({"mode": "read-only", kind: [rule]});
    let permissions: Permissions = serde_json::from_value(permissions).unwrap();
    permissions.judge(&ToolDefinition::new(tool, "", "{}"), &Access::default())
}

#[test]
fn one_rule_covers_a_whole_mcp_server() {
    for (rule, tool, denied, allowed) in [
        ("files__*", "files__read", true, true),
        ("mcp__files", "files__read", true, true),
        ("mcp__files__*", "files__read", true, true),
        ("mcp__files__read", "files__read", true, true),
        ("mcp__read", "mcp__read", true, true),
        ("*", "files__read", true, true),
        ("Files__*", "files__read", true, false),
        ("files__*", "filestore__read", false, false),
        ("mcp__files", "filestore__read", false, false),
        ("mcp__Bash", "Bash", false, false),
        ("mcp__files__read", "files__write", false, false),
    ] {
        assert_eq!(matches!(verdict("deny", rule, tool), Verdict::Deny(_)), denied, "{rule}");
        assert_eq!(verdict("allow", rule, tool) == Verdict::Allow, allowed, "{rule}");
    }
    for text in ["files__*(a)", "*__read", "files**"] {
        assert!(text.parse::<Rule>().is_err(), "{text}");
    }
}

#[test]
fn a_pattern_that_a_tool_cannot_match_denies_it_and_allows_nothing() {
    assert!(matches!(verdict("deny", "refund(EUR)", "refund"), Verdict::Deny(_)));
    assert!(matches!(verdict("deny", "refund(EUR)", "pay"), Verdict::Ask(_)));
    assert!(matches!(verdict("allow", "refund(EUR)", "refund"), Verdict::Ask(_)));
}
