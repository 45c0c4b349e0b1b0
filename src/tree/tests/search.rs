use crate::tree::testing::Fixture;
use crate::view::task::search::Hits;

fn search(f: &Fixture, words: &str) -> String {
    f.look(|reader| Hits::find(reader, words)).to_string()
}

#[test]
fn outstanding_tasks_come_first_and_every_hit_is_at_its_path_and_line() {
    let f = Fixture::with(&["Old token", "Closed token", "Sign\n\nthe token"]);
    f.remove("tasks/1").unwrap();
    f.put("tasks/2/status", "Done: token gone");
    f.put("tasks/3/labels", "api, token");
    f.put("context/task_#99_stray", "a\r\ntoken");
    f.mkdir("tasks/token-bug").unwrap();
    let found = search(&f, "TOKEN");
    assert_eq!(
        found,
        "tasks/3/labels:1: api, token\ntasks/3/task.md:6: the token\ntasks/4/summary:3: alias: token-bug\n\
         context/task_#99_stray:2: token\ntasks/2/status:1: Done: token gone\ntasks/2/task.md:1: Closed token\n\
         archive/1/task.md:1: Old token\n"
    );
    for hit in found.lines() {
        let [path, line, text] = hit.splitn(3, ':').collect::<Vec<_>>()[..] else { panic!("{hit}") };
        assert_eq!(f.get(path).lines().nth(line.parse::<usize>().unwrap() - 1), Some(text.trim()));
    }
}

#[test]
fn accents_match_in_either_form_and_a_long_line_shows_its_match() {
    let f = Fixture::with(&["Caf\u{e9}", "Cafe\u{301}", &format!("{} CAFÉ au lait", "word ".repeat(200))]);
    for word in ["caf\u{e9}", "CAFE\u{301}", "cafe"] {
        let found = search(&f, word);
        assert!(found.lines().count() == 3 && found.ends_with("word  CAFÉ au lait\n"), "{found}");
    }
}

#[test]
fn other_scripts_match_in_either_form_among_ascii() {
    let f = Fixture::with(&[
        "A \u{d55c}B \u{2014} \u{416}",
        "a \u{1112}\u{1161}\u{11ab}b \u{2014} \u{436}",
        "a \u{d558}b \u{436}",
    ]);
    for words in ["\u{d55c}b \u{436}", "\u{1112}\u{1161}\u{11ab}B \u{416}"] {
        let paths = Vec::from_iter(search(&f, words).lines().map(|hit| hit[..7].to_owned()));
        assert_eq!(paths, ["tasks/1", "tasks/2"], "{words}");
    }
}
