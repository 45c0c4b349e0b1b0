//! Programs that read the tree.

use super::Background;
use crate::harness::Project;

fn filled() -> Project {
    let project = Project::mounted();
    project.task(1, "Sign requests");
    project.task(2, "Archived");
    project.sh("echo 'NOW: needle' > tasks/1/progress; seq 50000 > context/big; echo fact > memory/a.md; rm -r tasks/2");
    project
}

#[test]
fn searchers_walk_the_whole_tree_without_an_error_or_a_change() {
    let project = filled();
    for search in [
        "grep -rl needle .",
        "rg -l --no-ignore needle .",
        "find . -name progress -size -2",
        "ls -lRA . >/dev/null; ls ./tasks/*/p*",
    ] {
        assert!(project.sh(search).contains("./tasks/1/progress\n"), "{search}");
        assert_eq!(project.commits_of(search), 0);
    }
}

#[test]
fn copies_of_the_tree_are_exact() {
    let project = filled();
    for (copy, n) in ["tar c $D | tar x -C $TO", "cp -r $D $TO", "rsync -r $D $TO"].iter().zip(1..) {
        let script =
            format!("set -o pipefail; D='tasks context memory archive' TO=$TOP/copy{n}; mkdir $TO; {copy}");
        assert_eq!(
            project.sh(&format!(
                "{script}; for d in $D; do diff -r -x summary $d $TO/$d; done; chmod -R u+w $TO"
            )),
            ""
        );
    }
}

#[test]
fn every_size_is_the_length_of_what_is_read() {
    let project = filled();
    let wrong = "find . -type f ! -name resume ! -name summary -printf '%s %p\\n' | \
                 while read -r size f; do test $size = $(cat \"$f\" | wc -c) || echo $f; done";
    assert_eq!(project.sh(wrong), "");
}

#[test]
fn tail_follows_notes_and_the_log() {
    let project = filled();
    project.sh("echo first > tasks/1/notes");
    let notes = Background::start(&project, "tail -s 0.1 -f .crumbs/tasks/1/notes");
    let log = Background::start(&project, "tail -s 0.1 -f .crumbs/log");
    notes.says("first");
    log.says("notes");
    project.sh("echo second >> tasks/1/notes; echo x > context/followed");
    notes.says("second");
    log.says("followed");
    assert_eq!(notes.output(), "first\nsecond\n");
}

#[test]
fn node_reads_a_whole_value_while_it_changes() {
    let project = Project::mounted();
    project.sh("seq 10 > $TOP/a; seq 30000 > $TOP/b; cp $TOP/a context/k");
    let _writer =
        Background::start(&project, "while :; do cp b .crumbs/context/k; cp a .crumbs/context/k; done");
    let torn = project.sh(r#"node -e '
        const whole = ["a", "b"].map(name => fs.readFileSync(`${process.env.TOP}/${name}`, "utf8"));
        (async () => {
            for (let n = 0, seen = new Set(); n < 200 || seen.size < 2; n++)
                for (const value of [fs.readFileSync("context/k").toString(), await fs.promises.readFile("context/k", "utf8")])
                    whole.includes(value) ? seen.add(value) : console.log(value.length);
        })()'"#);
    assert_eq!(torn, "");
}
