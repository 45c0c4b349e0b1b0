use crate::model::merging::definition_merge::merge;
use crate::model::task::record::TaskFile;
use crate::ops::task;
use crate::tree::testing::Fixture;

const PATH: &str = "tasks/1/task.md";

#[test]
fn blocks_makes_and_removes_links_only_when_its_line_changes() {
    let f = Fixture::with(&["One", "Two", "---\nneeds: 2\n---\nThree"]);
    let needs = || [2, 3].map(|id| f.bytes(&format!("tasks/{id}/needs")).unwrap_or_default());
    f.put(PATH, "---\nBlocks: [2, '#3']\n---\nOne");
    assert_eq!(needs(), [&b"1\n"[..], b"1\n2\n"]);
    f.remove("tasks/2/needs").unwrap();
    f.append(PATH, "\nMore").unwrap();
    assert_eq!(needs(), [&b""[..], b"1\n2\n"]);
    f.put(PATH, "---\nblocks: 2\n---\nOne");
    assert_eq!((needs(), f.get("errors")), ([b"1\n".to_vec(), b"2\n".to_vec()], String::new()));
}

#[test]
fn what_blocks_cannot_link_is_kept_as_text_and_named() {
    for value in ["99", "the release!", "2", "1"] {
        let f = Fixture::with(&["One", "Two"]);
        let source = format!("---\nneeds: 2\nblocks: {value}\n---\nOne");
        f.put(PATH, &source);
        assert_eq!((f.get(PATH), f.bytes("tasks/2/needs")), (source, None));
        assert!(f.get("errors").contains("blocks makes no link"), "{value}");
        assert_eq!(f.look(|reader| reader.mismatches()), []);
    }
}

#[test]
fn a_line_that_was_left_alone_is_not_interpreted_anew() {
    let f = Fixture::with(&["One"]);
    // As another time zone, or an import, may have left it.
    let source = "---\ndefer-until: 2099-01-31\nowner: someone\npriority: soonish\n---\nOne\n";
    f.change(|tx| {
        task::edit(tx, task::lookup(tx, "1")?.id, |_, record| {
            record.set("defer-until", Some("2099-01-30T15:00:00Z".into()));
            record.keep_original_text(TaskFile::Definition, source);
            Ok(())
        })
    })
    .unwrap();
    f.put(PATH, &format!("{source}More\n"));
    assert_eq!(f.get("tasks/1/defer-until"), "2099-01-30T15:00:00Z\n");
}

#[test]
fn a_comment_is_no_part_of_a_title() {
    for (line, title) in [
        ("X  # note", "X"),
        ("\"X # y\" # note", "X # y"),
        ("Fix #41 in C#", "Fix #41 in C#"),
        ("X\n# note", "X"),
    ] {
        let f = Fixture::with(&[&format!("---\ntitle: {line}\n---\nBody")]);
        assert_eq!(f.look(|reader| task::lookup(reader, "1")).title.as_deref(), Some(title));
    }
}

#[test]
fn merges_keep_what_each_side_changed() {
    for (base, written, current, merged, conflicts) in [
        ("T", "T\nOurs", "T\nTheirs\n", "T\nTheirs\nOurs\n", 0),
        ("T\na\nb\n", "T\r\nA\r\nb\r\n", "T\na\nB\n", "T\r\nA\r\nB\r\n", 0),
        ("T\na\nb\n", "T\nb\n", "T\na\nB\n", "T\nB\n", 0),
        ("T\na\n", "T\n", "T\nA\n", "T\n<<<<<<< saved meanwhile\nA\n=======\n>>>>>>> this save\n", 1),
        ("T\n", "\u{feff}U\n", "---\nlabels: [x]\n---\nT\n", "---\nlabels: [x]\n---\nU\n", 0),
        ("T\n", "---\ntags: y\n---\nT\n", "---\nlabels: [x]\n---\nT\n", "---\ntags: [x, y]\n---\nT\n", 0),
        (
            "---\nprio: 1\nmine: a\n---\nT\n",
            "U\n",
            "---\nprio: 2\nmine: a\n---\nT\n",
            "---\nprio: 2\n---\nU\n",
            0,
        ),
        ("---\nprio: 1\n---\nT\n", "---\n---\nT\n", "---\nprio: 2\n---\nT\n", "---\nprio: 2\n---\nT\n", 1),
        ("---\na: 1\n---", "---\na: 1\n---\nT", "---\na: 2\n---", "---\na: 2\n---\nT", 0),
    ] {
        let result = merge(base, written, current);
        assert_eq!((result.text.as_str(), result.conflicts.len()), (merged, conflicts), "{written:?}");
    }
}
