use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use crate::harness::{Project, as_saved};

fn tree() -> Project {
    Project::new(&[
        (".gitignore", "\u{feff}target/\r\n*.log\r\n"),
        (".git/HEAD", "moss"),
        (".hidden/a.md", "moss\n"),
        ("build.log", "moss"),
        ("data.bin", "\0moss"),
        ("src/a.rs", "one\nmoss\ntwo\nthree\nfour\nMOSS moss\n"),
        ("src/[id]/b.py", "Moss\n"),
        ("target/c.rs", "moss"),
    ])
}

#[tokio::test]
async fn grep_has_its_modes_and_filters() {
    let project = tree();
    for (mut arguments, expected) in [
        (json!({}), ".hidden/a.md\nsrc/a.rs"),
        (json!({"output_mode": "count", "path": ""}), ".hidden/a.md:1\nsrc/a.rs:2"),
        (json!({"-i": true, "path": "src"}), "src/[id]/b.py\nsrc/a.rs"),
        (json!({"case_insensitive": true, "type": "py"}), "src/[id]/b.py"),
        (json!({"type": "rs"}), "src/a.rs"),
        (json!({"glob": "*.{rs,log}"}), "src/a.rs"),
        (json!({"glob": "!src"}), ".hidden/a.md"),
        (json!({"path": "build.log"}), "build.log"),
        (
            json!({"output_mode": "content", "path": "src/a.rs", "-C": 1}),
            "src/a.rs-1-one\nsrc/a.rs:2:moss\nsrc/a.rs-3-two\n--\nsrc/a.rs-5-four\nsrc/a.rs:6:MOSS moss",
        ),
    ] {
        arguments["pattern"] = "moss".into();
        assert_eq!(project.ok("Grep", arguments.clone()).await, expected, "{arguments}");
    }
}

#[tokio::test]
async fn grep_names_what_is_wrong() {
    let project = tree();
    project.fails("Grep", json!({"pattern": "f("}), "regular expression").await;
    project.fails("Grep", json!({"pattern": ""}), "blank").await;
    project.fails("Grep", json!({"pattern": "a", "type": "nothing"}), "nothing").await;
    project.fails("Grep", json!({"pattern": "a", "path": "nowhere"}), "does not exist").await;
    project.fails("Grep", json!({"pattern": "a", "path": "data.bin"}), "binary").await;
}

#[tokio::test]
async fn grep_finds_the_same_however_the_file_was_saved() {
    let project = Project::new(&[]);
    for bytes in as_saved("zwö\nb\nzwö\n") {
        project.put("a", &bytes);
        let found = project.ok("Grep", json!({"pattern": "^zwö$", "output_mode": "content"})).await;
        assert_eq!(found, "a:1:zwö\na:3:zwö", "{bytes:?}");
        let across = json!({"pattern": r"ö\nb", "multiline": true, "output_mode": "content"});
        assert_eq!(project.ok("Grep", across).await, "a:1:zwö\na:2:b", "{bytes:?}");
    }
}

#[tokio::test]
async fn grep_pages_in_a_stable_order() {
    let project = Project::new(&[]);
    let names: Vec<_> = (0..90).map(|n| format!("{}/{}", n / 10, n % 10)).collect();
    names.iter().for_each(|name| project.put(name, "x\nx\n"));
    let expected: Vec<_> =
        names.iter().flat_map(|name| [1, 2].map(|n| format!("{name}:{n}:x"))).collect();
    for (offset, lines) in (0..).step_by(75).zip(expected.chunks(75)) {
        let arguments =
            json!({"pattern": "x", "output_mode": "content", "head_limit": 75, "offset": offset});
        let text = project.ok("Grep", arguments).await;
        assert_eq!(text.lines().take(75).collect::<Vec<_>>(), lines);
        assert_eq!(text.contains("of 180 lines"), lines.len() == 75);
    }
}

#[tokio::test]
async fn grep_shows_the_match_in_a_long_line() {
    let project = Project::new(&[("a", &format!("{0}moss{0}", "雪".repeat(9000)))]);
    let text = project.ok("Grep", json!({"pattern": "moss", "output_mode": "content"})).await;
    assert!(
        text.starts_with("a:1:[...] 雪") && text.contains("moss") && text.len() < 600,
        "{text}"
    );
}

#[tokio::test]
async fn glob_honours_ignore_files() {
    let project = tree();
    let absolute = format!("{}/*.rs", project.path("src").display());
    for pattern in ["**/*.rs", "./src/*.rs", "*/a.rs", "src/a.rs", "**/*.{rs,log}", &absolute] {
        assert_eq!(project.ok("Glob", json!({"pattern": pattern})).await, "src/a.rs", "{pattern}");
    }
    assert_eq!(
        project.ok("Glob", json!({"pattern": "[id]/*", "path": "src"})).await,
        "src/[id]/b.py"
    );
    for pattern in ["*.rs", "nowhere/*"] {
        assert!(
            project.ok("Glob", json!({"pattern": pattern})).await.starts_with("No files"),
            "{pattern}"
        );
    }
    assert_eq!(project.ok("Glob", json!({"pattern": "target/*"})).await, "target/c.rs");
    project.fails("Glob", json!({"pattern": "*", "path": "nowhere"}), "does not exist").await;
}

#[tokio::test]
async fn glob_lists_the_newest_first_and_says_when_it_cuts() {
    let project = Project::new(&[]);
    for n in 0..230 {
        let file = std::fs::File::create(project.path(&n.to_string())).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(n)).unwrap();
    }
    let text = project.ok("Glob", json!({"pattern": "*"})).await;
    assert!(
        text.starts_with("229\n228\n") && text.contains("\n30\n[") && text.contains("200 of 230")
    );
}

#[tokio::test]
async fn a_stray_nul_does_not_hide_the_rest_of_a_log() {
    let project = Project::new(&[("log", &format!("{}\0\nmoss\n", "line\n".repeat(50_000)))]);
    let found = project.ok("Grep", json!({"pattern": "moss", "output_mode": "content"})).await;
    assert_eq!(found, "log:50002:moss");
}
