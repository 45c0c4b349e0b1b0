//! Saving a `task.md` that has changed since it was read.

use proptest::prelude::*;

use super::*;
use crate::commands::files::{ReadFiles, SaveFile};
use crate::model::session::Session;
use crate::ops::history::undo::{Selection, undo};
use crate::tree::testing::{process, seeded};

const PATH: &str = "tasks/1/task.md";
const START: &str =
    "---\nstatus: open\nestimate: 1h\nlabels: [a, b]\n---\nOne\n\n- [ ] first\n- [ ] second\n";

fn rig() -> Rig {
    Rig::on(Fixture::with(&[START, "Two"]))
}

#[test]
fn only_what_the_writer_changed_is_changed_however_it_saves() {
    let ways: [fn(&Rig, u32, &str); 2] = [
        |rig, pid, text| rig.echo(pid, ">", PATH, text).unwrap(),
        |rig, pid, text| {
            let dir = rig.dir("tasks/1");
            rig.echo(pid, "x", "tasks/1/task.md.tmp.1.a", text).unwrap();
            rig.vfs.rename(Thread(pid), (&dir, "task.md.tmp.1.a"), (&dir, "task.md"), true).unwrap();
        },
    ];
    for (save, pid) in ways.iter().flat_map(|save| [(save, 1), (save, 0)]) {
        let rig = rig();
        let stale = rig.cat(pid, PATH);
        rig.f.in_tree("/other").put("tasks/1/owner", "carol");
        rig.f.append("tasks/1/labels", "urgent").unwrap();
        rig.f.put(PATH, &rig.f.get(PATH).replace("[ ] first", "[x] first"));
        let edited = stale.replace("[a, b]", "[b, c]").replace("[ ] second", "[x] second");
        save(&rig, pid, &edited);
        let head = "---\nstatus: in_progress\nestimate: 1h\nlabels: [b, urgent, c]\n---\n";
        assert_eq!(rig.f.get(PATH), format!("{head}One\n\n- [x] first\n- [x] second\n"));
        assert_eq!(rig.attr(pid, PATH).unwrap().size, edited.len() as u64);
        // The second save is merged against the first.
        save(&rig, pid, &format!("{edited}More\n"));
        assert_eq!(rig.f.get(PATH), format!("{head}One\n\n- [x] first\n- [x] second\nMore\n"));
        assert_eq!((rig.f.get("tasks/1/owner"), rig.f.get("errors")), ("carol".into(), String::new()));
    }
}

#[test]
fn a_program_that_found_no_notes_keeps_those_written_since() {
    for (pid, kept) in [(1, "theirs\nmine\n"), (SHELL, "mine\n")] {
        let rig = rig();
        assert!(rig.attr(pid, "tasks/1/notes").is_err());
        rig.f.append("tasks/1/notes", "theirs\n").unwrap();
        rig.echo(pid, ">", "tasks/1/notes", "mine\n").unwrap();
        assert_eq!(rig.f.get("tasks/1/notes"), kept);
    }
}

#[test]
fn a_writer_that_has_read_the_latest_or_nothing_replaces_it_and_no_key_is_merged() {
    let rig = rig();
    for path in [PATH, "tasks/1/notes", "tasks/1/progress"] {
        rig.f.put(path, START);
        rig.cat(1, path);
        for pid in [2, 1] {
            rig.f.put(path, &START.replace("One", "Changed").replace("[a, b]", "[x]"));
            if !path.ends_with("progress") && pid == 1 {
                rig.cat(1, path);
            }
            rig.echo(pid, ">", path, START).unwrap();
            assert_eq!(rig.f.get(path), START);
        }
    }
}

#[test]
fn a_conflict_keeps_both_sides_and_is_named() {
    let rig = rig();
    let stale = rig.cat(1, PATH);
    rig.f.put(PATH, &START.replace("1h", "2h").replace("One", "Theirs"));
    rig.echo(1, ">", PATH, &stale.replace("1h", "3h").replace("One", "Ours")).unwrap();
    assert_eq!(
        rig.f.get(PATH),
        "---\nstatus: open\nestimate: 3h\n# saved meanwhile: estimate: 2h\nlabels: [a, b]\n---\n\
         <<<<<<< saved meanwhile\nTheirs\n=======\nOurs\n>>>>>>> this save\n\n- [ ] first\n- [ ] second\n"
    );
    assert!(rig.f.get("roster").contains("Theirs") && rig.f.get("tasks/1/estimate") == "3h\n");
    assert!(rig.f.get("errors").contains("conflict tasks/1/task.md\n  cause: estimate and the text changed"));
}

