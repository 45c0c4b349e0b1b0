//! Snapshots as hooks take them and as users meet them: the news, the resume, the folder and the commands.

mod faults;
mod handoffs;

use serde_json::json;

use crate::agent::Agent;
use crate::harness::{Project, eventually};
use crate::mcp_client::McpClient;

const FINISHED: &str = r"printf 'DONE: sign.py\nNOW: none\n' | crumbfs write tasks/1/progress";
const DESTROY: &str = "git reset -q --hard && git clean -fdq";

/// A store with one task, in a repository with one commit. The first session mounts it.
fn project() -> Project {
    let p = Project::unmounted();
    p.cli("seq 9 > app.py; git add -A; git commit -qm First; crumbfs add 'Sign requests'");
    p
}

fn session(p: &Project) -> Agent {
    Agent::start(p, "claude", &p.top)
}

/// The first command of `crumbfs recover` in a message.
#[track_caller]
fn advised(message: &str) -> String {
    let command = message.split('`').find(|part| part.starts_with("crumbfs recover"));
    command.unwrap_or_else(|| panic!("no command in {message}")).to_owned()
}

fn snapshot_count(p: &Project) -> usize {
    p.cli("crumbfs ls .snapshots").lines().count()
}

#[test]
fn a_loss_is_told_once_and_keeps_the_resume_from_finishing_until_it_is_mended() {
    let p = project();
    let mut agent = session(&p);
    agent.call("crumbfs claim 1").unwrap();
    assert_eq!(agent.call(&format!("echo body > sign.py; {FINISHED}")).unwrap(), "");
    let told = agent.call(DESTROY).unwrap();
    assert!(told.contains("sign.py"), "{told}");
    assert_eq!(agent.call("true").unwrap(), "");
    agent.kill();

    let mut heir = session(&p);
    assert!(
        heir.resume.contains("gone after \"git reset") && heir.resume.contains("Recovery: continue"),
        "{}",
        heir.resume
    );
    assert!(!heir.resume.contains("do not redo"));
    let listed = p.cli("crumbfs recover");
    assert!(
        listed.contains("claude-") && listed.contains("#1, before \"git reset") && listed.contains("sign.py"),
        "{listed}"
    );
    assert_eq!(advised(&heir.resume), advised(&told));
    assert!(!heir.call(&advised(&told)).unwrap().contains("crumbfs: "));
    assert_eq!(p.cli("cat sign.py"), "body\n");
    assert!(heir.call("crumbfs resume").unwrap().contains("Recovery: finish"));
}

#[test]
fn the_resume_sees_a_loss_that_no_hook_saw_and_not_one_before_the_breadcrumb() {
    let p = project();
    let mut agent = session(&p);
    agent.call("crumbfs claim 1; echo attempt >> app.py").unwrap();
    agent.call("git checkout -q app.py").unwrap();
    agent.call(&format!("echo body > sign.py; {FINISHED}")).unwrap();
    agent.call("echo scratch > scratch").unwrap();
    agent.call("rm scratch").unwrap();
    agent.kill();
    let resume = p.cli("crumbfs resume");
    assert!(
        resume.contains("Recovery: finish") && !resume.contains("gone,") && !resume.contains("gone after"),
        "{resume}"
    );
    p.cli(DESTROY);
    let resume = p.cli("crumbfs resume");
    assert!(resume.contains("the work in sign.py") && !resume.contains("Recovery: finish"), "{resume}");
    assert_eq!(p.cli("crumbfs recover 1 >&2; git status --short"), "?? scratch\n?? sign.py\n");
}

