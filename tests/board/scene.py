"""A project in mid-flight, with stand-ins for four agents. As a program, it saves a screenshot of that."""

import sys

from playwright.sync_api import sync_playwright

from project import Agent, Project, launch, stop

PLAN = """\
- Signed webhooks (type: epic)
  - Load signing keys (est: 45m)
  - Sign each request (est: 90m, needs: 2, labels: api, priority: 1)
  - Verify signatures in the client (est: 1h, needs: 3, labels: client)
  - Rotate keys without downtime (est: 2h, needs: 3)
  - Document the signature scheme (est: 30m, needs: 4 5, labels: docs)
- Reliable delivery (type: epic)
  - Store failed deliveries (est: 1h)
  - Retry with backoff (est: 2h, needs: 8, labels: api)
  - Dead-letter queue (est: 1h, needs: 8)
  - Replay a delivery from the dashboard (est: 45m, needs: 9 10, labels: ui)
- Timeouts are logged twice (type: bug, priority: 0, est: 20m)
- Rate limit each endpoint (est: 3h, labels: api)
- Drop the old payload format (priority: 3)
"""
DEAD_LETTERS = """\
Dead-letter queue

After the last retry, a delivery moves to `dead_letters`, with the **last response** that it got.

## Acceptance criteria

- [x] A delivery that fails eight times is moved
- [x] Its last response is kept
- [ ] The dashboard counts dead letters
"""
DEAD_LETTERS_CODE = """\
const MAX_TRIES: u32 = 8;

pub fn is_dead(delivery: &Delivery) -> bool {
    delivery.tries >= MAX_TRIES
}
"""


def stage(project: Project) -> None:
    (project.home / "plan.md").write_text(PLAN)
    project.sh("crumbfs add --from ../plan.md; crumbfs done 2 8")
    project.sh("mkdir src; echo 'pub mod deliver;' > src/lib.rs; git add src; git commit -qm 'Add the crate'")
    project.write("tasks/10/task.md", DEAD_LETTERS)

    signing = Agent(project, "signing", prompt="Sign each request. Keep the old header working until June.")
    signing.run("crumbfs claim 3 --as signer")
    signing.pretend("cargo test sign::", "PostToolUseFailure")
    signing.run("crumbfs write tasks/3/progress $'DONE: HMAC\\nNOW: sorting headers for the canonical body\\n"
                "SUBTASKS: ✓ HMAC · ▸ canonical body · clock skew'")  # fmt: skip
    signing.run("echo 'pub mod sign;' >> src/lib.rs")
    signing.begin("cargo test sign::canonical")

    retries = Agent(project, "retries", "codex", "Take the retries next")
    retries.run("crumbfs claim 9 --as retrier; crumbfs write tasks/9/progress 'NOW: choosing the backoff schedule'")
    retries.pretend("cargo test retry::")
    retries.run("crumbfs ask 9 'Should a 429 count as a failed attempt, or only delay the next one?'")
    retries.hook("stop", last_assistant_message="The schedule is ready but for that one question.")

    letters = Agent(project, "dead-letters")
    letters.run("crumbfs claim 10 --as courier; crumbfs write tasks/10/progress 'NOW: waiting for review'")
    (project.home / "dead-letters/src/dead.rs").write_text(DEAD_LETTERS_CODE)
    letters.run("echo 'pub mod dead;' >> src/lib.rs; git add src; git commit -qm 'Keep dead letters'")
    letters.run("crumbfs verify 10 -- git diff --check")
    letters.run("crumbfs review 10 'The counter needs the new dashboard, so I left it out.'")
    letters.hook("stop", last_assistant_message="It is ready for your review.")

    logging = Agent(project, "timeouts")
    logging.run("crumbfs claim 12 --as fixer; crumbfs write tasks/12/progress 'NOW: bisecting the second log line'")
    logging.begin("git bisect run cargo test timeout")
    stop(logging.shell)


if __name__ == "__main__":
    staged = Project()
    try:
        stage(staged)
        with sync_playwright() as playwright:
            page = launch(playwright).new_page(viewport={"width": 1280, "height": 850}, device_scale_factor=1.5)
            page.goto(staged.start_board())
            page.screenshot(path=sys.argv[1])
    finally:
        staged.close()
