//! The procedure on a mount.

use super::step::{COMPLETE, Procedure, ProtocolStep};

pub const PROCEDURE: Procedure = Procedure {
    opening: OPENING,
    paths: PATHS,
    steps: STEPS,
    completing_by_review: "commit your work, then write review: TEXT to status. Only a reviewer closes a task here.",
};

const OPENING: &str = "Paths are under .crumbs/, where README.md says more and errors explains a refusal.";

const STEPS: [ProtocolStep; 7] = [
    ProtocolStep {
        name: "Plan",
        brief: "mkdir tasks/NAME, then write its task.md.",
        detail: r"The first line is the title. Give each task an estimate and its links; file a bug that you
find as a task with `discovered-from`.

```sh
mkdir tasks/signing tasks/delivery-tests
printf -- '---\nestimate: 1h 30m\n---\nAdd request signing\n' > tasks/signing/task.md
printf -- '---\nestimate: 45m\nneeds: [signing]\n---\nTest delivery\n' > tasks/delivery-tests/task.md
```",
    },
    ProtocolStep {
        name: "Start",
        brief: "write your name to next (the task is then tasks/@NAME) or to tasks/N/owner.",
        detail: r"Use the session name that `resume` gives you in place of `alice`; a subagent that claims picks a
name of its own. If the task has a breadcrumb, go on from it. Write a first one only if it has none. A session's
claim lasts while it works. With no session, save breadcrumbs often, and before a long build write `alice 30m`
to `owner`. `tasks/@alice` is only your latest claim; reach an earlier task by its number.

```sh
echo alice > next
cat tasks/@alice/summary
test -e tasks/@alice/progress || echo 'Picked up' > tasks/@alice/progress
```",
    },
    ProtocolStep {
        name: "Work",
        brief: "rewrite tasks/N/progress (DONE, NOW, NEXT, BUILD, SUBTASKS) at every step; \
            append decisions to notes.",
        detail: r"Update the breadcrumb after each subtask, before anything long or irreversible, after each
build or test result, and on moving to another subsystem.

```sh
cat > tasks/@alice/progress <<'END'
DONE: key loading (src/keys.rs)
NOW: canonical body
NEXT: sign, then tests
BUILD: cargo test passes
SUBTASKS: ✓ Load keys · ▸ Canonical body · Sign
END
echo 'HMAC, not RSA: the vendor takes nothing else' >> tasks/@alice/notes
```",
    },
    ProtocolStep {
        name: "Recover",
        brief: "if files are lost or elsewhere, run crumbfs recover N.",
        detail: r"Uncommitted work is kept around every call. `crumbfs recover` lists it, and `crumbfs recover N` brings task
N's back and destroys nothing.",
    },
    ProtocolStep {
        name: "Ask",
        brief: "write ask: TEXT or review: TEXT to status; take another task.",
        detail: r"When only a person can decide, ask. The task is blocked and shows in `inbox`, and your claim does not
lapse. Anyone may answer: the task comes back to you, with the answer in `notes`.

```sh
echo 'ask: hex or base64?' > tasks/@alice/status
cat inbox
echo 'answer: base64' > tasks/@alice/status
```

`review: see branch signing` asks for a review in the same way. Someone else approves it by closing the task, or
sends it back with an answer. Never close a task that awaits its review.",
    },
    ProtocolStep {
        name: COMPLETE,
        brief: "commit your work; rm -r tasks/N then marks it done and deletes its keys. Cancel a mistaken one.",
        detail: r#"Check the work against `task.md` first. Tick each box under "Acceptance criteria" that you have met.
If its front matter has `verify: COMMAND`, run `crumbfs verify N` after your last edit. Commit your work.
Where `resume` says that the project needs a review, ask for one and leave the task.

`rm -r` counts the task as done, so to drop a mistaken one write `cancelled` to its `status`, or run
`crumbfs cancel N`. `mv archive/N tasks/` undoes a removal.

```sh
rm -r tasks/@alice
```"#,
    },
    ProtocolStep {
        name: "Reflect",
        brief: "write what will matter next month to memory/NAME.md.",
        detail: r"Its first line goes into the index, `memory/MEMORY.md`, which `resume` shows.

```sh
echo 'The vendor signs the body before it is compressed' > memory/signing.md
```",
    },
];

const PATHS: &str = "\
| Path | What |
|---|---|
| `resume` | work under way and its next step. Read it first |
| `roster`, `ready` | the checklist; what can be taken now. Both are generated and read-only |
| `agents`, `inbox` | who is working, idle or gone; what waits on a person |
| `errors` | why a write was refused, and the fix |
| `tasks/N/` | `task.md`, `status`, `owner`, `notes`, `progress` (the breadcrumb), `summary`; any other file is a key that is deleted with the task |
| `tasks/N@NAME/` | the same files, but your saves are refused once another agent holds the task. Use it when agents share a work tree |
| `memory/`, `context/` | long-term lessons; every key, in one folder |
| `archive/`, `.history/`, `log` | removed tasks; earlier versions; recent changes |
";
