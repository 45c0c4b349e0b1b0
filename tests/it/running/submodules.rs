//! A project with a submodule, `lib`, that has two commits and is at the first.

use super::{assert_has, program, project, run, run_to, tree};
use crate::harness::Project;

fn with_submodule(is_prepared: bool) -> Project {
    let p = project("Sign");
    p.cli("git config --global protocol.file.allow always; git init -q ../lib
        for version in 1 2; do echo $version > ../lib/version; git -C ../lib add -A; git -C ../lib commit -qm V; git -C ../lib tag v$version; done
        git submodule add -q ../lib lib; git -C lib checkout -q v1; git commit -qam Lib; crumbfs config verify true");
    if is_prepared {
        p.cli("crumbfs config prepare 'git submodule update --init'");
    }
    p
}

fn version_on_main(p: &Project) -> String {
    p.cli("git -C ../lib show $(git rev-parse main:lib):version")
}

#[test]
fn a_change_to_a_pointer_alone_lands() {
    let p = with_submodule(true);
    run(&p, "--land", "git -C lib checkout -q v2");
    assert_eq!(version_on_main(&p), "2\n");
}

#[test]
fn someone_elses_change_to_a_pointer_stays() {
    let p = with_submodule(true);
    let bump = "touch part; cd $TOP; git -C lib checkout -q v2; git commit -qam Bump";
    assert_has(&run(&p, "--land --attempts 1", bump), &["Landed 1 task"]);
    assert_eq!(version_on_main(&p), "2\n");
}

#[test]
fn a_commit_that_only_the_worktree_has_needs_a_review() {
    let p = with_submodule(true);
    let said = run(&p, "--land", "echo 3 > lib/version; git -C lib commit -qam V");
    assert_has(&said, &["has commits that are not pushed", "Nothing has landed"]);
}

#[test]
fn files_in_one_that_is_not_checked_out_are_kept() {
    let p = with_submodule(false);
    program(&p, "agent", "touch lib/new part");
    assert_has(&run_to(1, &p, "--land --attempts 1"), &["lib is a submodule that is not checked out"]);
    p.cli(&format!("rm $(echo {})/part; crumbfs cancel 1 --force", tree(1)));
    assert_has(&run_to(0, &p, ""), &["task-1 stays"]);
}
