//! Leading agents, with real processes, mounts and git.

use serde_json::json;

use crate::agent::Agent;
use crate::harness::{Project, eventually};
use crate::mcp_client::McpClient;

fn with_bob() -> (Project, Agent) {
    let p = Project::mounted();
    p.cli("git commit -q --allow-empty -m 'Before (#1)' --date 2001-01-01; git worktree add -q -b signing ../bob");
    p.task(1, "Sign");
    let mut bob = Agent::start(&p, "claude", &p.top.with_file_name("bob"));
    bob.call("echo bob > .crumbs/tasks/1/owner; echo 'NOW: the body' > .crumbs/tasks/1/progress").unwrap();
    (p, bob)
}

#[test]
fn a_message_of_several_lines_from_a_shell_lands_once_and_whole() {
    let (p, mut bob) = with_bob();
    bob.call(r"{ echo 'ask: which?'; echo '- hex'; echo '- base64'; } > .crumbs/tasks/1/status").unwrap();
    assert_eq!(p.json("crumbfs inbox --json")[0]["text"], "which?\n- hex\n- base64");
    p.sh("{ echo 'answer: base64,'; echo 'with padding'; } > tasks/1/status");
    let told = bob.call("true").unwrap();
    assert!(told.contains("base64,") && told.contains("with padding"), "{told}");
    assert_eq!(
        p.sh(r"sed 's/^\[.*UTC] //' tasks/1/notes"),
        "Question: which?\n- hex\n- base64\nAnswer: base64,\nwith padding\n"
    );
}

#[test]
fn the_leads_rm_approves_from_another_work_tree_and_the_record_has_the_commits() {
    let (p, mut bob) = with_bob();
    p.cli("crumbfs config done-needs review; crumbfs add Other");
    bob.call("for m in 'Load keys' 'Tidy (#2)' 'Sign, not #12'; do git commit -q --allow-empty -m \"$m\"; done; crumbfs review 1").unwrap();
    assert!(bob.call("rm -r .crumbs/tasks/1").unwrap_err().contains("cannot approve"));
    assert!(p.read("tasks/1/summary").contains(" Load keys\n"));
    p.refuses("rm tasks/1/progress", "busy");
    p.sh("rm -r tasks/1");
    p.cli("git commit -q --allow-empty -m Unrelated; git commit -q --allow-empty -m 'Document it' -m 'Closes #1.'");
    let record = &p.json("crumbfs show 1 --json")["record"];
    let subjects = Vec::from_iter(
        record["commits"].as_array().unwrap().iter().map(|commit| &commit.as_str().unwrap()[8..]),
    );
    assert_eq!(
        json!([subjects, record["branch"], record["workers"], record["last_breadcrumb"]]),
        json!([
            ["Load keys", "Tidy (#2)", "Sign, not #12", "Document it"],
            "signing",
            ["bob"],
            "NOW: the body\n"
        ])
    );
    p.cli("crumbfs show 1 | cmp - .crumbs/archive/1/summary; crumbfs cat archive/1/summary | cmp - .crumbs/archive/1/summary");
}

