//! What crumbfs runs by itself neither waits on a mount nor runs the project's programs.

use crate::harness::Project;

const ALLOW_ALL: &str = r"printf '!/.crumbs\n!/deep\n!/deep/tasks\n' > .gitignore";

#[test]
fn resume_answers_whatever_git_tracks_or_ignores() {
    let p = Project::mounted();
    p.task(1, "One");
    p.cli(&format!(
        "crumbfs mount deep/tasks; echo 'NOW: x' > .crumbs/tasks/1/progress; touch deep/code; {ALLOW_ALL}"
    ));
    // The second step makes git itself `stat` the view.
    for step in
        ["true", "git update-index --add --cacheinfo 100644,$(git hash-object -w .gitignore),.crumbs/resume"]
    {
        for mount in [".crumbs", "deep/tasks"] {
            let resume = p.cli(&format!("{step}; sleep 2; timeout 20 cat {mount}/resume"));
            assert!(resume.contains("?? deep/") && !resume.contains("left out"), "{resume}");
            assert!(!resume.contains("?? .crumbs"), "{resume}");
        }
    }
}

#[test]
fn resume_runs_no_filter_of_gits() {
    let p = Project::mounted();
    p.task(1, "One");
    p.cli(r#"echo 1 | tee a b c > d; git add -A; git commit -qm start; echo 'NOW: x' > .crumbs/tasks/1/progress
        printf 'a filter=plain\nb filter=odd=name\nc filter=long\n' > .gitattributes
        for key in plain.clean odd=name.clean long.process; do git config "filter.$key" 'touch ../ran; cat'; done
        git config filter.plain.required true; sleep 1; echo 2 | tee a b c > d"#);
    for resume in [p.read("resume"), p.cli("crumbfs resume")] {
        assert!(["M a", "M b", "M c", "M d"].iter().all(|line| resume.contains(line)), "{resume}");
    }
    p.cli("test ! -e ../ran; git status > /dev/null 2>&1 || true; test -e ../ran");
}
