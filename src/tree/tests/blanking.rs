use crate::ops::history::undo::{Selection, undo};
use crate::tree::testing::Fixture;

#[test]
fn a_save_that_blanks_a_file_succeeds_and_is_named_with_a_way_back() {
    for (path, value, blank) in [
        ("tasks/1/progress", "NOW: x", "\n"),
        ("tasks/1/notes", "n", " \r\n"),
        ("tasks/1/task.md", "Title", "\n"),
        ("tasks/1/needs", "2", ""),
        ("tasks/1/estimate", "1h", "\n"),
        ("tasks/1/k", "v", ""),
        ("context/k", "v", "\u{feff}"),
        ("memory/a.md", "fact", ""),
    ] {
        let f = Fixture::with(&["One", "Two"]);
        f.put(path, value);
        assert_eq!(f.get("errors"), "");
        f.put(path, blank);
        let seq = f.head();
        f.put(path, blank);
        let errors = f.get("errors");
        assert_eq!(errors.matches(&format!("warning {path}\n")).count(), 1, "{errors}");
        assert!(errors.contains(&format!("`crumbfs undo {seq}`")), "{errors}");
        f.change(|tx| undo(tx, &Selection::Seq(seq))).unwrap();
        assert_eq!(f.get(path).trim(), value);
    }
}

#[test]
fn clearing_on_purpose_is_not_named() {
    let f = Fixture::with(&["One", "---\nneeds: 1\nestimate: 1h\n---\nTwo"]);
    f.put("tasks/2/needs", "none");
    f.remove("tasks/2/estimate").unwrap();
    assert_eq!(f.get("errors"), "");
}

#[test]
fn the_resume_shows_the_last_breadcrumb_that_had_text() {
    let f = Fixture::with(&["One"]);
    f.put("tasks/1/progress", "DONE: keys\n");
    f.append("tasks/1/progress", "NOW: body\n").unwrap();
    let before = f.get("resume");
    ["\n", " \n"].iter().for_each(|blank| f.put("tasks/1/progress", blank));
    let notice = "A blank save has wiped the breadcrumb. This is the last one that had text.\n";
    assert_eq!(f.get("resume"), before.replace("Breadcrumb, ", &format!("{notice}Breadcrumb, ")));
    f.remove("tasks/1/progress").unwrap();
    f.put("tasks/1/progress", "\n");
    assert!(!f.get("resume").contains("NOW: body"));
}
