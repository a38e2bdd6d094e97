use traitclaw::tools::Skills;

use super::*;

const SKILL: &str = "---\nname: greet\ndescription: >\n  Greets someone\n  warmly.\nmetadata:\n  name: other\n---\n\nSay hello to $ARGUMENTS.\n";
const PATH: &str = ".agents/skills/greet/SKILL.md";

fn caller(folder: &Folder) -> Caller {
    Caller::new(folder.agent(&ScriptedModel::new()))
}

#[tokio::test]
async fn only_the_description_is_offered_until_it_is_used_however_it_was_saved() {
    let utf16 = format!("\u{feff}{SKILL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        SKILL.into(),
        SKILL.replace(": ", ":\u{a0}"),
        format!("\u{feff}\n{}", SKILL.replace('\n', "\r\n")),
        SKILL.replace("description", "Description").replace("---", "--- "),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let folder = Folder::new();
        folder.write(PATH, saved);
        let caller = caller(&folder);
        let tools = caller.0.tools().await;
        let offered = &tools.get("Skill").unwrap().definition().description;
        assert!(offered.ends_with("\n- greet: Greets someone warmly."), "{offered}");
        assert_eq!(
            caller.text("Skill", json!({"skill": "greet", "args": "Ann"})).await,
            "Say hello to Ann."
        );
    }
}

#[tokio::test]
async fn its_files_can_be_read_from_outside_the_workspace_and_no_others() {
    let (folder, shelf) = (Folder::new(), Folder::new());
    shelf.write("greet/SKILL.md", SKILL);
    shelf.write("greet/references/forms.md", "Hi");
    shelf.write("greet/.env", "KEY=1");
    shelf.write("private.txt", "no");
    let agent = folder.agent(&ScriptedModel::new()).skills(shelf.0.path());
    let caller = Caller::new(agent.clone());
    assert_has(
        &caller.text("Skill", json!({"skill": "greet"})).await,
        "`file`: references/forms.md]",
    );
    let file = |name: &str| caller.call("Skill", json!({"skill": "greet", "file": name}));
    assert_eq!(file("references/forms.md").await.text(), "Hi");
    assert!(file("../private.txt").await.is_error() && file(".env").await.is_error());
    assert!(
        Caller::new(agent.deny("Skill(greet)"))
            .call("Skill", json!({"skill": "GREET"}))
            .await
            .is_error()
    );
}

#[tokio::test]
async fn a_broken_skill_is_left_out_with_its_cause() {
    let folder = Folder::new();
    folder.write(PATH, "---\nname: greet\ndescription: Use when: asked\n---\n");
    assert_has(&Skills::find(&folder.workspace(), &[]).problems()[0], "line 3");
    assert_has(&caller(&folder).text("Skill", json!({"skill": "greet"})).await, "in quotes");
}

#[cfg(unix)]
#[test]
fn a_workspace_cannot_link_to_skills_outside() {
    let (folder, shelf) = (Folder::new(), Folder::new());
    shelf.write("greet/SKILL.md", SKILL);
    std::os::unix::fs::symlink(shelf.0.path(), folder.0.path().join("skills")).unwrap();
    let skills = Skills::find(&folder.workspace(), &["skills".into()]);
    assert_has(&skills.problems()[0], "leads out of the workspace");
}

#[tokio::test]
async fn a_summary_still_names_the_skill_that_was_used() {
    let folder = Folder::new();
    folder.write(PATH, SKILL);
    let model = ScriptedModel::new()
        .calls("Skill", json!({"skill": "greet"}))
        .says("Hello.")
        .says("A summary.");
    let agent = folder.agent(&model).build().unwrap();
    let run = agent.resume(agent.run("Go").await.unwrap().run).compact().await.unwrap();
    assert!(run.messages()[0].text().contains("the skill `greet`"));
}