#[test]
fn both_sessions_hear_of_an_overwrite_in_one_work_tree() {
    let p = project();
    let (mut first, mut second) = (session(&p), session(&p));
    first.call("seq 20 29 > sign.py").unwrap();
    assert!(second.call("seq 50 59 > sign.py").unwrap().contains("sign.py"));
    let told = first.call("true").unwrap();
    assert!(told.contains(r#"ran \"seq 50 59 > sign.py\""#), "{told}");
    p.cli(&format!("{} --overwrite sign.py; seq 20 29 | cmp - sign.py", advised(&told)));
}

#[test]
fn a_call_that_a_kill_cuts_short_is_kept_and_outlives_its_worktree() {
    let p = project();
    p.cli("git worktree add -q ../side; crumbfs mount");
    let mut agent = Agent::start(&p, "claude", &p.top.with_file_name("side"));
    agent.request("Bash", json!({ "command": "work" }));
    agent.ask("crumbfs claim 1; echo keys > keys.py; git add -A; git commit -qm Keys; echo half > sign.py");
    agent.kill();
    eventually("the mount takes a snapshot", || p.cli("crumbfs recover").contains("sign.py"));
    p.cli("crumbfs unmount ../side/.crumbs; git worktree remove --force ../side; git branch -qD side; git gc -q --prune=now");

    let inbox = p.cli("crumbfs inbox");
    assert!(inbox.contains("which is gone") && !inbox.contains("start an agent there"), "{inbox}");
    let mut heir = session(&p);
    assert!(
        heir.resume.contains("not here: keys.py, sign.py") && !heir.resume.contains("fetch"),
        "{}",
        heir.resume
    );
    assert_eq!(advised(&heir.resume), advised(&inbox));
    heir.call("crumbfs claim 1; echo mine > other.py").unwrap();
    heir.call(&advised(&inbox)).unwrap();
    assert_eq!(
        p.cli("cat keys.py sign.py other.py; git log -1 --format=%s recovered-side"),
        "keys\nhalf\nmine\nKeys\n"
    );
    assert!(!heir.call("crumbfs resume").unwrap().contains("not here"));
}

#[test]
fn a_command_that_names_another_work_tree_has_it_kept_first() {
    let p = project();
    p.cli("git worktree add -q ../side; echo by-a-person > ../side/draft");
    let told =
        session(&p).call("crumbfs unmount ../side/.crumbs; git worktree remove --force ../side").unwrap();
    assert_eq!(p.cli(&format!("{} >&2; cat draft", advised(&told))), "by-a-person\n");
}

#[test]
fn only_a_tool_that_is_known_to_read_takes_no_snapshot() {
    let p = project();
    let mut agent = session(&p);
    for (tool, count) in [
        ("Read", 0),
        ("Grep", 0),
        ("mcp__crumbfs__roster", 0),
        ("Unheard", 1),
        ("mcp__db__query", 2),
        ("Edit", 3),
    ] {
        p.cli(&format!("echo {tool} > new"));
        let call = agent.request(tool, json!({}));
        agent.hook_with("tool", call);
        assert_eq!(snapshot_count(&p), count, "{tool}");
    }
    p.cli("echo later > new");
    agent.hook("stop");
    assert_eq!(snapshot_count(&p), 4);
}

#[test]
fn a_snapshot_is_a_read_only_folder_that_no_walk_enters() {
    let p = project();
    let work = r"mkdir -p src/deep; printf '\0\1' > src/deep/data; echo run > run; chmod +x run; ln -s run link; rm app.py";
    session(&p).call(&format!(r"{work}; echo odd > $'latin\xe9'")).unwrap();
    assert_eq!(
        p.sh("ls .snapshots .snapshots/2"),
        ".snapshots:\n1\n2\n\n.snapshots/2:\nlatin\u{fffd}\nlink\nrun\nsrc\n"
    );
    p.sh("cd .snapshots/2; diff -r src $TOP/src; test $(stat -c %a run) = 555; test $(readlink link) = run; test $(cat latin*) = odd");
    assert_eq!(p.sh("find . | grep -c snapshots || true"), "0\n");
    for change in [
        "echo x > .snapshots/2/run",
        "touch .snapshots/2/new",
        "rm -f .snapshots/2/link",
        "mv .snapshots/2/run context/x",
    ] {
        assert!(!p.run(change).status.success(), "{change}");
    }
    assert_eq!(
        p.cli("crumbfs unmount >&2; crumbfs cat .snapshots/2/run; stat -c %a .git/crumbfs/snapshots"),
        "run\n700\n"
    );
}

#[test]
fn purge_finds_a_secret_in_the_snapshots_and_erases_it() {
    let p = project();
    let mut agent = session(&p);
    agent
        .call("echo correct-horse-battery > notes.txt; crumbfs write context/key correct-horse-battery")
        .unwrap();
    agent.call("rm notes.txt").unwrap();
    assert!(p.cli("crumbfs purge context/key").contains(".snapshots/2/notes.txt"));
    assert!(p.cli("crumbfs purge .crumbs/.snapshots/2/notes.txt").contains("Erased 1 version"));
    assert_eq!(p.cli("grep -rl correct-horse .git/crumbfs || true"), "");
    p.cli_refuses("crumbfs purge .snapshots/2/notes.txt", 3, "no snapshot has");
    assert!(!p.cli("crumbfs recover").contains("notes.txt"));
}

#[test]
fn turning_them_off_erases_them_and_names_the_lost_work_that_goes() {
    let p = project();
    let mut agent = session(&p);
    agent.call("echo body > sign.py").unwrap();
    agent.call(DESTROY).unwrap();
    let said = p.cli("crumbfs config snapshots off 2>&1");
    assert!(
        said.contains("the last copy of lost work in sign.py") && said.ends_with("snapshots off\n"),
        "{said}"
    );
    agent.call("echo body > sign.py").unwrap();
    assert_eq!(agent.call(DESTROY).unwrap(), "");
    assert_eq!(p.cli("grep -rl body .git/crumbfs/snapshots || true"), "");
    assert!(p.cli("crumbfs config; crumbfs doctor || true").contains("snapshots: they are off"));
    p.cli("crumbfs config snapshots on");
    agent.call("echo body > sign.py").unwrap();
    assert!(agent.call(DESTROY).unwrap().contains("sign.py"));
}

#[test]
fn a_hook_has_old_snapshots_deleted_and_its_session_hears_of_the_last_copy() {
    let p = project();
    let mut agent = session(&p);
    agent.call("echo body > sign.py").unwrap();
    agent.call(DESTROY).unwrap();
    let snapshots = rusqlite::Connection::open(p.top.join(".git/crumbfs/snapshots/snapshots.db")).unwrap();
    snapshots.execute("UPDATE snapshots SET at = 0, replaced = 0 WHERE replaced IS NOT NULL", []).unwrap();
    p.cli("touch -d '2 hours ago' .git/crumbfs/snapshots/trimmed");
    let mut told = agent.call("true").unwrap();
    eventually("the deletion is in errors", || {
        p.cli("crumbfs errors").contains("last copy of lost work in sign.py")
    });
    told += &agent.call("true").unwrap();
    assert_eq!((told.matches("last copy").count(), snapshot_count(&p)), (1, 1));
}

#[test]
fn outside_git_there_are_none_and_doctor_says_so() {
    let p = Project::empty();
    p.cli("rm -rf .git; crumbfs init");
    assert_eq!(session(&p).call("echo body > sign.py; rm sign.py").unwrap(), "");
    assert!(p.cli("crumbfs doctor || true").contains("warn  snapshots: this is not a git work tree"));
    p.cli_refuses("crumbfs recover", 2, "git init");
}

#[test]
fn mcp_lists_lost_work() {
    let p = project();
    let mut agent = session(&p);
    agent.call("crumbfs claim 1; echo body > sign.py").unwrap();
    let told = agent.call(DESTROY).unwrap();
    let listed = McpClient::start(&p).call("work_list", json!({ "task_id": "1" })).unwrap().concat();
    assert!(listed.contains("sign.py") && listed.contains(&advised(&told)), "{listed}");
}

#[test]
fn a_path_is_taken_from_the_current_folder_and_must_be_inside() {
    let p = project();
    let mut agent = session(&p);
    agent.call("crumbfs claim 1; mkdir src; echo 1 > src/one; echo 2 > src/two").unwrap();
    agent.call("rm src/*").unwrap();
    assert_eq!(p.cli("cd src; crumbfs recover 1 ./one >&2; ls"), "one\n");
    p.cli_refuses("crumbfs recover 1 ../elsewhere", 2, "outside this work tree");
    p.cli_refuses("crumbfs recover src/two", 2, "--snapshot N PATH");
    p.cli_refuses("crumbfs recover --snapshot 99", 3, "no snapshot 99");
}

#[test]
fn with_lfs_the_files_come_back_and_not_their_pointers() {
    let p = project();
    p.cli("git lfs install --local; git lfs track '*.bin'; head -c 999 /dev/urandom > old.bin; git add -A; git commit -qm LFS");
    p.cli("git worktree add -q ../side");
    let mut agent = Agent::start(&p, "claude", &p.top.with_file_name("side"));
    let work = "head -c 999 /dev/urandom > new.bin; git add new.bin; git commit -qm New; head -c 9 /dev/urandom >> old.bin";
    agent.call("crumbfs claim 1").unwrap();
    assert_eq!(agent.call(work).unwrap(), "");
    let sums = p.cli("cd ../side; sha256sum *.bin");
    assert!(agent.call("git checkout -q .").unwrap().contains("a stash: old.bin."));
    assert_eq!(p.cli("crumbfs recover 1 >&2; sha256sum *.bin"), sums);
}
