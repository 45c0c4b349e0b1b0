//! A session's stale save of `notes` or of a memory keeps what others have added.

use super::*;
use crate::commands::files::ReadFiles;

fn cat(agent: &Agent, path: &str) -> Vec<u8> {
    agent.shell().runner().run(ReadFiles { paths: vec![path.into()] }).unwrap().remove(0).content.0
}

fn write(agent: &Agent, path: &str, bytes: &[u8]) {
    let save = SaveFile { path: path.into(), text: Some(Content(bytes.to_vec())), append: false };
    agent.shell().runner().run(save).unwrap();
}

#[test]
fn only_what_the_writer_changed_is_changed_in_any_encoding() {
    for path in ["tasks/1/notes", "memory/lesson.md"] {
        let f = Fixture::with(&["One"]);
        f.save_bytes(path, b"caf\xe9\r\nwrong\r\nlast\r\n", crate::ops::Mode::Replace).unwrap();
        let agent = Agent::start(&f, &[1]);
        cat(&agent, path);
        f.advance(1);
        agent.shell().append(path, "own\r\n").unwrap();
        named(&f, "lead").append(path, "Keep off the live database\r\n").unwrap();
        write(&agent, path, b"caf\xe9\r\nlast\r\nown\r\nmine\r\n");
        assert_eq!(cat(&agent, path), b"caf\xe9\r\nlast\r\nown\r\nKeep off the live database\r\nmine\r\n");
        write(&agent, path, b"all new");
        assert_eq!(f.get(path), "all new");
        assert_eq!(f.get("errors").matches("conflict").count(), 0);
    }
}

#[test]
fn two_changes_of_one_line_both_stay() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]);
    write(&agent, "tasks/1/notes", b"port 1\n");
    f.advance(1);
    f.put("tasks/1/notes", "port 2\n");
    write(&agent, "tasks/1/notes", b"port 3\n");
    assert_eq!(
        f.get("tasks/1/notes"),
        "<<<<<<< saved meanwhile\nport 2\n=======\nport 3\n>>>>>>> this save\n"
    );
    assert!(f.get("inbox").contains("Conflict in tasks/1/notes"));
}

#[test]
fn a_stale_index_keeps_new_memories_and_brings_back_no_forgotten_one() {
    let f = Fixture::new();
    f.put("memory/old.md", "Old");
    f.put("memory/gone.md", "Gone");
    let agent = Agent::start(&f, &[1]);
    let copy = cat(&agent, "memory/MEMORY.md");
    f.put("memory/theirs.md", "Theirs");
    f.remove("memory/gone.md").unwrap();
    write(&agent, "memory/mine.md", b"Mine");
    write(&agent, "memory/MEMORY.md", &[&copy[..], b"- [Mine](mine.md): my words\n"].concat());
    assert_eq!(
        f.get("memory/MEMORY.md"),
        "- [old](old.md) — Old\n- [theirs](theirs.md) — Theirs\n- [Mine](mine.md): my words\n"
    );
}

#[test]
fn a_purge_takes_the_sessions_copies_too() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]);
    for (path, shown_in) in [("tasks/1/notes", "tasks/1/notes"), ("memory/db.md", "memory/MEMORY.md")] {
        write(&agent, path, b"zebra");
        cat(&agent, shown_in);
        f.purge(path).unwrap();
        for copied in [path, shown_in] {
            let copy = f.look(|reader| {
                let address = crate::tree::testing::file(reader, copied)?.merged_address().unwrap();
                reader.session_copy(&agent.name(), &address)
            });
            assert_eq!(copy, None, "{copied}");
        }
    }
}

#[test]
fn a_full_index_shows_its_newest_memories() {
    let f = Fixture::new();
    let index: String =
        (1..=300).map(|number| format!("- [m{number}](m{number}.md) — {}\n", "x".repeat(60))).collect();
    f.put("memory/MEMORY.md", &index);
    let resume = f.get("resume");
    assert!(resume.len() <= 10_000 && resume.contains("the rest is in memory/MEMORY.md)\n"), "{resume}");
    assert!(resume.contains("[m300]") && !resume.contains("[m1]"), "{resume}");
    assert!(crate::model::memory::beyond_claudes_limit(&index).starts_with("- [m201]"));
}

#[test]
fn a_session_that_never_saw_the_notes_or_the_index_keeps_what_others_wrote_there() {
    let f = Fixture::with(&["One"]);
    let agent = Agent::start(&f, &[1]);
    agent.shell().append("tasks/1/notes", "my draft\n").unwrap();
    named(&f, "lead").append("tasks/1/notes", "Keep off the live database\n").unwrap();
    write(&agent, "tasks/1/notes", b"mine\n");
    assert_eq!(f.get("tasks/1/notes"), "Keep off the live database\nmine\n");
    f.put("memory/theirs.md", "Theirs");
    write(&agent, "memory/MEMORY.md", b"# Mine\n");
    assert_eq!(f.get("memory/MEMORY.md"), "- [theirs](theirs.md) — Theirs\n# Mine\n");
}