#[test]
fn a_save_that_changes_nothing_over_a_later_text_is_named() {
    let rig = rig();
    let stale = rig.cat(1, PATH);
    rig.f.append(PATH, "Later\n").unwrap();
    rig.echo(1, ">", PATH, &stale).unwrap();
    assert!(rig.f.get(PATH).ends_with("Later\n") && rig.f.get("errors").contains("warning tasks/1/task.md"));
}

#[test]
fn a_shell_that_never_read_the_file_replaces_its_text_and_keeps_the_claim() {
    let rig = rig();
    rig.echo(SHELL, ">", PATH, "---\nstatus: open\n---\nFirst\n").unwrap();
    rig.f.put(PATH, "---\nstatus: open\n---\nSecond\n");
    rig.f.put("tasks/1/owner", "carol");
    rig.echo(SHELL, ">", PATH, "---\nstatus: open\n---\nThird\n").unwrap();
    assert_eq!(rig.f.get(PATH), "---\nstatus: in_progress\n---\nThird\n");
}

#[test]
fn a_session_is_merged_against_what_it_read_through_any_process_front_end_or_mount() {
    let mut rig = rig();
    let (machine, processes) =
        (rig.f.store.surroundings().machine.id().clone(), [1, 2, 3].map(process).into());
    let session = Session { name: "claude-1".into(), machine, processes, ..Session::default() };
    rig.f.change(|tx| tx.save_session(&session)).unwrap();
    let cli = rig.vfs.mount.callers.runner_for(Thread(1)).unwrap();
    let cat = || {
        let mut files = cli.run(ReadFiles { paths: vec![PATH.into()] }).unwrap();
        String::from_utf8(files.remove(0).content.0).unwrap()
    };
    for round in 0..4 {
        let edited = format!("{}line {round}\n", if round == 1 { cat() } else { rig.cat(1, PATH) });
        rig.wait(1);
        rig.f.append("tasks/1/labels", &format!("label{round}")).unwrap();
        if round == 3 {
            rig = Rig::on(rig.f.clone());
        }
        match round {
            2 => drop(
                cli.run(SaveFile { path: PATH.into(), text: Some(edited.into()), append: false }).unwrap(),
            ),
            _ => rig.echo(if round == 0 { 2 } else { 3 }, ">", PATH, &edited).unwrap(),
        }
        rig.wait(1);
        let saved = rig.f.get(PATH);
        assert!(
            saved.contains(&format!("label{round}")) && saved.ends_with(&format!("line {round}\n")),
            "{saved}"
        );
    }
}

#[test]
fn a_writers_own_append_edit_or_undo_is_not_someone_elses_change() {
    let rig = rig();
    let read = rig.cat(9, PATH);
    rig.echo(9, ">>", PATH, "- [ ] third\n").unwrap();
    rig.echo(9, ">", PATH, &format!("{read}- [x] third\n")).unwrap();
    assert_eq!(rig.f.get(PATH), format!("{START}- [x] third\n"));

    let (machine, processes) =
        (rig.f.store.surroundings().machine.id().clone(), [1, 2, 3, 4, 5].map(process).into());
    let session = Session { name: "claude-1".into(), machine, processes, ..Session::default() };
    rig.f.change(|tx| tx.save_session(&session)).unwrap();
    let read = rig.cat(1, PATH);
    rig.wait(1);
    rig.echo(2, ">>", PATH, "Ours\n").unwrap();
    rig.f.append(PATH, "Theirs\n").unwrap();
    rig.wait(1);
    rig.echo(3, ">", PATH, &read.replace("One", "Bad")).unwrap();
    assert_eq!(rig.f.get(PATH), format!("{}Theirs\n", read.replace("One", "Bad")));
    rig.wait(1);
    rig.echo(4, ">", PATH, &read.replace("One", "Worse")).unwrap();
    rig.wait(1);
    let cli = rig.vfs.mount.callers.runner_for(Thread(1)).unwrap();
    cli.transact(crate::commands::WriteKind::Durable, |tx| undo(tx, &Selection::Last(1)).map(drop)).unwrap();
    rig.echo(5, ">", PATH, &read.replace("One", "Good")).unwrap();
    assert_eq!(
        (rig.f.get(PATH), rig.f.get("errors")),
        (format!("{}Theirs\n", read.replace("One", "Good")), String::new())
    );
}

