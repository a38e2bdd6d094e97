//! `Run` under any mix of replies, failures, decisions and cancellation, with no runtime.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use traitclaw::driver::{CallKind, Entry, Outcome, Step, Wait};
use traitclaw::testing::check_history;
use traitclaw::{
    Decision, Failure, Finish, Limits, Message, Need, Part, Pending, Reply, Run, Stop, ToolCall,
    ToolResult, Usage,
};

/// Plays a driver whose every choice comes from the tape, and gives the run and its journal.
fn play(tape: &[u8], reload_at: Option<usize>) -> (Run, Vec<Entry>) {
    let mut limits = Limits::default();
    limits.max_turns = 4;
    let (mut run, mut journal) = (Run::replay([]), Vec::new());
    run.keep_entries();
    run.prompt("Go");
    for (at, choices) in tape.chunks_exact(4).enumerate() {
        journal.append(&mut run.take_entries());
        if reload_at == Some(at) {
            run = serde_json::from_str(&serde_json::to_string(&run).unwrap()).unwrap();
            run.keep_entries();
        }
        let &[what, a, b, c] = choices else { unreachable!() };
        match run.next(&limits) {
            Step::Stop(stop) => {
                run.stop(stop);
                check_invariant(&run);
                go_on(&mut run, what);
            }
            Step::AskModel if what % 13 == 0 => {
                run.withdraw();
                run.stop(Stop::Blocked);
            }
            _ if what % 11 == 0 => {
                run.stop([Stop::Cancelled, Stop::ModelFailed][usize::from(a % 2)])
            }
            Step::AskModel => {
                check_history(run.messages()).unwrap();
                if what % 7 == 0 {
                    run.summarize(usize::from(a % 8), "Summary".into());
                }
                run.replied(reply(a, b), &limits, |call| CallKind {
                    concurrent: call.name != "write",
                    repeatable: call.name == "read",
                });
            }
            Step::RunCalls(batch) => {
                let invocation = &batch[usize::from(a) % batch.len()];
                run.call_started(invocation.index);
                match c % 7 {
                    // A crash while the call is in flight.
                    0 => run.resume(),
                    _ => run.call_ended(invocation.index, outcome(&invocation.call, b), &limits),
                }
            }
        }
    }
    run.stop(Stop::Cancelled);
    check_invariant(&run);
    journal.append(&mut run.take_entries());
    (run, journal)
}

fn reply(shape: u8, ending: u8) -> Reply {
    let call = |n: u8| {
        ToolCall::new(
            ["", "same", "x"][usize::from((shape / 5 + n) % 3)],
            ["read", "write", "send"][usize::from((shape >> n) % 3)],
            "{}",
        )
    };
    let parts = std::iter::once(Part::text("Hm")).chain((0..shape % 5).map(|n| call(n).into()));
    let finish =
        [Finish::CutOff, Finish::Refused, Finish::Paused].get(usize::from(ending % 10)).copied();
    Reply::new(parts.collect(), finish.unwrap_or_default(), Usage::new(3, 1))
}

fn outcome(call: &ToolCall, choice: u8) -> Outcome {
    let wait =
        |need| Outcome::Waiting(Box::new(Wait::new(Pending::new(need, call.clone(), "because"))));
    match choice % 8 {
        0 => wait(Need::Approval),
        1 => wait(Need::Answer),
        2 => Outcome::Done(ToolResult::failed(call, Failure::BadArguments, "bad")),
        3 => Outcome::Fatal(ToolResult::failed(call, Failure::Error, "fatal")),
        _ => Outcome::Done(ToolResult::ok(call, vec![(choice % 2).to_string().into()])),
    }
}

fn go_on(run: &mut Run, choice: u8) {
    let waiting = run.pending().next().map(|pending| pending.id.clone());
    match waiting {
        _ if choice.is_multiple_of(4) || run.stopped() == Some(Stop::Finished) => {
            return run.prompt("More");
        }
        Some(id) if choice % 4 > 1 => run.decide(&id, Decision::deny("no"), None).unwrap(),
        _ => {}
    }
    run.resume();
}

/// Each call has exactly one result, but for those of a last turn in which one is pending.
fn check_invariant(run: &Run) {
    let open = usize::from(run.pending().next().is_some());
    assert!(open == 0 || matches!(run.messages().last(), Some(Message::Assistant(_))));
    check_history(&run.messages()[..run.messages().len() - open]).unwrap();

    let mut moved_on = run.clone();
    moved_on.prompt("Something else");
    check_history(moved_on.messages()).unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_invariant_holds_and_saving_or_replaying_changes_nothing(tape in prop::collection::vec(any::<u8>(), 0..240), at in 0..60_usize) {
        let (run, journal) = play(&tape, None);
        prop_assert_eq!(&play(&tape, Some(at)).0, &run);

        let since_prompt = journal.rsplit(|entry| matches!(entry, Entry::Prompted(_))).next().unwrap();
        let calls = since_prompt.iter().map(|entry| if let Entry::Replied { calls, .. } = entry { calls.len() } else { 0 });
        prop_assert_eq!(run.tool_calls().len(), calls.sum::<usize>());

        let stored = serde_json::to_string(&journal).unwrap();
        prop_assert_eq!(Run::replay(serde_json::from_str::<Vec<Entry>>(&stored).unwrap()), run);
    }
}
