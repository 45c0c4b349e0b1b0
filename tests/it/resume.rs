//! `resume` beyond the drill: its channels, git's limits, the trail's privacy, and a fresh clone.

use serde_json::json;

use crate::agent::Agent;
use crate::harness::{Project, eventually};
use crate::mcp_client::McpClient;

fn crashed() -> Project {
    let p = Project::mounted();
    p.cli("git commit -q --allow-empty -m start; crumbfs add Sign");
    let mut agent = Agent::start(&p, "claude", &p.top);
    agent.hook_with("prompt", json!({ "prompt": "Sign the requests" }));
    agent.call("crumbfs claim 1").unwrap();
    agent.call("echo a > canon.py; git add -A; git commit -qm 'Finish the body'; echo b > sign.py").unwrap();
    p
}

/// Puts a `git` on the path that runs this script first.
fn with_git(p: &Project, script: &str) -> String {
    let wrapper = format!("#!/bin/sh\n{script}\nexec {} \"$@\"\n", p.cli("command -v git").trim());
    p.cli(&format!(
        "mkdir ../bin; printf %s {} > ../bin/git; chmod +x ../bin/git",
        shlex::try_quote(&wrapper).unwrap()
    ));
    "export PATH=$TOP/../bin:$PATH".to_owned()
}

#[test]
fn every_channel_has_the_same_content() {
    let p = crashed();
    let resume = p.cli("crumbfs resume");
    assert!(
        ["Finish the body", "sign.py", "Sign the requests"].iter().all(|fact| resume.contains(fact)),
        "{resume}"
    );
    assert_eq!(
        [p.read("resume"), p.cli("crumbfs cat resume"), p.cli("echo {} | crumbfs hook start opencode")],
        [&*resume; 3]
    );
    assert!(McpClient::start(&p).call("context_resume", json!({})).unwrap()[0].starts_with(&resume));
    p.cli("touch later.py");
    eventually("the file follows git", || p.read("resume").contains("later.py"));
}