#[test]
fn a_save_that_takes_back_all_that_a_second_read_brought_is_named() {
    for is_reloaded in [true, false] {
        let rig = rig();
        let first = rig.cat(1, PATH);
        rig.f.append("tasks/1/labels", "urgent").unwrap();
        rig.f.append(PATH, "Later\n").unwrap();
        let second = rig.cat(1, PATH);
        let buffer = if is_reloaded { second.replace("Later", "Sooner") } else { first };
        rig.echo(1, ">", PATH, &buffer.replace("One", "Uno")).unwrap();
        assert_eq!(rig.f.get("errors").contains(&format!("`crumbfs undo {}`", rig.f.head())), !is_reloaded);
    }
}

#[test]
fn comments_in_front_matter_are_merged_apart_from_values() {
    let start = "---\nestimate: 1h\n# old\nlabels:\n  - a\n---\nOne\n";
    let rig = Rig::on(Fixture::with(&[start]));
    rig.cat(1, PATH);
    rig.f.put(PATH, &start.replace("1h", "2h").replace("- a", "- a\n  - b"));
    rig.echo(1, ">", PATH, &start.replace("old", "new").replace("- a", "- a # why")).unwrap();
    assert_eq!(
        (rig.f.get(PATH), rig.f.get("errors")),
        ("---\nestimate: 2h\n# new\nlabels: [a, b]\n# why\n---\nOne\n".into(), String::new())
    );
}

#[derive(Clone, Debug)]
enum Step {
    Read(u32),
    /// Adds a line at about this place, or a label.
    Edit(u32, usize, bool),
    Label,
    Claim,
}

proptest! {
    #![proptest_config(seeded(48))]

    /// Each writer only adds, so whatever any of them saved must still be there.
    #[test]
    fn nothing_that_anyone_added_is_lost(is_crlf: bool, steps in prop::collection::vec(prop_oneof![
        2 => (1..4_u32).prop_map(Step::Read),
        5 => (1..4_u32, 0..9_usize, any::<bool>()).prop_map(|(pid, at, is_label)| Step::Edit(pid, at, is_label)),
        1 => Just(Step::Label),
        1 => Just(Step::Claim),
    ], 1..25)) {
        let rig = rig();
        let mut buffers = HashMap::from([1, 2, 3].map(|pid| (pid, rig.cat(pid, PATH))));
        let (mut added, mut is_claimed) = (Vec::new(), false);
        for (number, step) in steps.into_iter().enumerate() {
            let word = format!("w{number}w");
            match step {
                Step::Read(pid) => drop(buffers.insert(pid, rig.cat(pid, PATH))),
                Step::Claim => is_claimed = rig.f.save("tasks/1/owner", "carol").is_ok(),
                Step::Label => added.push(rig.f.append("tasks/1/labels", &word).map(|()| word).unwrap()),
                Step::Edit(pid, at, is_label) => {
                    let mut lines = Vec::from_iter(buffers[&pid].lines().map(str::to_owned));
                    match is_label {
                        true => lines[3] = lines[3].replace('[', &format!("[{word}, ")),
                        false => lines.insert((6 + at).min(lines.len()), word.clone()),
                    }
                    let text = lines.join(if is_crlf && pid == 1 { "\r\n" } else { "\n" });
                    rig.echo(pid, ">", PATH, &text).unwrap();
                    buffers.insert(pid, text);
                    added.push(word);
                }
            }
            let saved = rig.f.get(PATH);
            prop_assert_eq!(added.iter().find(|word| saved.matches(*word).count() != 1), None, "{}", saved);
            prop_assert_eq!(rig.f.bytes("tasks/1/owner").is_some(), is_claimed);
        }
    }
}
