//! The real sandbox, on files and listeners that each test makes.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;
use traitclaw_tools::Workspace;

use crate::harness::Project;
use crate::shell::command;

/// Nothing where there is no sandbox, unless `TRAITCLAW_TEST_SANDBOX` says that there must be.
pub(crate) fn sandboxed(files: &[(&str, &str)]) -> Option<Project> {
    let project = Project::new(files);
    let found = Workspace::open(project.path("")).unwrap().check_sandbox();
    assert!(found.is_ok() || std::env::var_os("TRAITCLAW_TEST_SANDBOX").is_none(), "{found:?}");
    found.ok().map(|()| project)
}

#[tokio::test]
async fn stops_writes_outside_and_to_guarded_paths() {
    let files = [
        (".env", "A=hush"),
        (".git/hooks/a.sample", ""),
        ("a/b/plan", "hush"),
        ("../outside", ""),
        (".ssh/id", "hush"),
    ];
    let Some(project) = sandboxed(&files) else { return };
    let project = project.under(json!({"deny": ["Read(a/b/plan)"]}));
    project.ok("Bash", command("echo a > file && mv file .git/ && echo b > $TMPDIR/b")).await;
    for line in [
        "echo a > ../outside",
        "chmod 777 ../outside",
        "echo a > .git/hooks/pre-commit",
        "mv .git old",
        "cat .env",
        "ln .env copy",
        "umount .env; cat .env",
        "cat a/b/plan",
        "mv a c",
        "cat .ssh/id",
    ] {
        assert!(!project.fails("Bash", command(line), "Exit status").await.contains("hush"));
    }
    assert!(
        project.text("../outside").is_empty() && !project.path(".git/hooks/pre-commit").exists()
    );
    project.fails("Bash", command("echo a > traitclaw.toml"), "renamed").await;
    assert!(!project.path("traitclaw.toml").exists());

    let reader = project.under(json!({"mode": "read-only"}));
    reader.ok("Bash", command("ls")).await;
    reader.fails("Bash", command("echo a > new || echo a > $TMPDIR/new"), "Exit status").await;
    project
        .fails(
            "Bash",
            json!({"command": "ls", "dangerouslyDisableSandbox": true}),
            "needs approval",
        )
        .await;
}

#[tokio::test]
async fn stops_a_connection_to_our_listener() {
    let Some(project) = sandboxed(&[]) else { return };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    project.fails("Bash", command(&line), "Exit status").await;
    let trusted = project.under(json!({"mode": "full-access"}));
    trusted.ok("Bash", json!({"command": line, "dangerouslyDisableSandbox": true})).await;
}

#[tokio::test]
async fn finds_a_new_secret_in_a_large_tree() {
    let Some(project) = sandboxed(&[]) else { return };
    project.ok("Bash", command("mkdir -p {1..300}/in")).await;
    for path in ["1/in/.env", "300/in/.env", "7/new/.env"] {
        project.put(path, "A=hush");
        project.fails("Bash", command(&format!("cat {path}")), "Exit status").await;
    }
}

#[tokio::test]
async fn installed_files_and_public_bundles_are_not_guarded() {
    let public = [".venv/lib/site-packages/a/test.key", "node_modules/a/.vscode/b", "cacert.pem"];
    let Some(project) = sandboxed(&public.map(|path| (path, "public"))) else { return };
    let line = format!("cat {} && rm -r .venv node_modules", public.join(" "));
    project.ok("Bash", command(&line)).await;
    for path in [".ssh/node_modules/id", "target/prod.key", "server.pem"] {
        project.put(path, "hush");
        project.fails("Bash", command(&format!("cat {path}")), "Exit status").await;
    }
    project.fails("Bash", command("cat server.pem"), "`Read(./server.pem)`").await;
    project.fails("Bash", command("touch ../new"), "sandbox is the likely cause").await;
}

#[tokio::test]
async fn stops_reading_the_secrets_around_the_workspace() {
    let files =
        [("../.env", "hush"), ("../.npmrc", "hush"), ("../.ssh/id", "hush"), ("../a", "plain")];
    let Some(project) = sandboxed(&files) else { return };
    let hides = async |path: &str| {
        for mode in ["read-only", "workspace-write"] {
            let (project, line) =
                (project.under(json!({"mode": mode})), format!("cat ../a {path}"));
            let text = project.fails("Bash", command(&line), "Exit status").await;
            assert!(text.contains("plain") && !text.contains("hush"), "{text}");
            assert!(text.contains("`Read(/") && !text.contains("`Edit("), "{text}");
        }
    };
    hides("../.env ../.npmrc ../.ssh/id").await;
    project.put("../later.key", "hush");
    hides("../later.key").await;
    // A repository's top makes the folders beside the workspace a part of the project.
    project.put("../.git/description", "");
    project.put("../api/deep/.env", "hush");
    hides("../api/deep/.env").await;
    let trusted = project.under(json!({"allow": ["Read(../.npmrc)"]}));
    assert_eq!(trusted.ok("Bash", command("cat ../.npmrc")).await, "hush");
}

#[tokio::test]
async fn stops_a_removal_with_the_path_and_a_cure_that_works() {
    let Some(project) = sandboxed(&[("test/a b.pem", "")]) else { return };
    let cure = ["Read(./test/a b.pem)", "Edit(./test/a b.pem)"];
    for line in ["rm -rf test", "cd test; rm ./*", "mv test other", "rm -r test | cat"] {
        let result = project.call("Bash", command(line)).await;
        assert!(cure.iter().all(|rule| result.text().contains(rule)), "{}", result.text());
    }
    project.under(json!({"allow": cure})).ok("Bash", command("rm -r test")).await;
}

/// Runs this module again as an ordinary user, with a made-up home and key.
#[tokio::test]
async fn stops_an_ordinary_user_reading_credentials() {
    let Some(project) = sandboxed(&[(".ssh/id", "hush"), (".netrc", "hush"), ("notes", "plain")])
    else {
        return;
    };
    if std::env::var_os("MADE_UP_API_KEY").is_some() {
        let text = project.ok("Bash", command("cat ~/.ssh/id ~/.netrc ~/notes; env")).await;
        return assert!(text.contains("plain") && !text.contains("hush"));
    }
    let mut again = Command::new(project.path("tests"));
    // If this process wrote the copy, another test's child could hold it open, and it would not run.
    Command::new("cp")
        .args([std::env::current_exe().unwrap(), project.path("tests")])
        .status()
        .unwrap();
    Command::new("chmod").args(["-R", "a+rX"]).arg(project.path("..")).status().unwrap();
    if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
        again.uid(65534).gid(65534);
    }
    again
        .args(["sandbox::stops_", "warden::"])
        .current_dir("/")
        .env("HOME", project.path(""))
        .env("MADE_UP_API_KEY", "hush");
    let output = again.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[tokio::test]
#[ignore = "needs git and python3"]
async fn cargo_git_and_python_work_inside() {
    let Some(project) = sandboxed(&[]) else { return };
    let line = "cargo init -q --lib --name demo && cargo test -q --lib && git add . && python3 -c 'import multiprocessing as m; m.Lock()'";
    assert!(!project.ok("Bash", command(line)).await.contains("renamed"));
    project
        .ok("Bash", command("git -c user.name=A -c user.email=a@example.com commit -qm First"))
        .await;
}
