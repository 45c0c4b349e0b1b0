use serde_json::json;

use crate::commands::files::SaveFile;
use crate::commands::memory::Remember;
use crate::model::history::mentions::without_path;
use crate::ops::history::undo::{Selection, undo};
use crate::ops::task::numbers;
use crate::tree::testing::Fixture;

const SECRET: &str = "hunter2abc";

/// All that the store could show anyone.
fn everything(f: &Fixture) -> String {
    let mut export = Vec::new();
    f.look(|reader| crate::exchange::export::log(reader, &mut export));
    format!(
        "{}{:?}{}",
        String::from_utf8(export).unwrap(),
        f.dump(&[".history", "tasks", "memory"]),
        f.get("errors")
    )
}

fn refused(f: &Fixture, path: &str, text: &str) -> String {
    f.runner()
        .run(SaveFile { path: path.into(), text: Some(text.to_owned().into()), append: false })
        .unwrap_err();
    path.into()
}

#[test]
fn undo_passes_over_a_purge() {
    let f = Fixture::new();
    ["context/a", "context/secret"].iter().for_each(|path| f.put(path, "v"));
    f.purge("context/secret").unwrap();
    f.change(|tx| undo(tx, &Selection::Last(1))).unwrap();
    assert_eq!(f.ls("context").len(), 0);
}

#[test]
fn a_secret_in_a_name_or_a_label_is_erased_with_its_file() {
    type Leak = fn(&Fixture) -> String;
    let leaks: [Leak; 7] = [
        |f| f.mkdir(&format!("tasks/{SECRET}")).map(|id| format!("tasks/{id}/alias")).unwrap(),
        |f| refused(f, "tasks/1/priority", SECRET),
        |f| refused(f, &format!("context/a/{SECRET}"), "v"),
        |f| {
            let remember = Remember { text: vec![format!("db password {SECRET}")], name: None, kind: None };
            format!("memory/{}", f.runner().run(remember).unwrap())
        },
        |f| {
            let path = format!("tasks/1/{SECRET}");
            [&path, &format!("{path}.tmp")].iter().for_each(|path| f.put(path, "v"));
            f.put(&path, "");
            f.change(|tx| undo(tx, &Selection::Last(1))).unwrap();
            path
        },
        |f| f.append("tasks/1/labels", SECRET).map(|()| "tasks/1/labels".into()).unwrap(),
        |f| {
            f.put("tasks/1/task.md", &format!("---\ntags: [{SECRET}]\ndue: 2099-01-31\n---\nOne"));
            f.append("tasks/1/task.md", "\nMore").unwrap();
            "tasks/1/labels".into()
        },
    ];
    for leak in leaks {
        let f = Fixture::with(&["---\ndue: 2099-01-31\n---\nOne"]);
        let path = leak(&f);
        assert!(everything(&f).contains(SECRET));
        assert_eq!(f.purge(&path).unwrap()["also_in"], json!([]));
        assert!(!everything(&f).contains(SECRET), "{}", everything(&f));
        assert!(f.get("tasks/1/task.md").starts_with("---\ndue: 2099-01-31\n---\nOne"));
        assert_eq!(f.look(|reader| reader.mismatches()), []);
    }
}

#[test]
fn the_other_files_that_have_the_secret_are_named() {
    let f = Fixture::with(&["One", "Two"]);
    f.put("context/old", &format!("token {SECRET} for the database\nBUILD: passing\n"));
    f.put("tasks/1/notes", &format!("I used {SECRET}"));
    f.put("tasks/1/notes", "nothing");
    f.put("tasks/2/progress", "BUILD: passing\n");
    f.put("context/x~", SECRET);
    assert_eq!(f.purge("context/old").unwrap()["also_in"], json!(["context/x~", "tasks/1/notes"]));
}

#[test]
fn a_name_that_another_machine_may_have_stays_and_that_is_said() {
    let f = Fixture::new();
    f.put("context/name", "value");
    f.change(|tx| numbers::add_block(tx, None)).unwrap();
    assert!(f.purge("context/name").unwrap()["name_stays_in"].is_string());
    assert!(everything(&f).contains("\"name\":\"name\",\"edit\":\"delete\""));
}

#[test]
fn a_path_is_hidden_only_where_it_is_meant() {
    for (message, hidden) in [
        ("context/key; saved context/key2, context/key", Some("(purged); saved context/key2, (purged)")),
        ("7 (saved context/ke…", Some("7 (saved (purged)")),
        ("context/keys context/…", None),
    ] {
        assert_eq!(without_path(message, "context/key").as_deref(), hidden);
    }
}
