use serde_json::json;

use crate::harness::{Project, as_saved, file};

#[tokio::test]
async fn text_reads_the_same_however_it_was_saved() {
    let project = Project::new(&[]);
    for bytes in as_saved("a\nsnow 雪\n\nend\n") {
        project.put("a.txt", &bytes);
        let expected = "     1\ta\n     2\tsnow 雪\n     3\t\n     4\tend\n";
        assert_eq!(project.read("a.txt").await, expected, "{bytes:?}");
    }
}

#[tokio::test]
async fn following_the_offsets_gives_every_line_once() {
    let lines: Vec<_> = (1..=3000).map(|n| format!("{n} {}", "x".repeat(70))).collect();
    let project = Project::new(&[("a.txt", &lines.join("\n"))]);
    let mut seen = Vec::new();
    loop {
        let text =
            project.ok("Read", json!({"file_path": "a.txt", "offset": seen.len() + 1})).await;
        seen.extend(text.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())));
        if !text.contains(&format!("offset {}.", seen.len() + 1)) {
            break;
        }
    }
    assert_eq!(seen, lines);
    let past = project.ok("Read", json!({"file_path": "a.txt", "offset": u64::MAX - 1})).await;
    assert!(past.contains("last line is 3000"), "{past}");
}

#[tokio::test]
async fn a_long_line_is_cut_between_characters() {
    let project = Project::new(&[("a.txt", &format!("{}\nnext", "雪".repeat(100_000)))]);
    let text = project.read("a.txt").await;
    assert!(text.ends_with("雪 [... line cut]\n     2\tnext\n"), "{text}");
}

#[tokio::test]
async fn what_is_not_text_gets_a_clear_word() {
    let project = Project::new(&[("src/main.rs", ""), ("a.bin", "\x7fELF\0\0")]);
    project.fails("Read", file("src"), "folder").await;
    project.fails("Read", file("a.bin"), "binary").await;
    project.fails("Read", file(" "), "blank").await;
    project.fails("Read", file("src/mian.rs"), "Did you mean src/main.rs?").await;
    assert_eq!(project.read("src/main.rs").await, "[The file is empty.]");
    project.put("old.txt", b"caf\xe9\n");
    assert!(project.read("old.txt").await.contains("not UTF-8"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_pipe_is_refused_and_not_waited_for() {
    let project = Project::new(&[]);
    assert!(
        std::process::Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success()
    );
    project.fails("Read", file("pipe"), "pipe or socket").await;
    project.fails("Grep", json!({"pattern": "a", "path": "pipe"}), "pipe or socket").await;
    assert_eq!(project.ok("Grep", json!({"pattern": "a"})).await, "No matches found.");
}

#[tokio::test]
async fn images_are_known_by_their_content() {
    let project = Project::new(&[]);
    project.put("a.JPG", b"\x89PNG\r\n\x1a\nrest");
    project.put("b", b"\xff\xd8\xff\xe0rest");
    for (path, media_type) in [("a.JPG", "image/png"), ("b", "image/jpeg")] {
        let result = project.call("Read", file(path)).await;
        assert_eq!(result.content[0].as_media().unwrap().media_type(), media_type);
    }
}

#[tokio::test]
async fn sleep_ends_when_the_run_is_cancelled() {
    let mut project = Project::new(&[]);
    assert_eq!(project.ok("Sleep", json!({"duration_ms": 1})).await, "Slept for 1 ms.");
    project.fails("Sleep", json!({"duration_ms": u64::MAX}), "at most").await;
    let (mut gate, token) =
        (traitclaw_core::driver::Gate::default(), traitclaw_core::CancellationToken::new());
    gate.cancellation = Some(token.clone());
    project.gate = gate.into();
    let sleeping = project.call("Sleep", json!({"duration_ms": 300_000}));
    let (result, ()) = tokio::join!(biased; sleeping, async { token.cancel() });
    assert_eq!(result.failure, Some(traitclaw_core::Failure::Interrupted));
}
