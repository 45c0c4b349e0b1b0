//! Processes that race through two mounts of one store. `CRUMBFS_TEST_ROUNDS` sizes each race.

use super::setting;
use crate::harness::Project;

/// Runs a script in which `$A` and `$B` are the two mounts, and `$N` is the number of rounds.
fn race(script: &str) -> (String, u64) {
    let (project, rounds) = (Project::mounted(), setting("CRUMBFS_TEST_ROUNDS", 25));
    let other = project.sibling("other");
    let script = format!("set -e; export A=$PWD B={} N={rounds}\n{script}", other.root.display());
    let output = project.command("bash").args(["-c", &script]).current_dir(&project.root).output().unwrap();
    let printed = crate::harness::succeeded(&script, output);
    project.cli("crumbfs doctor >&2");
    (printed, rounds)
}

/// Runs a Python program twice in each mount, at once.
fn four_times(program: &str) -> String {
    format!(
        "cat > $TOP/p.py <<'END'\nimport fcntl, os\nN = int(os.environ['N'])\n{program}\nEND\n\
         for m in $A $B $A $B; do (cd $m; python3 $TOP/p.py || echo failed) & done; wait\n"
    )
}

#[test]
fn an_exclusive_create_has_one_winner() {
    let (winners, rounds) = race(&four_times(
        "for n in range(N * 4):
    try: fd = os.open(f'context/lock{n}', os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError: continue
    os.write(fd, b'x'); os.close(fd); os.write(1, b'%d\\n' % n)",
    ));
    let mut winners: Vec<u64> = winners.lines().map(|line| line.parse().unwrap()).collect();
    winners.sort();
    assert_eq!(winners, Vec::from_iter(0..rounds * 4));
}

#[test]
fn a_counter_counts_under_each_kind_of_lock() {
    const STEP: &str = "f.seek(0); n = int(f.read() or 0); f.seek(0); f.write(f'{n + 1}\\n'); f.flush()";
    let reopening = |lock: &str, unlock: &str| {
        format!(
            "for _ in range(N):\n    with open('context/n', 'r+') as f: fcntl.{lock}(f, fcntl.LOCK_EX); {STEP}; {unlock}"
        )
    };
    let programs = [
        reopening("flock", "fcntl.flock(f, fcntl.LOCK_UN)"),
        reopening("flock", "pass"),
        reopening("lockf", "fcntl.lockf(f, fcntl.LOCK_UN)"),
        reopening("lockf", "pass"),
        format!(
            "import io\nf = io.TextIOWrapper(io.FileIO('context/n', 'r+'))\n\
             for _ in range(N): fcntl.flock(f, fcntl.LOCK_EX); {STEP}; fcntl.flock(f, fcntl.LOCK_UN)"
        ),
    ];
    let mut scripts = Vec::from(programs.map(|program| four_times(&program)));
    for lock in ["n", "lock"] {
        scripts.push(format!(
            "for m in $A $B $A $B; do (cd $m/context; for _ in $(seq $N); do
                flock {lock} bash -c 'echo $(($(cat n) + 1)) > n'; done) & done; wait\n"
        ));
    }
    let script: String =
        scripts.iter().map(|script| format!("echo 0 > context/n\n{script}cat context/n\n")).collect();
    let (counts, rounds) = race(&script);
    assert_eq!(counts, format!("{}\n", rounds * 4).repeat(scripts.len()));
}

#[test]
fn a_lock_is_refused_interrupted_and_freed_as_on_a_disk() {
    let (printed, _) = race(
        "echo v > context/k; exec 9< context/k; flock 9
        flock -n $B/context/k true || echo refused
        flock -w 0.2 context/k true || echo timed out
        for _ in $(seq 40); do timeout -s KILL 0.5 flock context/k true 9<&- & done 2>/dev/null; cat context/k; wait
        exec 9<&-
        for _ in $(seq $N); do flock -n context/k true; done; echo free",
    );
    assert_eq!(printed, "refused\ntimed out\nv\nfree\n");
}

#[test]
fn an_append_that_exits_0_survives_a_racing_removal() {
    let (lost, _) = race(
        r#"for i in $(seq $N); do for file in notes progress; do
            t=$(crumbfs add T); j=0
            case $((i % 3)) in 0) rm -r tasks/$t;; 1) rmdir $B/tasks/$t;; 2) crumbfs archive $t >/dev/null;; esac 2>/dev/null || rmdir tasks/$t &
            while echo "n$((j + 1))" >> tasks/$t/$file; do j=$((j + 1)); done 2>/dev/null; wait
            mv archive/$t tasks/
            [ $j = 0 ] || [ "$(cat tasks/$t/$file)" = "$(seq -f n%g $j)" ] || echo $t $file
        done; done"#,
    );
    assert_eq!(lost, "");
}

#[test]
fn of_two_halves_of_a_loop_exactly_one_exits_0() {
    let (wrong, _) = race(
        r#"for i in $(seq $N); do
            x=$(crumbfs add X) y=$(crumbfs add Y) m=$([ $((i % 2)) = 0 ] && echo $A || echo $B)
            said=$({ echo $y > tasks/$x/needs && echo $y & echo $x > $m/tasks/$y/needs && echo $x & wait; } 2>/dev/null)
            [ -n "$said" ] && [ "$said" = "$(cat tasks/$x/needs tasks/$y/needs 2>/dev/null)" ] || echo "$x $y: $said"
        done"#,
    );
    assert_eq!(wrong, "");
}

#[test]
fn writers_of_one_definition_keep_each_others_lines() {
    let program = "for n in range(N):
    text = open('tasks/1/task.md').read()
    with open('tasks/1/labels', 'a') as f: f.write(f'l{os.getpid()}-{n}\\n')
    with open('tasks/1/task.md', 'w') as f: f.write(text + f'line {os.getpid()} {n}\\n')";
    let (counts, rounds) = race(&format!(
        "mkdir tasks/1; echo Title > tasks/1/task.md\n{}grep -c ^line tasks/1/task.md; wc -l < tasks/1/labels; cat errors",
        four_times(program)
    ));
    assert_eq!(counts, format!("{}\n", rounds * 4).repeat(2));
}
