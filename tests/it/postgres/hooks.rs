//! A session's hooks, which run beside the write lock.

use serde_json::{Value, json};

use super::{hold_write_lock, project};
use crate::agent::Agent;
use crate::harness::{Project, eventually};
use crate::server::Server;
use crate::tools::Background;

fn with_holder(server: &Server) -> (Project, Agent) {
    let p = project(&server.url);
    p.task(1, "Sign");
    let mut agent = Agent::start(&p, "claude", &p.top);
    agent.call("echo alice > .crumbs/next").unwrap();
    (p, agent)
}

fn session(server: &Server) -> Value {
    serde_json::from_str(&server.sql("SELECT details FROM crumbfs.sessions")).unwrap()
}

#[test]
fn a_hook_renews_and_tells_news_while_the_write_lock_is_held() {
    let server = Server::start();
    let (p, mut agent) = with_holder(&server);
    p.cli("crumbfs note 1 'use base64' --as lead");
    let _rival = hold_write_lock(&p);
    let renewed = || server.sql("SELECT renewed FROM crumbfs.claims");
    let before = renewed();
    assert!(agent.hook("tool").contains("use base64"));
    assert!(renewed() > before);
    assert_eq!(agent.hook("tool"), "");
}

#[test]
fn parallel_hooks_and_refusals_of_one_session_lose_nothing() {
    let server = Server::start();
    let (_p, mut agent) = with_holder(&server);
    let id = session(&server)["id"].to_string();
    let hook = format!(
        r#"echo '{{"session_id":{id},"tool_name":"Bash","tool_use_id":"'$n'"}}' | crumbfs hook before claude"#
    );
    agent.ask(&format!(
        "for n in $(seq 6); do {hook} >/dev/null & (echo 9$n > .crumbs/tasks/1/needs) 2>/dev/null & done; wait"
    ));
    let session = session(&server);
    let lengths =
        [&session["calls"], &session["told"]["pending_problems"]].map(|list| list.as_array().unwrap().len());
    assert_eq!(lengths, [6, 6], "{session}");
}

#[test]
fn a_hook_gives_way_to_a_writer_who_has_its_session() {
    let server = Server::start();
    let (p, mut agent) = with_holder(&server);
    let change = r#"UPDATE crumbfs.sessions SET details = replace(details, '\"alice\"', '\"bob\"')"#;
    let hold =
        format!("(echo \"BEGIN; {change}; SELECT 'held';\"; read; echo 'COMMIT;') | psql -XAtq $CRUMBFS_DB");
    let mut rival = Background::start(&p, &hold);
    rival.says("held");
    std::thread::scope(|scope| {
        scope.spawn(|| agent.request("Bash", json!({ "command": "true" })));
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%FOR UPDATE'";
        eventually("the hook has become an ordinary write", || server.sql(waiting) == "1");
        rival.resume();
    });
    let session = session(&server);
    assert_eq!((&session["labels"], session["calls"].as_array().unwrap().len()), (&json!(["bob"]), 1));
}
