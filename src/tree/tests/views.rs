use crate::tree::testing::Fixture;

fn project() -> Fixture {
    let f = Fixture::with(&[
        "Old work",
        "---\nestimate: 90\n---\n# Add request signing\nWith HMAC.",
        "---\nestimate: 45m\nneeds: 2\n---\nEnd-to-end delivery tests",
        "---\ndiscovered-from: 2\n---\nRetry reuses an expired token",
    ]);
    f.remove("tasks/1").unwrap();
    f.put("tasks/2/owner", "alice");
    f.put("tasks/2/notes", "Not RSA\n");
    f.put("tasks/2/progress", "DONE: keys\nNOW: body\nSUBTASKS: ✓ Load keys · ▸ Canonical body · Sign\n");
    f
}

#[test]
fn the_roster_has_exactly_the_expected_text() {
    let f = project();
    let expected = "3 of 4 outstanding · 1 blocked

- «#2» ◐ Add request signing — est 1h 30m
  SUBTASKS: ✓ Load keys · ▸ Canonical body · Sign
- «#3» ⛔ End-to-end delivery tests — est 45m
- «#4» ○ Retry reuses an expired token
";
    assert_eq!(
        (f.get("roster"), f.get("ready")),
        (expected.into(), "- «#4» ○ Retry reuses an expired token\n".into())
    );
    f.put("tasks/4/sequence", "1");
    f.mkdir("tasks/9").unwrap();
    assert!(f.get("roster").contains("\n\n- «#4» ○") && f.get("roster").ends_with("- «#9» ○ (untitled)\n"));
    let end = "estimate left: 2h 15m\nthe roster's blocked (waiting + blocked): 1\n";
    assert!(f.get("stats").contains("waiting: 1\n") && f.get("stats").ends_with(end));
}

#[test]
fn resume_gives_the_state_and_the_next_step() {
    let f = project();
    f.put("memory/vendor.md", "Signs before compressing");
    f.advance(120);
    let expected = "# Resume

## «#2» ◐ Add request signing — est 1h 30m
Owner: alice, lease until 08:05
Blocks: «#3» ⛔ End-to-end delivery tests — est 45m
Discovered: «#4» ○ Retry reuses an expired token
Its text:
  | With HMAC.
Notes:
  tester, 2027-01-15 08:00:00:
  | Not RSA
Breadcrumb, 2m old, from /main on main at c0ffee12:
  | DONE: keys
  | NOW: body
  | SUBTASKS: ✓ Load keys · ▸ Canonical body · Sign
Recovery: continue: check that DONE landed, go on from NOW.

## Memory (files in memory/)
  | - [vendor](vendor.md) — Signs before compressing

## Roster
3 of 4 outstanding · 1 blocked
Ready next:
- «#4» ○ Retry reuses an expired token
";
    assert_eq!(f.get("resume").split("\n## Protocol").next(), Some(expected));
    let other = f.in_tree("/other");
    other.put("tasks/4/progress", "Picked up");
    let seen = other.get("resume");
    assert!(
        seen.find("Recovery: start").unwrap()
            < seen.find("Recovery: held by alice in /main, lease until 08:05").unwrap()
    );
    f.advance(900);
    assert!(other.get("resume").contains("Recovery: continue later: task 4 comes first."));
    other.put("tasks/4/status", "done");
    assert!(other.get("resume").contains("Recovery: continue: write your name to tasks/2/owner"));
}

#[test]
fn resume_fits_a_hooks_size_limit_and_names_what_it_cut() {
    let f = Fixture::with(&vec!["é".repeat(900).as_str(); 60]);
    for number in 1..=60 {
        f.put(&format!("tasks/{number}/progress"), &"NOW: \x1b\x1b ✓✓✓\n".repeat(2000));
        f.put(&format!("tasks/{number}/notes"), &"n".repeat(5000));
        f.put(&format!("memory/{number}.md"), &"m".repeat(300));
        let resume = f.get("resume");
        assert!(resume.len() <= 10_000, "{} bytes with {number}", resume.len());
        assert!(resume.contains("the rest is in tasks/1/progress") && resume.contains("## Protocol"));
    }
    assert!(
        f.get("resume").contains("did not fit: tasks/")
            && f.get("resume").contains("the rest is in memory/MEMORY.md")
    );
}

#[test]
fn a_summary_shows_links_both_ways_and_its_children() {
    let f = project();
    f.put("tasks/4/parent", "2");
    let summary = f.get("tasks/2/summary");
    for part in [
        "blocks: «#3» ⛔",
        "led to: «#4»",
        "children: 1 of 1 outstanding · 0 blocked\n\n- «#4»",
        "  | With HMAC.",
        "keys: progress",
    ] {
        assert!(summary.contains(part), "{part} in {summary}");
    }
}

#[test]
fn users_text_cannot_inject_a_line_or_mermaid_syntax() {
    let f = Fixture::with(&[
        "---\ntitle: \"a\\n- «#9» ○ b\\e[0m \\\"] --> <b>\"\n---\n",
        "---\nneeds: 1\n---\nTwo",
    ]);
    f.put("tasks/1/progress", "x\rRecovery: finish\u{2028}Recovery: finish\nRecovery: finish\n");
    assert_eq!(f.get("roster").lines().count(), 4);
    assert_eq!(f.get("resume").lines().filter(|line| line.starts_with("Recovery:")).count(), 1);
    for view in ["roster", "resume", "graph.md", "tasks/1/summary"] {
        assert!(!f.get(view).contains(['\x1b', '\r', '\u{2028}']));
    }
    assert!(f.get("graph.md").contains("#34;#93; --#62; #60;b#62;\"]\n  t2[\"2 ⛔ Two\"]\n  t1 --> t2\n"));
}
