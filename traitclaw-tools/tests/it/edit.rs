use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tokio::task::JoinSet;
use traitclaw_core::Decision;

use crate::harness::{Project, as_saved, edit, write};

#[tokio::test]
async fn f28_edit_keeps_crlf() {
    let project = Project::new(&[("a.txt", "red\r\ngreen\r\nblue\r\n")]);
    project.read("a.txt").await;
    let diff = project.ok("Edit", edit("a.txt", "red\ngreen", "red\nlime")).await;
    assert_eq!(project.text("a.txt"), "red\r\nlime\r\nblue\r\n");
    assert!(diff.contains("\n red\n-green\n+lime\n blue\n"), "{diff}");
}

#[tokio::test(flavor = "multi_thread")]
async fn f28_racing_edits_all_land() {
    let lines = |word: &str| (0..20).map(|n| format!("{word} {n};\n")).collect::<String>();
    let project = Project::new(&[("a.txt", &lines("old"))]);
    project.read("a.txt").await;
    let mut edits = JoinSet::new();
    for n in 0..20 {
        // Half of them come through a `Workspace` of their own, as another process's would.
        let project = if n % 2 == 0 { project.clone() } else { project.clone().options(|w| w) };
        let arguments = edit("a.txt", &format!("old {n};"), &format!("new {n};"));
        edits.spawn(async move { project.ok("Edit", arguments).await });
    }
    edits.join_all().await;
    assert_eq!(project.text("a.txt"), lines("new"));
}

#[tokio::test]
async fn changes_keep_the_way_that_the_file_was_saved() {
    let project = Project::new(&[]);
    for (before, after) in as_saved("one\nzwö\nend\n").into_iter().zip(as_saved("1\n雪\n3\nend\n"))
    {
        for (tool, arguments) in
            [("Edit", edit("a", "one\nzwö", "1\n雪\n3")), ("Write", write("a", "1\n雪\n3\nend\n"))]
        {
            project.put("a", &before);
            project.read("a").await;
            project.ok(tool, arguments).await;
            assert_eq!(project.bytes("a"), after, "{tool}");
        }
    }
}

#[tokio::test]
async fn bytes_that_are_not_utf8_stay() {
    let project = Project::new(&[]);
    project.put("a", b"caf\xe9 one");
    project.read("a").await;
    project.fails("Edit", edit("a", "one", "zwö"), "not UTF-8").await;
    project.ok("Edit", edit("a", "one", "two")).await;
    assert_eq!(project.bytes("a"), b"caf\xe9 two");
}

#[tokio::test]
async fn missing_and_ambiguous_text_is_named() {
    let project = Project::new(&[("a", "x\n\tlet a;\nx\n===\n")]);
    project.read("a").await;
    project.fails("Edit", edit("a", "x", "y"), "2 times, first on lines [1, 3]").await;
    project.fails("Edit", edit("a", "==", "y"), "ambiguous").await;
    project.fails("Edit", edit("a", "    let a;", "y"), "like line 2").await;
    project.fails("Edit", edit("a", "", "y"), "empty").await;
    project.fails("Edit", edit("a", "x", "x"), "the same").await;
    project.fails("Edit", edit("b", "x", "y"), "does not exist").await;
    let all = json!({"file_path": "a", "old_string": "x", "new_string": "xx", "replace_all": true});
    project.ok("Edit", all).await;
    assert_eq!(project.text("a"), "xx\n\tlet a;\nxx\n===\n");
}

#[tokio::test]
async fn only_what_this_conversation_has_read_is_overwritten() {
    let project = Project::new(&[("a", "one")]);
    project.fails("Write", write("a", "new"), "Read it first").await;
    project.fails("Edit", edit("a", "one", "new"), "Read it first").await;
    project.read("a").await;
    project.under(json!({})).fails("Write", write("a", "new"), "Read it first").await;

    let time = project.path("a").metadata().unwrap().modified().unwrap();
    project.put("a", "two");
    std::fs::File::options()
        .write(true)
        .open(project.path("a"))
        .unwrap()
        .set_modified(time)
        .unwrap();
    project.fails("Write", write("a", "new"), "changed since").await;
    assert_eq!(project.text("a"), "two");

    let one_off = project.under(json!({})).options(|workspace| workspace.allow_unread_writes(true));
    one_off.ok("Edit", edit("a", "two", "new")).await;
    assert_eq!(project.text("a"), "new");
}

#[tokio::test]
async fn write_makes_folders_and_leaves_nothing_else() {
    let project = Project::new(&[]);
    project.ok("Write", write("x/y/a", "one")).await;
    project.ok("Edit", edit("x/y/a", "one", "two")).await;
    assert_eq!(project.text("x/y/a"), "two");
    assert_eq!(project.path("x/y").read_dir().unwrap().count(), 1);
    project.fails("Write", write("x", "one"), "folder").await;
    project.fails("Write", write("new/", "one"), "folder").await;
}

#[cfg(unix)]
#[tokio::test]
async fn the_mode_and_links_survive_an_edit() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::new(&[("run.sh", "one")]);
    let set_mode =
        |mode| std::fs::set_permissions(project.path("run.sh"), PermissionsExt::from_mode(mode));
    set_mode(0o750).unwrap();
    symlink(project.path("run.sh"), project.path("link")).unwrap();
    project.read("run.sh").await;
    project.ok("Edit", edit("link", "one", "two")).await;
    assert!(project.path("link").is_symlink());
    assert_eq!(project.text("run.sh"), "two");
    assert_eq!(project.path("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    set_mode(0o444).unwrap();
    project.fails("Edit", edit("link", "two", "three"), "read-only").await;
}

#[tokio::test]
async fn the_approver_is_shown_the_diff_before_anything_is_written() {
    let project = Project::new(&[("a", "one\n")]).under(json!({"mode": "read-only"}));
    let project = project.deciding(Decision::deny("no"));
    project.read("a").await;
    project.fails("Edit", edit("a", "one", "two"), "not allowed").await;
    assert!(project.asked()[0].preview.as_ref().unwrap().ends_with("-one\n+two\n"));
    assert_eq!(project.text("a"), "one\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(28), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_edit_changes_only_its_own_text(
        [before, old, after] in prop::array::uniform3("([aé ]|\n|\r\n){0,8}"),
        new in "[bé\n]{0,6}",
    ) {
        let project = Project::new(&[("a", &format!("{before}<{old}>{after}"))]);
        let project = project.options(|workspace| workspace.allow_unread_writes(true));
        let arguments = edit("a", &format!("<{}>", old.replace('\r', "")), &format!("[{new}]"));
        tokio::runtime::Runtime::new().unwrap().block_on(project.ok("Edit", arguments));
        let text = project.text("a");
        let middle = text.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
        prop_assert_eq!(middle.map(|text| text.replace("\r\n", "\n")), Some(format!("[{new}]")));
    }
}
