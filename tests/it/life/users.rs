//! Real users, and machines without FUSE, each in namespaces of the test's own.

use super::as_root;
use crate::harness::{BINARY, Project};

/// Gives the script a `/dev`, users and a `fuse.conf` of its own. `alice CMD` and `bob CMD` run as those
/// users, and `fails TEXT CMD` expects a failure that says so.
const MACHINE: &str = r#"
set -e
chmod 755 .. .
mount -t tmpfs -o mode=755 machine "$PWD"; cd "$PWD"
mkdir bin dev home; cp "$1" bin/crumbfs; cp "$2"/mount-scripts/mount.crumbfs bin/
export PATH=$PWD/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
mknod -m 666 dev/null c 1 3; mknod -m 666 dev/urandom c 1 9; mknod -m 666 dev/fuse c 10 229
mount --bind dev /dev
printf '%s\n' root:x:0:0::/:/bin/sh alice:x:61001:61001::/:/bin/sh bob:x:61002:61002::/:/bin/sh > passwd
touch fuse.conf; mount --bind passwd /etc/passwd; mount --bind fuse.conf /etc/fuse.conf
alice() { setpriv --reuid 61001 --regid 61001 --clear-groups bash -ec "$1"; }
bob() { setpriv --reuid 61002 --regid 61002 --clear-groups bash -ec "$1"; }
fails() {
    local said
    if said=$("${@:2}" 2>&1); then echo "should have failed: ${*:2}" >&2; return 1; fi
    [[ $said == *"$1"* ]] || { echo "${*:2}: should have said '$1', not '$said'" >&2; return 1; }
}
chown 61001 home; cd home; alice 'git init -q 2>/dev/null'
"#;

/// Everything that the script starts or mounts ends with its namespaces.
#[track_caller]
fn on_own_machine(script: &str) -> String {
    in_namespaces(&Project::empty(), &format!("{MACHINE}{script}"))
}