#[test]
fn watching_shows_a_death_and_a_question_with_no_other_change() {
    let (p, mut bob) = with_bob();
    let watch = |command: &str| {
        let file = std::fs::File::create(p.scratch.path().join(command)).unwrap();
        p.command("timeout")
            .args(["60", "crumbfs", command, "--watch", "--json"])
            .stdout(file)
            .spawn()
            .unwrap()
    };
    let last = |command: &str| {
        std::fs::read_to_string(p.scratch.path().join(command))
            .unwrap()
            .lines()
            .last()
            .unwrap_or_default()
            .to_owned()
    };
    let watchers = ["agents", "inbox"].map(watch);
    eventually("the first views", || {
        last("agents").contains(r#""state":"working""#) && last("inbox") == "[]"
    });
    bob.kill();
    eventually("the death", || {
        last("agents").contains(r#""state":"gone""#) && last("inbox").contains("gone_holder")
    });
    p.cli("crumbfs add Two; crumbfs ask 2 why?");
    eventually("the question", || last("inbox").contains("why?"));
    for mut watcher in watchers {
        p.cli(&format!("kill {}", watcher.id()));
        watcher.wait().unwrap();
    }
}

#[test]
fn verify_passes_on_its_output_and_status_and_a_commit_keeps_its_pass() {
    let p = Project::mounted();
    p.cli("crumbfs config done-needs verify; crumbfs add Build --verify 'echo out; echo err >&2; test -e built || exit 7'");
    let failed = p.run_in(&p.top, "mkdir sub; cd sub; crumbfs verify 1");
    assert_eq!(
        (failed.status.code(), String::from_utf8_lossy(&failed.stdout).lines().nth(1)),
        (Some(7), Some("out"))
    );
    assert_eq!(p.json("crumbfs verify 1 --json 2>/dev/null || true")["exit_code"], 7);
    p.cli("crumbfs verify 1 -- true");
    p.cli_refuses("crumbfs done 1", 4, "its verify command failed");
    p.cli("touch built gone; ln -s built link; echo ignored > .gitignore; git add gone; rm gone; git init -q inner; touch inner/a");
    for change in ["chmod +x built", "ln -sf other link", "echo 1 > inner/a", "mv built b; touch built"] {
        p.cli(&format!("crumbfs -C sub verify 1; {change}"));
        p.cli_refuses("crumbfs done 1", 4, "changed since");
    }
    p.cli("rm -rf inner; crumbfs verify 1; touch ignored; git add -A; git commit -qm Build; rm -r .crumbs/tasks/1");
}

#[test]
fn a_pass_does_not_count_if_a_file_changed_while_it_ran() {
    let p = Project::unmounted();
    p.cli("crumbfs config done-needs verify; crumbfs add Build; crumbfs add Lines --verify $'false\\ntrue'");
    assert_eq!(p.json("crumbfs verify 1 --json -- 'echo x >> report' 2>/dev/null")["passed"], true);
    assert!(p.cli("crumbfs verify 1 2>&1").contains("does not count, because report changed"));
    p.cli_refuses("crumbfs done 1", 4, "changed since");
    p.cli_refuses("crumbfs verify 2", 1, "failed with exit code 1");
}

#[test]
fn a_pass_covers_a_file_named_like_the_mount_point_and_holds_inside_a_git_hook() {
    let p = Project::unmounted();
    p.cli(
        "crumbfs add One --verify true; crumbfs config done-needs verify; touch .crumbsrc; crumbfs verify 1",
    );
    p.cli_refuses("echo changed > .crumbsrc; crumbfs done 1", 4, "changed since");
    p.cli("GIT_DIR=/nowhere GIT_INDEX_FILE=/nowhere/index crumbfs verify 1; crumbfs done 1");
}

#[test]
fn purging_a_status_erases_the_question_and_the_task_still_awaits_an_answer() {
    let p = Project::unmounted();
    let task = p.json("(crumbfs add One; crumbfs block 1; crumbfs ask 1 'hunter2?'; crumbfs purge tasks/1/status) >&2; crumbfs show 1 --json");
    assert!(task["awaits"] == "answer" && task["reason"].is_null(), "{task}");
}

#[test]
fn verify_keeps_the_lease_alive() {
    let p = Project::unmounted();
    p.cli("crumbfs add Build; crumbfs claim 1 --as bob --lease 1s");
    let expiry = "crumbfs show 1 --json | grep -o 'lease_expires.:.[^,]*'";
    p.cli(&format!(
        "timeout 60 crumbfs verify 1 -- {}",
        shlex::try_quote(&format!("a=$({expiry}); while [ $({expiry}) = $a ]; do sleep 0.1; done")).unwrap()
    ));
}

#[test]
fn a_sandboxed_verify_runs_inside_the_sandbox_and_the_mount_runs_none() {
    let p = Project::mounted();
    p.cli("crumbfs add Build --verify 'echo broken; test ! -w .git && test -e built'; crumbfs config done-needs verify");
    let mut agent = Agent::start(&p, "claude", &p.top);
    let mut sandboxed = |command: &str| {
        let inside = format!("mount -o bind,ro .git .git && {command}");
        agent.call(&format!("unshare -rmnpf --mount-proc sh -c {}", shlex::try_quote(&inside).unwrap()))
    };
    assert!(sandboxed("crumbfs claim 1; crumbfs verify 1").unwrap_err().contains("failed with exit code 1"));
    assert!(p.cli("crumbfs resume").contains("Its output ended:\n  | broken\n"));
    sandboxed("touch built; crumbfs verify 1 && crumbfs done 1").unwrap();

    let words: Vec<std::ffi::OsString> = ["crumbfs", "verify", "1", "--", "touch ran"].map(Into::into).into();
    let mut file = std::fs::File::options().read(true).write(true).open(p.root.join(".command")).unwrap();
    std::io::Write::write_all(&mut file, json!({ "words": words, "agent": null }).to_string().as_bytes())
        .unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    assert!(std::io::read_to_string(file).unwrap().contains("does not run this command"));
}

#[test]
fn list_gives_people_what_the_roster_leaves_out() {
    let p = Project::unmounted();
    p.cli(r"crumbfs add Epic --type epic; crumbfs add Old; crumbfs add Story --parent 1; crumbfs done 2 --reason shipped
        crumbfs add Leaf --parent 3 --labels api -p 1 --due 2001-01-01 -d $'## Acceptance criteria\n- [ ] a\n- [ ] b'
        crumbfs add Bug --type bug --due 2099-01-01; crumbfs edit 4 --tick 2");
    let ids = |command: &str| p.cli(&format!("crumbfs {command} | grep -o '«#[0-9]*' | tr -d '«#\\n'"));
    for (command, expected) in [
        ("list --overdue", "4"),
        ("list --since yesterday", "12345"),
        ("list --since 1h --status done", "2"),
        ("list --parent 1", "3"),
        ("list --parent 1 --tree", "34"),
        ("ready --parent 1", "4"),
        ("ready --type bug", "5"),
        ("ready --label API", "4"),
    ] {
        assert_eq!(ids(command), expected, "{command}");
    }
    assert_eq!(p.cli("crumbfs list --since 2099-01-01"), "");
    p.cli_refuses("crumbfs claim --next --as al --label none-such", 5, "no ready task matches");
    assert_eq!(p.cli("crumbfs claim --next --as al --parent 1; crumbfs ask @al hex? > /dev/null"), "4\n");
    assert_eq!(
        p.cli("crumbfs list --long --tree"),
        "- «#1» ○ Epic\n  P2\n  - «#3» ○ Story\n    P2\n    - «#4» ⊘ Leaf\n      \
         P1 · al (idle) · due 2001-01-01 (overdue) · criteria 1/2 · awaits an answer: hex?\n- «#5» ○ Bug\n  P2 · due 2099-01-01\n"
    );
    let on_terminal = p.cli("script -qec 'crumbfs list' /dev/null");
    assert_eq!(on_terminal.matches("○ open   ⊘ blocked").count(), 1, "{on_terminal}");
}

#[test]
fn the_everyday_verbs_take_dashes_and_work_from_anywhere() {
    let p = Project::unmounted();
    p.cli("crumbfs add '--force is ignored' -d '- [ ] step' -p 1; crumbfs add '- two' --alias two; crumbfs claim 2 --as al");
    p.cli("cd /; for words in 'note 1 -1 is wrong --as al' 'block @al the vendor' 'edit 1 2 --title -x' 'edit 1 --alias one'; do crumbfs -C $TOP $words; done");
    assert_eq!(
        p.cli("crumbfs cat tasks/one/notes tasks/2/status tasks/one/task.md"),
        "-1 is wrong\nblocked the vendor\n---\npriority: 1\n---\n-x\n\n- [ ] step\n"
    );
    p.cli_refuses("crumbfs edit 2 --alias ONE", 4, "already has the alias");
    p.cli_refuses("crumbfs add --typo x", 2, "--typo");
    p.cli_refuses("crumbfs -C nowhere list", 3, "nowhere");
    p.cli("crumbfs write tasks/1/progress x; crumbfs rm -r tasks/1; crumbfs reopen one --reason '- again'");
    assert_eq!(
        p.cli("crumbfs log one --since 1h | cut -d' ' -f8 | xargs; crumbfs log 1 -n 1 | cut -d' ' -f8-; crumbfs log --since 2099-01-01"),
        "created appended saved edited saved archived restored\nrestored #1; reopened #1\n"
    );
}

#[test]
fn every_result_for_a_model_is_bounded_and_its_rest_can_be_read() {
    let p = Project::unmounted();
    p.cli("seq 1200 | sed 's/.*/- [ ] A task about tokens, number &/' | crumbfs add --from -; crumbfs done $(seq 1152); crumbfs archive --closed
        yes 'more on tokens' | head -n 5000 | crumbfs write tasks/1153/notes || true; yes é | head -n 30000 | tr -d '\\n' | crumbfs write context/long || true");
    let mut mcp = McpClient::start(&p);
    let found = mcp.call("search", json!({ "query": "tokens" })).unwrap().remove(0);
    assert!((1153..=1200).all(|id| found.contains(&format!("tasks/{id}/"))), "{found}");
    for (tool, mut arguments, command) in [
        ("todo_list", json!({ "all": true }), "list --all"),
        ("todo_get", json!({ "task_id": 1153 }), "show 1153"),
        ("context_get", json!({ "key": "long" }), "context get long"),
    ] {
        let mut whole = String::new();
        loop {
            let page = mcp.call(tool, arguments.clone()).unwrap().remove(0);
            assert!(page.len() < 25_000);
            let Some((part, notice)) = page.split_once("[Left out: ") else { break whole.push_str(&page) };
            whole.push_str(part);
            arguments["offset"] =
                json!(notice.rsplit(' ').next().unwrap().trim_end_matches(".]\n").parse::<u64>().unwrap());
        }
        assert_eq!(whole.replace('\n', ""), p.cli(&format!("crumbfs {command}")).replace('\n', ""));
    }
    let resumed = mcp.call("context_resume", json!({})).unwrap().remove(0);
    assert!(resumed.len() < 25_000 && resumed.ends_with("context_get reads any of them.]\n"));
    let made = mcp
        .call("todo_batch_create", json!({ "tasks": vec!["A long enough title for a task"; 700] }))
        .unwrap()
        .remove(0);
    assert!(made.len() < 25_000 && made.contains("The whole change was made"));
}
