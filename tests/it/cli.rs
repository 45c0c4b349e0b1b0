//! The command line, with no mount.

use serde_json::json;

use crate::harness::Project;

fn project() -> Project {
    let p = Project::unmounted();
    assert_eq!(
        p.cli(
            "crumbfs add Sign requests --alias sign -e 90 --labels api; crumbfs add Test --needs sign -p high"
        ),
        "1\n2\n"
    );
    p
}

#[test]
fn the_file_commands_work_on_the_trees_own_paths() {
    let p = project();
    p.cli(r"printf 'a\xff' | crumbfs write .crumbs/tasks/sign/k; crumbfs append tasks/1/notes one; crumbfs append tasks/1/notes two");
    assert_eq!(
        p.cli("crumbfs cat tasks/1/notes tasks/1/estimate; crumbfs ls context; crumbfs write next al"),
        "one\ntwo\n1h 30m\ntask_#1_k\n1\n"
    );
    assert_eq!(p.json("crumbfs cat tasks/1/k --json"), json!([{ "path": "tasks/1/k", "base64": "Yf8=" }]));
    p.cli_refuses("crumbfs write tasks/1/status nonsense", 2, "fix: write open");
    assert_eq!(
        p.cli("crumbfs rm -r tasks/1; crumbfs show sign | sed -n 2p; crumbfs errors | grep -c refused-1"),
        "status: done (archived)\n1\n"
    );
}

#[test]
fn a_name_that_ends_like_the_mount_point_is_not_taken_for_it() {
    let p = project();
    p.cli("crumbfs mkdir tasks/bread.crumbs; crumbfs write tasks/bread.crumbs/roster kept");
    for path in
        ["tasks/bread.crumbs/roster", "./.crumbs/tasks/bread.crumbs/roster", "$TOP/.crumbs/tasks/3/roster"]
    {
        assert_eq!(p.cli(&format!("crumbfs cat {path}")), "kept\n");
        assert_eq!(p.cli(&format!("crumbfs history {path} | grep -c saved")), "1\n");
    }
    assert_eq!(p.cli("crumbfs ls .crumbs; crumbfs ls $TOP/.crumbs/"), p.cli("crumbfs ls; crumbfs ls"));
}

#[test]
fn each_kind_of_failure_has_its_exit_code() {
    let p = project();
    p.cli_refuses("crumbfs edit 1 --needs 2", 2, "wait on each other: #1 → #2 → #1");
    p.cli_refuses("crumbfs show 9", 3, "no task 9");
    p.cli_refuses("crumbfs done 2", 4, "waits for #1");
    p.cli_refuses(
        "crumbfs claim --next --as a; crumbfs claim --next --as b --json",
        5,
        r#"{"error":{"kind":"none_ready""#,
    );
    p.cli("crumbfs done 2 --force");
    Project::empty().cli_refuses("crumbfs roster", 3, "crumbfs init");
}

#[test]
fn a_plan_is_one_transaction_or_none() {
    let p = project();
    let plan = r"printf -- '- [ ] Epic (type: epic)\n  - [ ] Later (needs: early)\n  - [ ] Early (alias: early) — est 2h\n'";
    p.cli_refuses(&format!("({plan}; echo '- [ ] Bad (needs: nobody)') | crumbfs add --from -"), 2, "line 4");
    assert_eq!((p.cli(&format!("{plan} | crumbfs add --from -")), p.head()), ("3\n4\n5\n".into(), 3));
    assert_eq!(p.cli("crumbfs list --parent 3"), "- «#4» ⛔ Later\n- «#5» ○ Early — est 2h\n");
}

#[test]
fn list_and_search_find_what_was_asked_for() {
    let p = project();
    p.cli("crumbfs add Old token bug --type bug; crumbfs cancel 3; crumbfs archive --closed; crumbfs remember A TOKEN lasts an hour");
    for (filter, ids) in [
        ("--status waiting", json!([2])),
        ("--label API", json!([1])),
        ("--priority 1", json!([2])),
        ("--type bug", json!([])),
        ("--archived", json!([3])),
    ] {
        let found = p.json(&format!("crumbfs list {filter} --json"));
        assert_eq!(
            json!(found.as_array().unwrap().iter().map(|task| &task["id"]).collect::<Vec<_>>()),
            ids,
            "{filter}"
        );
    }
    let hits = p.cli("crumbfs search token");
    assert!(
        hits.contains("archive/3/task.md:4: Old token bug\n")
            && hits.contains("memory/a-token-lasts-an-hour.md:"),
        "{hits}"
    );
}

#[test]
fn every_command_that_reads_can_print_json() {
    let p = project();
    p.cli("crumbfs context set k v; crumbfs claim 1 --as al; crumbfs write tasks/1/progress x");
    let commands = "resume,roster,ready,stats,agents,inbox,log,log 1,list --long --tree,graph,errors,show 1,list,search v,ls,config,memories,history context/k,context list,context get k";
    for command in commands.split(',') {
        let value = p.json(&format!("crumbfs {command} --json"));
        assert!(value.is_object() || value.is_array(), "{command}");
    }
    assert_eq!(p.json("crumbfs resume --json")["tasks"][0]["recovery"], "continue");
}