#[track_caller]
pub fn in_namespaces(project: &Project, script: &str) -> String {
    let path = project
        .command("env")
        .get_envs()
        .filter(|(name, _)| ["PATH", "HOME", "TOP"].iter().any(|kept| name == kept))
        .map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()))
        .collect::<Vec<_>>();
    let output = as_root(project)
        .args(path)
        .args(["timeout", "-s", "KILL", "120", "unshare", "--mount", "--pid", "--kill-child", "--mount-proc"])
        .args(["bash", "-c", script, "bash", BINARY, env!("CARGO_MANIFEST_DIR")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[test]
#[ignore = "needs root"]
fn a_user_who_is_not_root_mounts_saves_remounts_and_unmounts() {
    let printed = on_own_machine(
        r#"alice '
        crumbfs mount --foreground > said & until test -s said; do sleep 0.05; done
        mkdir .crumbs/tasks/1; f=.crumbs/tasks/1/progress
        { /bin/echo a; /bin/echo b; } > $f
        bash -c "{ echo half; kill -9 \$\$; } > $f" || true
        { echo c; bash -c "echo half; kill -9 \$\$"; } > $f || true
        kill -9 $!; wait $! || true
        crumbfs mount >&2; cat $f; grep -c progress .crumbs/log
        rm -r .crumbs/tasks/1; ls .crumbs/archive
        crumbfs doctor >&2; crumbfs unmount >&2; grep -c "$PWD" /proc/mounts || true'"#,
    );
    assert_eq!(printed, "a\nb\n1\n1\n0\n");
}

#[test]
#[ignore = "needs root"]
fn a_user_who_copies_a_mounted_project_gets_only_what_was_changed_in_the_copy() {
    let kept = on_own_machine(
        r#"alice 'git init -q app; cd app; crumbfs mount >&2; mkdir .crumbs/tasks/1; cp -a . ../copy; cd ../copy
            echo mine > .crumbs/tasks/1/progress; crumbfs mount >&2; grep -c kept: .crumbs/errors
            crumbfs unmount >&2; ls -A .crumbs | xargs'"#,
    );
    assert_eq!(kept, "1\n.gitignore archive context memory next resume roster tasks\n");
}

#[test]
#[ignore = "needs root"]
fn a_user_mounts_a_project_whose_path_has_a_comma_a_space_and_a_backslash() {
    let printed = on_own_machine(
        r#"alice 'mkdir "a, b\\c"; cd a,*; git init -q; crumbfs mount; crumbfs mount; crumbfs unmount' | cut -d' ' -f1"#,
    );
    assert_eq!(printed, "Mounted\nAlready\nUnmounted\n");
}

#[test]
#[ignore = "needs root"]
fn another_user_gets_nothing_without_allow_other() {
    let printed = on_own_machine(
        r#"
        alice 'crumbfs mount >&2; echo secret > .crumbs/context/k'
        for try in 'cat .crumbs/context/k' 'ls .crumbs' 'echo x > .crumbs/context/k' 'cat .git/crumbfs/store.db-wal' 'cat .git/crumbfs/store.log'; do
            fails 'Permission denied' bob "$try"
        done
        fails 'cannot open' bob 'crumbfs cat context/k'
        fails 'the user who mounted it' bob 'crumbfs unmount'
        alice 'crumbfs unmount >&2'
        fails user_allow_other alice 'crumbfs mount --allow-other'
        echo user_allow_other > /etc/fuse.conf
        alice 'crumbfs mount --allow-other >&2'
        bob 'cat .crumbs/context/k; echo shared > .crumbs/context/k; cat .crumbs/context/k'"#,
    );
    assert_eq!(printed, "secret\nshared\n");
}

#[test]
#[ignore = "needs root"]
fn a_writer_in_a_sandbox_saves_in_one_commit() {
    let printed = on_own_machine(
        r#"
        crumbfs mount >&2
        unshare --mount --pid --fork --mount-proc bash -c '{ /bin/echo a; /bin/echo b; } > .crumbs/context/k'
        cat .crumbs/context/k; ls .crumbs/.history/context/k | wc -l"#,
    );
    assert_eq!(printed, "a\nb\n1\n");
}

#[test]
#[ignore = "needs root"]
fn without_fuse_mount_names_the_fix_and_the_other_commands_work() {
    let printed = on_own_machine(
        r#"
        chmod 600 /dev/fuse; fails 'chmod 666 /dev/fuse' alice 'crumbfs mount'
        rm /dev/fuse; fails 'there is no /dev/fuse' alice 'crumbfs mount'
        alice 'crumbfs add Title; crumbfs roster; crumbfs doctor'"#,
    );
    assert!(printed.contains("○ Title") && printed.contains("warn  fuse"), "{printed}");
}

#[test]
#[ignore = "needs root"]
fn the_fstab_helper_mounts_as_the_owner_of_the_store() {
    let printed = on_own_machine(
        r#"
        alice 'crumbfs init >&2'
        # mount looks for helpers only in /sbin.
        mount -t overlay -o "lowerdir=$PWD/../bin:$(realpath /sbin)" helpers /sbin
        echo "$PWD/.git/crumbfs/store.db $PWD/.crumbs crumbfs nofail,x-systemd.after=local-fs.target 0 0" > fstab
        mount -T fstab "$PWD/.crumbs"
        alice 'echo v > .crumbs/context/k; stat -c %U .crumbs/context/k .git/crumbfs/store.db-wal'
        umount .crumbs
        fails 'unknown option' mount -t crumbfs -o bogus .git/crumbfs/store.db .crumbs
        fails 'no store' mount -t crumbfs missing.db .crumbs
        mount -t crumbfs -o ro .git/crumbfs/store.db .crumbs
        fails Read-only alice 'echo w > .crumbs/context/k'
        alice 'cat .crumbs/context/k'"#,
    );
    assert_eq!(printed, "alice\nalice\nv\n");
}

#[test]
#[ignore = "needs root"]
fn a_killed_writer_that_cannot_be_examined_leaves_the_old_value() {
    let printed = on_own_machine(
        r#"
        cat > writer.py <<'END'
import ctypes, os, sys, threading, time
ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
threading.Thread(target=time.sleep, args=[9], daemon=True).start()
os.write(os.open('.crumbs/context/k', os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.argv[1].encode())
os.kill(os.getpid(), 9) if sys.argv[1] == 'half' else os._exit(0)
END
        alice 'crumbfs mount >&2; python3 writer.py whole; python3 writer.py half || true; cat .crumbs/context/k; grep -c "abandoned context/k" .crumbs/errors'"#,
    );
    assert_eq!(printed, "whole1\n");
}

#[test]
#[ignore = "needs root"]
fn callers_that_the_mount_cannot_see_lose_nothing_by_a_removal() {
    // Without a `/proc` of its own, the mount must not take the outer processes for its callers.
    for proc in ["--mount-proc", ""] {
        let printed = on_own_machine(&format!(
            r#"
            mount --make-shared ..
            unshare --pid --fork --propagation unchanged {proc} bash -c 'crumbfs mount; sleep 100' > said &
            until test -s said; do sleep 0.05; done; cd .crumbs
            mkdir tasks/1 tasks/2; echo 1 > tasks/2/parent
            for file in notes progress; do echo kept > tasks/1/$file; done; echo 1h > tasks/1/estimate
            fails busy rm -r tasks/1; sleep 2.5; cat tasks/1/progress
            rm -r tasks/2; before=$(wc -l < log); rm -r tasks/1; echo $(($(wc -l < log) - before))
            cat archive/1/notes archive/1/estimate; mv archive/1 tasks/
            fails 'not permitted' rm -rf ../.crumbs; sleep 2.5; cat tasks/1/progress"#
        ));
        assert_eq!(printed, "kept\n1\nkept\n1h\nkept\n");
    }
}

#[test]
#[ignore = "needs root"]
fn callers_that_the_mount_cannot_see_save_whole_values_and_hear_of_refusals() {
    let printed = on_own_machine(
        r#"
        mount --make-shared ..
        unshare --pid --fork --propagation unchanged --mount-proc bash -c 'crumbfs mount; sleep 100' > said &
        until test -s said; do sleep 0.05; done; cd .crumbs
        mkdir tasks/1; echo 'NOW: old' > tasks/1/progress
        perl -MIO::Handle -e 'open F, "+<", "tasks/1/progress"; truncate F, 0; F->sync; syswrite F, "NOW: new\n"; F->sync'
        truncate -s 0 tasks/1/progress; cat .history/tasks/1/progress/[0-9]* tasks/1/progress
        fails 'Invalid argument' bash -c 'echo 3 days > tasks/1/estimate'
        echo x > tasks/1/.DS_Store; echo y > context/._k; cat context/._k
        cd ..; crumbfs ls context; cat .git/crumbfs/store.db* | grep -ac 'DS_Store\|[.]_k' || true"#,
    );
    assert_eq!(printed, "NOW: old\nNOW: new\nNOW: new\ny\ntask_#1_progress\n0\n");
}

#[test]
#[ignore = "needs root"]
fn a_mount_that_fails_for_no_new_privs_says_so() {
    on_own_machine(r#"fails no_new_privs alice 'setpriv --no-new-privs crumbfs mount'"#);
}
