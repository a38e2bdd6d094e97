use std::time::{Duration, SystemTime};

use traitclaw::tools::Timetable;

use super::*;

fn create() -> Value {
    json!({"action": "create", "schedule": "0 9 * * *", "prompt": "Tidy up"})
}

#[tokio::test]
async fn a_job_needs_approval_fires_once_and_has_no_more_than_its_creator() {
    let (folder, data) = (Folder::new(), Folder::new());
    let timetable = Timetable::at(data.0.path());
    let model = ScriptedModel::new().calls("Cron", create()).says("Scheduled.");
    let creator = folder.agent(&model).value(timetable.clone()).deny("Write(b)").ask("Write(c)");
    let creator = creator.build().unwrap();
    let stopped = creator.request("Go").only(["Cron", "Write"]).await.unwrap_err();
    assert!(timetable.jobs().is_empty());
    let id = crate::support::pending_id(&stopped);
    creator.resume(stopped).approve(id).await.unwrap();

    let job = timetable.jobs().remove(0).unwrap();
    let days = |count: u64| SystemTime::now() + Duration::from_secs(count * 86_400);
    let (later, much_later) = (days(3), days(6));
    let firing = timetable.claim(&job, later).unwrap().unwrap();
    assert!(timetable.claim(&job, much_later).unwrap().is_none(), "it overlaps itself");
    drop(firing);
    assert!(timetable.claim(&job, later).unwrap().is_none(), "it fires twice");
    assert!(timetable.claim(&job, much_later).unwrap().is_some());

    let writes = ["a", "b", "c"].map(|name| ("Write", write(name)));
    let model = ScriptedModel::new().calls_all(writes).calls("Write", write("b")).says("Done.");
    let worker = folder.agent(&model).mode(Permission::FullAccess).allow("Write").build().unwrap();
    let stopped = worker.scheduled(&job).await.unwrap().await.unwrap_err();
    let id = crate::support::pending_id(&stopped);
    worker.resume(stopped).deny(id, "no").await.unwrap();
    assert_eq!(model.requests()[1].tool_names(), ["Write"]);
    assert_eq!(["a", "b", "c"].map(|name| folder.has(name)), [true, false, false]);
    assert!(data.agent(&model).build().unwrap().scheduled(&job).await.is_err());
}

#[tokio::test]
async fn jobs_are_listed_and_deleted_only_in_their_workspace() {
    let (folder, other, data) = (Folder::new(), Folder::new(), Folder::new());
    let caller = |folder: &Folder| {
        Caller::new(
            folder.agent(&ScriptedModel::new()).value(Timetable::at(data.0.path())).allow("Cron"),
        )
    };
    for schedule in ["every day", "0 0 31 2 *"] {
        let bad = json!({"action": "create", "schedule": schedule, "prompt": "x"});
        assert_has(&caller(&folder).text("Cron", bad).await, "cannot be used");
    }
    let created = caller(&folder).text("Cron", create()).await;
    let delete = json!({"action": "delete", "id": created.split(' ').nth(1)});
    assert!(caller(&other).call("Cron", delete.clone()).await.is_error());
    assert_has(&caller(&folder).text("Cron", json!({"action": "list"})).await, "Tidy up");
    caller(&folder).call("Cron", delete).await;
    assert_has(&caller(&folder).text("Cron", json!({"action": "list"})).await, "no jobs");
}