#[test]
fn listing_and_saving_do_not_run_git_each_time() {
    let mut p = crashed();
    p.kill();
    let path = with_git(&p, r#"case "$*" in *" status "*) echo >> "$TOP/../runs";; esac"#);
    let runs = |script: &str| {
        p.cli(&format!(": > ../runs; {script} >/dev/null; wc -l < ../runs")).trim().parse::<u64>().unwrap()
    };
    p.cli(&format!("{path}; crumbfs mount"));
    let began = std::time::Instant::now();
    let for_listings = runs("for n in $(seq 20); do ls -l .crumbs; done");
    assert!((1..=1 + began.elapsed().as_secs()).contains(&for_listings), "{for_listings}");
    assert_eq!(runs("for n in 1 2 3; do echo NOW: step $n > .crumbs/tasks/1/progress; sleep 0.5; done"), 0);
}

#[test]
fn a_git_that_hangs_is_ended_and_the_resume_says_what_it_left_out() {
    let mut p = crashed();
    // The mount answers the hook, so the hook must start one that has this git on its PATH.
    p.kill();
    let path = with_git(&p, r#"case "$*" in *" status "*) echo $$ > "$TOP/../hung"; exec sleep 100;; esac"#);
    let resume = p.cli(&format!("{path}; echo {{}} | crumbfs hook start opencode"));
    assert!(resume.contains("because git took too long") && resume.contains("Finish the body"), "{resume}");
    eventually("git has ended", || {
        !p.run_in(&p.top, "grep -q ') S' /proc/$(cat ../hung)/stat").status.success()
    });
}

#[test]
fn git_runs_no_hook_and_writes_nothing() {
    let p = crashed();
    let state = "ls -lR --time-style=full-iso .git/index .git/refs; ls ..";
    p.cli(r#"printf '#!/bin/sh\ntouch "$TOP/../ran"\n' > .git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
        git config core.fsmonitor .git/hooks/post-index-change; touch canon.py"#);
    let before = p.cli(state);
    assert!(p.cli("GIT_DIR=/no/such crumbfs resume").contains("sign.py"));
    assert_eq!(p.cli(state), before);
}

#[test]
fn the_trail_stays_on_the_machine_and_off_erases_it() {
    let p = crashed();
    let elsewhere = p.cli(
        "git init -q --bare ../remote.git; crumbfs push ../remote.git; crumbfs export -
        git -C ../remote.git log -p refs/crumbfs/log; cat .git/crumbfs/store.db* 2>/dev/null || pg_dump ${CRUMBFS_DB%%\\?*}",
    );
    assert!(
        elsewhere.contains("claimed")
            && !elsewhere.contains("Sign the requests")
            && !elsewhere.contains("canon.py")
    );
    let on_disk = "{ grep -rl 'Sign the requests' .git || test $? = 1; } | xargs -r stat -c %a";
    assert_eq!((p.cli(on_disk), p.cli("crumbfs config trail")), ("600\n".into(), "trail on\n".into()));
    assert_eq!(p.json("crumbfs config Trail OFF --json"), json!({ "trail": false }));
    Agent::start(&p, "claude", &p.top).hook_with("prompt", json!({ "prompt": "Sign the requests" }));
    assert_eq!((p.cli(on_disk), p.cli("crumbfs resume").contains("the user asked")), (String::new(), false));
    assert!(p.cli("crumbfs config").ends_with("trail off\n"));
    p.cli_refuses("crumbfs config trail maybe", 2, "on or off");
}

#[test]
fn the_end_of_a_turn_prints_nothing() {
    let p = crashed();
    let mut agent = Agent::start(&p, "claude", &p.top);
    agent.call("crumbfs claim 1; echo c > more.py").unwrap();
    assert_eq!(agent.hook("stop"), "");
}

#[test]
fn ready_stays_empty_and_the_reason_goes_to_standard_error() {
    let p = Project::mounted();
    p.cli("crumbfs add Epic --type epic; crumbfs add Child --parent 1; crumbfs done 2; crumbfs add Later --needs 1");
    assert_eq!([p.read("ready"), p.cli("crumbfs ready"), p.cli("crumbfs ready --json")], ["", "", "[]\n"]);
    p.refuses("echo alice > next", "No data");
    for told in
        [p.cli("crumbfs ready 2>&1"), p.read("errors"), p.cli("crumbfs claim --next --as alice 2>&1 || true")]
    {
        assert!(told.contains("`crumbfs done 1`"), "{told}");
    }
}

/// A clone of a remote that has one task under way.
fn fresh_clone() -> (Project, Project) {
    let p = Project::empty();
    p.cli(
        "git init -q --bare -b main ../remote.git; git remote add origin ../remote.git; git commit -q --allow-empty -m start
        git push -q origin main; crumbfs init; crumbfs add Sign; git switch -qc signing; crumbfs claim 1 --as alice
        git commit -q --allow-empty -m 'Load keys'; crumbfs write tasks/1/progress 'NOW: body'; crumbfs release 1; crumbfs push
        git clone -q ../remote.git ../clone",
    );
    let clone = Project::inside(p.scratch.clone(), "clone", None);
    (p, clone)
}

#[test]
fn a_hook_in_a_fresh_clone_makes_no_store_and_one_command_recovers() {
    let (p, clone) = fresh_clone();
    let mut agent = Agent::start(&clone, "claude", &clone.top);
    assert!(agent.resume.contains("`crumbfs pull origin`"), "{}", agent.resume);
    assert!(
        agent.call("crumbfs resume").unwrap_err().contains("`crumbfs pull origin`")
            && !clone.store().exists()
    );
    agent.call("crumbfs pull").unwrap();
    let resume = agent.call("cat .crumbs/resume").unwrap();
    assert!(
        resume.contains("NOW: body")
            && resume.contains("`git fetch`")
            && !resume.contains("crumbfs pull origin"),
        "{resume}"
    );
    p.cli("git push -q origin signing");
    assert!(agent.call("git fetch -q; crumbfs resume").unwrap().contains("`git merge origin/signing`"));
    assert!(clone.cli("crumbfs add More; crumbfs resume").contains("Not yet pushed to origin: 1 change"));
    assert!(!clone.cli("crumbfs push >&2; crumbfs resume").contains("pushed"));
}

#[test]
fn mount_and_init_give_the_same_hint_which_resume_repeats_until_the_pull() {
    for first in ["mount", "init"] {
        let (_p, clone) = fresh_clone();
        assert!(clone.cli(&format!("crumbfs {first} 2>&1 >/dev/null")).contains("`crumbfs pull origin`"));
        assert!(clone.cli("crumbfs resume").contains("`crumbfs pull origin`"));
        assert!(!clone.cli("crumbfs pull >&2; crumbfs resume").contains("`crumbfs pull origin`"));
    }
}

#[test]
fn a_remote_that_does_not_answer_is_named_and_gets_no_terminal() {
    let (_p, clone) = fresh_clone();
    // This stands in for ssh, and connects to nothing.
    clone.cli(
        r#"git remote set-url origin ssh://nowhere.invalid/x
        git config core.sshCommand 'cut -d" " -f7 /proc/$$/stat > "$TOP/../terminal"; sleep 100 #'"#,
    );
    let resume = Agent::start(&clone, "claude", &clone.top).resume.clone();
    assert!(resume.contains("cannot tell whether") && clone.store().exists(), "{resume}");
    assert_eq!(clone.cli("cat ../terminal"), "0\n");
}

#[test]
fn a_stopped_cherry_pick_is_seen_in_a_reftable() {
    let p = Project::empty();
    // Before 2.45, git knows no such format, and this tests the usual one.
    p.cli("rm -r .git; GIT_DEFAULT_REF_FORMAT=reftable git init -q -b main; crumbfs init; crumbfs add Sign");
    p.cli(
        "commit() { echo $1 > app.py; git add -A; git commit -qm $1; }
        commit one; git switch -qc other; commit theirs; git switch -q main
        crumbfs start 1; commit mine; crumbfs write tasks/1/progress 'NOW: picking'
        git cherry-pick other || test $? = 1",
    );
    let resume = p.cli("crumbfs resume");
    assert!(resume.contains("git cherry-pick --continue"), "{resume}");
}
