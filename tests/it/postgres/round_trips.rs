//! What a view costs over a slow link must not grow with the fleet.

use crate::harness::Project;
use crate::server::Server;

#[test]
fn no_view_takes_more_round_trips_for_more_tasks() {
    let server = Server::start();
    let [few, many] = [5, 20].map(|count| {
        let mut p = Project::empty();
        p.db = Some(format!("{}?schema=of_{count}", server.url));
        p.cli(&format!(
            "crumbfs init; for n in $(seq {count}); do printf -- '- Sign\\n- Sign\\n- Sign\\n- Sign\\n'; done | crumbfs add --from -
            for n in $(seq 1 4 $((4 * {count}))); do
                export CRUMBFS_AGENT=w$n; crumbfs claim $n; crumbfs write tasks/$n/progress 'NOW: sign'
                crumbfs ask $((n + 1)) 'Hex?'; crumbfs done $((n + 2))
            done"
        ));
        p
    });
    for view in
        ["resume", "agents", "inbox", "roster", "ready --json", "list --all --long", "stats", "search sign"]
    {
        let count = |p: &Project| -> usize {
            let script =
                format!("crumbfs {view} >&2; CRUMBFS_LOG=trace crumbfs {view} 2>&1 | grep -c 'round trip'");
            p.cli(&script).trim().parse().unwrap()
        };
        // Past 50 tasks, their keys are read in another way.
        assert!(count(&many) <= count(&few) + 2, "{view}: {} against {}", count(&many), count(&few));
    }
}
