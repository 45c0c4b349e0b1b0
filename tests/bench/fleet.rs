//! Two hundred agents with hooks on one PostgreSQL server, through PgBouncer and a slow link.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::harness::{Project, eventually};
use crate::link;
use crate::measure::Timing;

const MACHINES: usize = 20;
const AGENTS_A_MACHINE: usize = 10;
const SECONDS: u64 = 90;

/// It is a session's host. It makes a tool call every 10 seconds, saves a breadcrumb every minute, and closes its task and
/// takes another every ten. It prints how many microseconds each step took.
const AGENT: &str = r#"
call="{\"session_id\":\"$CRUMBFS_AGENT\",\"tool_use_id\":\"1\",\"tool_name\":\"Read\",\"tool_input\":{\"file_path\":\"a\"}}"
hook() { crumbfs hook "$1" claude <<<"$call" >/dev/null; }
claim() { echo "$CRUMBFS_AGENT" >.crumbs/next; }
save() { echo "NOW: $RANDOM" >".crumbs/tasks/@$CRUMBFS_AGENT/progress"; }
close() { echo done >".crumbs/tasks/@$CRUMBFS_AGENT/status"; }
timed() { local began=${EPOCHREALTIME/./}; "${@:2}" && echo "$1 $((${EPOCHREALTIME/./} - began))" || echo "failure 0"; }
timed start hook start; hook before; claim; hook tool
echo ready; read -r
sleep "$((RANDOM % 10)).$((RANDOM % 100))"
first=$((RANDOM % 60))
for ((turn = first; turn < first + TURNS; turn++)); do
    sleep 10 &
    timed hook hook before
    ((turn % 6)) || timed save save
    ((turn % 60)) || { timed closing close; timed claim claim; }
    timed hook hook tool
    wait
done"#;

/// The processor time of the processes with this name, and of their children that have ended.
fn seconds_of(folder: &str, program: &str) -> f64 {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let ticks = processes.filter_map(|entry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let is_ours = fs::read_link(entry.path().join("cwd")).ok()?.starts_with(folder);
        let fields = stat.split_once(&format!("({program}) ")).filter(|_| is_ours)?.1.split(' ');
        Some(fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>())
    });
    ticks.sum::<f64>() / 100.0
}

fn start_agent(machine: &Project, name: &str) -> Child {
    let mut command = machine.command("bash");
    command.args(["-c", AGENT]).env("CRUMBFS_AGENT", name).env("TURNS", (SECONDS / 10).to_string());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

pub fn fleet() {
    let folder = std::env::var("CRUMBFS_BENCH_POSTGRES_FOLDER").unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut p = Project::empty();
    let mut pooler = p.command(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/postgres.sh"));
    let mut pooler = pooler.args(["pool", &folder, "transaction", "40", &port.to_string()]).spawn().unwrap();
    eventually("the pooler listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let pooled = format!("postgres://tester@127.0.0.1:{port}/postgres");
    p.db = Some(format!("{pooled}?sslmode=disable&schema=fleet"));
    fs::write(p.top.join("issues.jsonl"), crate::issues(10_000, 0)).unwrap();
    p.cli("crumbfs init; crumbfs import issues.jsonl");
    p.db = p.db.take().map(|url| link::behind_delay(&url, Duration::from_millis(4)));

    let machines = Vec::from_iter((0..MACHINES).map(|number| p.sibling(&format!("m{number}"))));
    let mut samples = Vec::new();
    let mut agents = Vec::new();
    for (number, machine) in machines.iter().cycle().take(MACHINES * AGENTS_A_MACHINE).enumerate() {
        let mut agent = start_agent(machine, &format!("agent{number}"));
        let mut lines = BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap);
        samples.extend(lines.by_ref().take_while(|line| line != "ready"));
        agents.push((agent, lines));
    }
    let began = (Instant::now(), seconds_of(&folder, "postgres"));
    agents.iter_mut().for_each(|(agent, _)| drop(agent.stdin.take()));
    for (mut agent, lines) in agents {
        samples.extend(lines);
        agent.wait().unwrap();
    }
    let load = (seconds_of(&folder, "postgres") - began.1) / began.0.elapsed().as_secs_f64();

    println!("| | count | median, ms | p99, ms |\n|---|--:|--:|--:|");
    for kind in ["start", "hook", "save", "closing", "claim", "failure"] {
        let times = samples.iter().filter_map(|line| line.strip_prefix(kind)?.trim().parse::<f64>().ok());
        let times = Vec::from_iter(times.map(|micros| micros / 1000.0));
        let count = times.len();
        let Timing { median, p99, .. } = Timing::of(kind, if count == 0 { vec![0.0] } else { times });
        println!("| {kind} | {count} | {median:.0} | {p99:.0} |");
    }
    println!("\nThe server used {load:.2} of a core.");
    drop(machines);
    pooler.kill().and_then(|()| pooler.wait()).unwrap();
}
