use crate::model::TaskId;
use crate::model::history::timeline::Times;
use crate::model::time::Time;
use crate::tree::testing::Fixture;

#[test]
fn each_note_is_shown_under_whoever_first_wrote_it_and_the_file_keeps_its_bytes() {
    let f = Fixture::with(&["One"]);
    f.append("tasks/1@alice/notes", "first\r\n").unwrap();
    f.advance(60);
    f.append("tasks/1@alice/notes", "second\n").unwrap();
    f.put("tasks/1@bob/notes", "above\nfirst\r\nsecond\nbe");
    f.append("tasks/1@bob/notes", "low\n").unwrap();
    f.advance(3600);
    f.append("tasks/1@bob/notes", "first\n").unwrap();
    assert_eq!(f.get("tasks/1/notes"), "above\nfirst\r\nsecond\nbelow\nfirst\n");
    let expected = "
notes:
  bob, 2027-01-15 08:01:00:
  | above
  alice, 2027-01-15 08:00:00:
  | first
  | second
  bob, 2027-01-15 08:01:00:
  | below
  bob, 2027-01-15 09:01:00:
  | first
";
    assert!(f.get("tasks/1/summary").ends_with(expected), "{}", f.get("tasks/1/summary"));
}

#[test]
fn a_tasks_times_follow_from_the_log_however_many_are_read() {
    let (f, id) = (Fixture::with(&["One", "Two"]), TaskId::new(1).unwrap());
    let start = f.look(|reader| Ok(reader.now));
    let at = |seconds: i64| Some(Time(start.0 + seconds * 1000));
    let times = || {
        f.look(|reader| {
            let status = reader.task(id)?.unwrap().state.status;
            let [one, many] =
                [1, 100].map(|count| reader.timelines(&vec![id; count]).unwrap()[&id].times(status));
            assert_eq!(one, many);
            Ok(one)
        })
    };
    for (path, text) in
        [("owner", "al"), ("progress", "NOW: a"), ("status", "done"), ("status", "open"), ("status", "done")]
    {
        f.advance(1);
        f.put(&format!("tasks/1/{path}"), text);
        if text.starts_with("NOW") {
            assert_eq!(times(), Times { created: at(0), started: at(1), closed: None, updated: at(2) });
        }
    }
    f.advance(1);
    f.remove("tasks/1").unwrap();
    assert_eq!(times(), Times { created: at(0), started: at(1), closed: at(5), updated: at(6) });
}

#[test]
fn since_and_overdue_go_by_the_local_day() {
    // It is Friday, 2027-01-15 08:00.
    let calendar = Fixture::new().look(|reader| Ok(reader.calendar()));
    for (written, meant) in [
        ("Yesterday", "2027-01-14T00:00:00Z"),
        ("today", "2027-01-15T00:00:00Z"),
        ("friday", "2027-01-15T00:00:00Z"),
        ("sat", "2027-01-09T00:00:00Z"),
        ("2 hours ago", "2027-01-15T06:00:00Z"),
        ("2027-01-02 14:00", "2027-01-02T14:00:00Z"),
    ] {
        assert_eq!(calendar.past(written).unwrap().to_string(), meant);
    }
    assert!(calendar.past("soon").is_err());
    let dues = ["2027-01-14", "2027-01-15", "2027-01-15T07:00:00", "2027-01-15T09:00:00Z"];
    assert_eq!(dues.map(|due| calendar.has_passed(due)), [true, false, true, false]);
}
