//! The workspace guard, path rules, and secret and protected files.

use std::sync::Arc;

use serde_json::json;
use traitclaw_core::Decision;
use traitclaw_core::driver::Gate;

use crate::harness::{Project, edit, file, write};

const APPROVAL: &str = "needs approval";

#[tokio::test]
async fn nothing_outside_the_workspace_is_reached_in_any_mode() {
    let project = Project::new(&[("../outside", "x"), ("../project-2/a", "x"), ("in/a", "x")]);
    let project = project.under(json!({"mode": "full-access"}));
    let absolute = project.path("../project-2/a").canonicalize().unwrap();
    for path in ["../outside", "in/../../outside", "../new", absolute.to_str().unwrap()] {
        project.fails("Read", file(path), "outside the workspace").await;
        project.fails("Write", write(path, "y"), "outside the workspace").await;
        project.fails("Grep", json!({"pattern": "x", "path": path}), "outside the workspace").await;
    }
    project.fails("Glob", json!({"pattern": "../*"}), "outside the workspace").await;
    project.fails("Write", write("no/../../new", "y"), "does not exist").await;
    assert!(!project.path("../new").exists());
    project.read(project.path("in/../in/a").to_str().unwrap()).await;
}

#[cfg(unix)]
#[tokio::test]
async fn links_lead_neither_outside_nor_round_a_rule() {
    let project =
        Project::new(&[("../away/a", "x"), (".env", "x"), ("private/a", "x"), ("b", "x")]);
    let links = [
        ("out", "../away"),
        ("dangling", "../away/new"),
        ("env", ".env"),
        ("p", "private"),
        ("loop", "loop"),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    project.fails("Read", file("out/a"), "outside").await;
    project.fails("Write", write("out/new", "y"), "outside").await;
    project.fails("Write", write("dangling", "y"), "symbolic link").await;
    project.fails("Read", file("loop"), "symbolic link").await;
    project.fails("Read", file("env"), APPROVAL).await;
    assert!(!project.path("../away/new").exists());
    for (rule, path) in [("Read(private/**)", "p/a"), ("Read(p/**)", "private/a")] {
        let project = project.under(json!({"deny": [rule]}));
        project.fails("Read", file(path), "denies").await;
        assert!(project.ok("Grep", json!({"pattern": "x"})).await.starts_with("b\n["));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_that_appears_after_the_gate_has_judged_is_not_followed() {
    let project = Project::new(&[("a", "open"), (".env", "hidden")]);
    let call = traitclaw_core::ToolCall::new("1", "Read", file("a").to_string());
    let admitted = project.gate.admit(&project.tools, call.into()).await.unwrap();
    std::fs::remove_file(project.path("a")).unwrap();
    std::os::unix::fs::symlink(".env", project.path("a")).unwrap();
    let outcome = format!("{:?}", admitted.run().await);
    assert!(outcome.contains("symbolic link") && !outcome.contains("hidden"), "{outcome}");
}

#[tokio::test]
async fn every_spelling_of_a_deny_rule_hides_the_file() {
    let project = Project::new(&[("data/[id]/key.txt", "x"), ("open.md", "x")]);
    let absolute = format!("{}/**", project.path("data").display());
    let patterns = [
        "data/**",
        "data",
        "data/",
        "./data/*",
        "/data/**",
        "DATA/**",
        "*.txt",
        "**/key.*",
        "data/[id]/*",
        &absolute,
    ];
    for pattern in patterns {
        let project =
            project.under(json!({"deny": [format!("Read({pattern})")], "allow": ["Read"]}));
        project.fails("Read", file("./data/../data/[id]/key.txt"), "denies").await;
        project.fails("Edit", edit("data/[id]/key.txt", "x", "y"), "denies").await;
        assert_eq!(project.ok("Grep", json!({"pattern": "x"})).await, "open.md", "{pattern}");
        assert_eq!(project.ok("Glob", json!({"pattern": "**/*"})).await, "open.md", "{pattern}");
    }
}

#[tokio::test]
async fn a_parents_rules_hold_for_a_sub_agent() {
    let parent =
        Project::new(&[("a", "x"), ("b", "x"), (".env", "x")]).under(json!({"deny": ["Read(a)"]}));
    let child = parent.under(json!({"mode": "full-access"}));
    let mut gate = Gate::new(child.gate.conversation.clone(), child.gate.permissions.clone());
    gate.parent = Some(parent.gate.clone());
    let mut child = child;
    child.gate = Arc::new(gate);
    child.fails("Read", file("a"), "denies").await;
    child.fails("Read", file(".env"), APPROVAL).await;
    assert!(child.ok("Grep", json!({"pattern": "x"})).await.starts_with("b\n["));
}

#[tokio::test]
async fn rules_about_writing_bind_every_tool_that_writes() {
    let project = Project::new(&[("vendor/a", "x")]);
    let denied = project.under(json!({"deny": ["Edit(vendor/**)"]}));
    denied.read("vendor/a").await;
    denied.fails("Write", write("vendor/a", "y"), "denies").await;
    let narrow = project.under(json!({"mode": "read-only", "allow": ["Edit(src/**)", "Read(**)"]}));
    narrow.ok("Write", write("src/a", "y")).await;
    narrow.fails("Write", write("src/../b", "y"), APPROVAL).await;
}

#[tokio::test]
async fn secrets_need_approval_unless_a_rule_names_them() {
    let secrets = [".env", "app/.ENV.local", "tls/site.pem", ".aws/credentials"];
    let project = Project::new(&secrets.map(|path| (path, "TOKEN")));
    project.put(".env.example", "TOKEN");
    project.put("py/.env/lib.py", "TOKEN");
    let broad = project.under(json!({"allow": ["Read", "Read(**)", "Grep"]}));
    for path in secrets {
        broad.fails("Read", file(path), "may hold secrets").await;
        broad.fails("Grep", json!({"pattern": "TOKEN", "path": path}), APPROVAL).await;
    }
    let note = "[Files not searched, as reading them needs approval: 4.]";
    let found = broad.ok("Grep", json!({"pattern": "TOKEN"})).await;
    assert_eq!(found, format!(".env.example\npy/.env/lib.py\n{note}"));
    let found = broad.ok("Grep", json!({"pattern": "other"})).await;
    assert_eq!(found, format!("No matches found.\n{note}"));

    project.under(json!({"allow": ["Read(.env)"]})).read(".env").await;
    project.under(json!({"mode": "full-access"})).read(".env").await;
    let approving = project.deciding(Decision::Approve);
    assert_eq!(approving.ok("Grep", json!({"pattern": "TOKEN", "path": ".env"})).await, ".env");
}

#[tokio::test]
async fn approving_a_folder_does_not_open_the_secrets_in_it() {
    let project =
        Project::new(&[("hr/a", "x"), ("hr/.env", "x")]).under(json!({"ask": ["Read(hr)"]}));
    assert!(project.ok("Grep", json!({"pattern": "x"})).await.starts_with("No matches"));
    let approving = project.deciding(Decision::Approve);
    assert!(
        approving.ok("Grep", json!({"pattern": "x", "path": "hr"})).await.starts_with("hr/a\n[")
    );
}

#[tokio::test]
async fn what_runs_code_later_needs_approval_to_write() {
    let project = Project::new(&[]).under(json!({"allow": ["Write", "Write(**)"]}));
    let protected = ".git .git/hooks/pre-commit .GIT/Config sub/.git/modules/m/config traitclaw.toml \
        .cargo/config.toml .github/workflows/ci.yml .env";
    for path in protected.split_whitespace() {
        project.fails("Write", write(path, "x"), APPROVAL).await;
    }
    assert_eq!(project.path("").read_dir().unwrap().count(), 0);
    project.ok("Write", write("src/hooks/config", "x")).await;
}

#[tokio::test]
async fn always_covers_that_file_and_no_other() {
    let project =
        Project::new(&[("[a]/.env", "x"), ("a/.env", "x")]).deciding(Decision::ApproveAlways);
    for (path, questions) in [("[a]/.env", 1), ("[a]/.env", 1), ("a/.env", 2)] {
        project.read(path).await;
        assert_eq!(project.asked().len(), questions, "{path}");
    }
}