#[test]
fn resume_adds_what_git_has_seen_since_the_breadcrumb() {
    let p = project();
    p.cli("git commit -q --allow-empty -m before; git pack-refs --all; crumbfs write tasks/1/progress 'DONE: keys'");
    let resume = p.cli("touch keys.rs; git add .; git commit -qm 'Load keys'; touch body.rs; crumbfs resume");
    assert!(
        resume.contains(" Load keys\n  | committed: A keys.rs\n  | uncommitted: ?? body.rs\n")
            && !resume.contains(" before\n"),
        "{resume}"
    );
}

#[test]
fn hold_renews_the_lease_and_ends_as_its_command_does() {
    let p = project();
    let expiry = "crumbfs show 1 --json | grep -o 'lease_expires[^,]*'";
    let command =
        format!("first=$({expiry}); until [ \"$({expiry})\" != \"$first\" ]; do sleep 0.05; done; exit 7");
    std::fs::write(p.top.join("build"), command).unwrap();
    p.cli_refuses("crumbfs claim 1 --as al --lease 1s; crumbfs hold 1 -- sh build", 7, "");
}

#[test]
fn edit_keeps_text_that_it_cannot_save() {
    let p = project();
    assert!(p.cli("VISUAL='sed -i s/Sign/Seal/' crumbfs edit 1").contains("Seal requests"));
    p.cli_refuses("TMPDIR=$TOP VISUAL='sed -i s/30m/days/' crumbfs edit 1", 2, "your text is in");
    p.cli("grep -q days task-1-*.md");
}

#[test]
fn a_terminal_gets_colour_and_no_raw_control_and_a_closed_pipe_no_panic() {
    let p = project();
    p.cli(r"printf '\033[2J' | crumbfs write context/k; head -c 1M /dev/zero | crumbfs write context/big");
    let on_terminal = |command: &str| {
        p.cli(&format!(
            "TERM=xterm NO_COLOR= python3 -c 'import pty; pty.spawn(\"crumbfs {command}\".split())'"
        ))
    };
    assert!(on_terminal("roster").contains("\x1b[36m○") && !p.cli("crumbfs roster").contains('\x1b'));
    assert_eq!(on_terminal("cat context/k"), r"\u{1b}[2J");
    assert_eq!(p.cli("set -o pipefail; crumbfs cat context/big 2>&1 | head -c 1 | wc -c"), "1\n");
}

#[test]
fn a_watched_roster_is_printed_again_at_a_change() {
    let p = project();
    let script =
        "crumbfs roster --watch > seen & trap \"kill $!\" EXIT; until [ -s seen ]; do sleep 0.02; done
                  crumbfs done 1 >/dev/null; until grep '1 of 2' seen; do sleep 0.02; done";
    assert_eq!(p.cli(script), "1 of 2 outstanding · 0 blocked\n");
}

#[test]
fn help_gives_each_command_a_line_everyday_ones_first_and_the_manuals_are_generated() {
    let p = Project::empty();
    let short = p.cli("crumbfs --help");
    let help = p.cli("crumbfs help all");
    assert!(short.lines().count() < 48 && short.contains("crumbfs help all"), "{short}");
    assert!(help.lines().chain(short.lines()).all(|line| line.len() <= 80), "{help}{short}");
    let describes = |line: &&str, name: &str| line.starts_with(&format!("  {name} ")) && line.len() > 25;
    for name in p.cli("crumbfs man --markdown | sed -n 's/^### //p'").lines() {
        assert_eq!(help.lines().filter(|line| describes(line, name)).count(), 1, "{name}");
    }
    for name in ["setup", "add", "list", "show", "done", "resume", "recover", "run"] {
        assert!(short.lines().any(|line| describes(&line, name)), "{name} is no everyday command");
    }
    for twins in
        [["done", "archive", "cancel"], ["start", "claim", "assign"], ["release", "reclaim", "reopen"]]
    {
        for name in twins {
            let own = p.cli(&format!("crumbfs help {name}"));
            assert!(twins.iter().any(|twin| *twin != name && own.contains(&format!("`{twin}`"))), "{own}");
        }
    }
    assert!(
        p.cli("crumbfs man").contains(".SS reclaim")
            && p.cli("crumbfs completions zsh").contains("heartbeat")
    );
}

#[test]
fn a_store_that_a_sandbox_makes_read_only_points_to_the_mount() {
    let p = Project::empty();
    p.cli("crumbfs init; crumbfs add One");
    let sandboxed =
        |command: &str| format!("unshare -rm sh -c 'mount -o bind,ro .git .git && crumbfs {command}'");
    assert!(p.cli(&sandboxed("roster")).contains("One"));
    p.cli_refuses(&sandboxed("add Two"), 1, "write through the mount");
}

#[test]
fn a_newer_store_or_another_programs_file_is_refused_untouched() {
    let p = Project::empty();
    p.cli("crumbfs init --db newer.db; echo text > text.db");
    for (file, sql) in [
        ("newer.db", "UPDATE meta SET value = '99' WHERE name = 'format'"),
        ("other.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (x)"),
    ] {
        rusqlite::Connection::open(p.top.join(file)).unwrap().execute_batch(sql).unwrap();
    }
    let before = p.cli("cksum *.db*");
    p.cli_refuses("crumbfs mount --db newer.db", 1, "upgrade crumbfs");
    p.cli_refuses("crumbfs mount --db other.db", 2, "not a crumbfs store");
    p.cli_refuses("crumbfs init --db text.db", 2, "not a crumbfs store");
    assert_eq!(p.cli("cksum *.db*"), before);
}
