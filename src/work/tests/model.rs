//! Random edits and destructive commands, against a model of what was there: the files themselves, as they were at
//! each hook.

use proptest::prelude::*;

use super::*;

const FILES: [&str; 6] = ["a", "src/b", "new", "src/deep/new", "'odd\n name'", "src"];
const GIT: [&str; 12] = [
    "git reset -q --hard",
    "git checkout -q . || true",
    "git clean -fdq",
    "git add -A",
    "git add -A; git commit -q --allow-empty -m Work",
    "git rev-parse -q --verify HEAD~ || exit 0; git add -A; git commit -q --allow-empty --amend -m Amended",
    "git stash -qu || true",
    "git stash drop -q || true",
    "git reset -q --hard $(git rev-parse -q --verify HEAD~ || echo HEAD)",
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "rm -rf ./*",
    "true",
];

fn command() -> impl Strategy<Value = String> {
    let edit = (prop::sample::select(&FILES[..]), 0..7_u8, 0..1000_u32).prop_map(|(file, kind, number)| {
        let make_room = format!("mkdir -p \"$(dirname {file})\" 2> /dev/null || exit 0");
        let afresh = format!("{make_room}; rm -rf {file}");
        match kind {
            0 | 1 => format!("test -f {file} -a ! -L {file} || {{ {afresh}; }}; echo line{number} >> {file}"),
            2 => format!("{afresh}; seq {number} {} > {file}", number + 5),
            3 => format!(r"{afresh}; printf '\0{number}' > {file}"),
            4 => format!("{afresh}; ln -s nowhere{number} {file}"),
            5 => format!("test -f {file} -a ! -L {file} && chmod 755 {file}; true"),
            _ => format!("rm -rf {file} 2> /dev/null; true"),
        }
    });
    prop_oneof![3 => edit, 2 => prop::sample::select(&GIT[..]).prop_map(str::to_owned)]
}

/// Each is a command and who runs it: one of two agents, or a person between calls.
fn check(steps: &[(String, u8)]) {
    let alice = Worker::new();
    alice.sh("git branch root");
    let mut history = Vec::new();
    for (command, who) in steps {
        let agent = match who {
            0 => {
                alice.sh(command);
                continue;
            }
            1 => alice.named("bob"),
            _ => alice.clone(),
        };
        agent.look(SnapshotMoment::BetweenCalls, None);
        history.push((agent.last_snapshot(), agent.files()));
        agent.sh(command);
        agent.look(SnapshotMoment::AfterCall, Some(command));
        history.push((agent.last_snapshot(), agent.files()));
    }
    history.dedup();

    // No recovery destroys anything: what was there can be got back like all the rest.
    if let Some((snapshot, _)) = history.get(history.len() / 2).cloned() {
        alice.look(SnapshotMoment::BetweenCalls, None);
        history.push((alice.last_snapshot(), alice.files()));
        alice.recover(Wanted::Snapshot(snapshot));
    }

    alice.sh("git checkout -qf root; git branch -qD main; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now");
    let fresh = alice.in_new_worktree("fresh");
    for (snapshot, files) in history {
        fresh.sh("git reset -q --hard; git clean -fdq");
        fresh.recover(Wanted::Snapshot(snapshot));
        assert_eq!(fresh.files(), files, "snapshot {snapshot}");
    }
}

proptest! {
    #![proptest_config(crate::tree::testing::seeded(12))]

    #[test]
    fn whatever_was_there_at_a_hook_comes_back(steps in prop::collection::vec((command(), 0..4_u8), 4..14)) {
        check(&steps);
    }
}
