//! Stored keys that have the name of one of their task's own files.

use crate::model::history::change::{Edit, Scope};
use crate::tree::testing::Fixture;
use crate::view::task::search::Hits;

const KEYS: [(&str, &str); 2] = [("due", "2027-02-01\n"), ("verify", "touch ran\n")];

/// As a store of format 3 logged a save of `tasks/1/NAME`.
fn with_key(name: &str, value: &str) -> Fixture {
    let f = Fixture::with(&["One\n"]);
    f.change(|tx| {
        tx.event("saved", format!("tasks/1/{name}"));
        tx.apply(&Scope::Context.address(format!("task_#1_{name}")), Edit::Set(value.into()))
    })
    .unwrap();
    f
}

#[test]
fn such_a_key_is_only_under_context() {
    for (name, value) in KEYS {
        let f = with_key(name, value);
        let key = format!("context/task_#1_{name}");
        assert_eq!(f.get(&key), value);
        assert_eq!(f.ls("tasks/1"), ["task.md", "status", "summary"]);
        assert_eq!(f.ls(".history/tasks/1"), ["status", "task.md"]);

        f.put(&key, "2027-03-01\n");
        assert_eq!(f.bytes(&format!("tasks/1/{name}")), None);
        assert_eq!(f.get("tasks/1/task.md"), "One\n");

        f.put(&format!("tasks/1/{name}"), "2027-04-01\n");
        f.remove(&key).unwrap();
        assert_eq!(f.get(&format!("tasks/1/{name}")), "2027-04-01\n");
        assert_eq!(f.versions(&key), [value, "2027-03-01\n"]);
    }
}

#[test]
fn what_names_such_a_key_leads_to_it() {
    for (name, value) in KEYS {
        let f = with_key(name, value);
        let key = format!("context/task_#1_{name}");
        assert!(f.get("tasks/1/summary").contains(&format!("\nkeys: {key}\n")));
        assert_eq!(f.look(|reader| Hits::find(reader, value)).to_string(), format!("{key}:1: {value}"));
        f.put(&key, "\n");
        assert!(f.get("log").ends_with(&format!("saved {key}\n")));
        assert!(f.get("errors").contains(&format!(".history/{key}\n")));
    }
}

#[test]
fn such_a_key_goes_with_its_task_and_comes_back_with_it() {
    for (name, value) in KEYS {
        let f = with_key(name, value);
        f.remove("tasks/1").unwrap();
        assert!(f.ls("context").is_empty());
        f.restore("1").unwrap();
        assert_eq!(f.get(&format!("context/task_#1_{name}")), value);
        assert_eq!(f.bytes(&format!("tasks/1/{name}")), None);
    }
}
