//! The trail keeps no value of a secret variable, although nothing about the value gives it away.

use serde_json::json;

use crate::agent::Agent;
use crate::harness::Project;

#[test]
fn the_values_of_secret_variables_are_masked_in_prompts_commands_and_output() {
    let p = Project::mounted();
    p.cli("crumbfs add One");
    let mut agent = Agent::start(&p, "claude", &p.top);
    agent.ask("export DEPLOY_TOKEN=bluefinfish REGION=northwestern");
    agent.hook_with("prompt", json!({ "prompt": "try bluefinfish in northwestern" }));
    agent.call("crumbfs claim 1; crumbfs edit 1 --verify 'echo $DEPLOY_TOKEN $REGION; false'").unwrap();
    agent.call("crumbfs verify 1 || touch bluefinfish northwestern").unwrap();
    let trail = p.cli("cat .git/crumbfs/store.trail/*");
    assert!(!trail.contains("bluefinfish"), "{trail}");
    assert!(
        ["try *** in northwestern", "touch *** northwestern", "\"*** northwestern"]
            .iter()
            .all(|kept| trail.contains(kept)),
        "{trail}"
    );
}
