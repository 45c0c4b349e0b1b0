//! The procedure where there is no mount. Each example works as it stands in a POSIX shell and in PowerShell.

use super::step::{COMPLETE, Procedure, ProtocolStep};

pub const PROCEDURE: Procedure = Procedure {
    opening: OPENING,
    paths: PATHS,
    steps: STEPS,
    completing_by_review: "commit your work, then crumbfs review N 'TEXT' (todo_review). Only a reviewer closes a task here.",
};

const OPENING: &str = "Use the crumbfs command, or the MCP tool in brackets if you have it. Give a path like \
    tasks/N/notes to `crumbfs cat` or `crumbfs write`, never to a file tool. `crumbfs cat README.md` says more.";

const STEPS: [ProtocolStep; 7] = [
    ProtocolStep {
        name: "Plan",
        brief: "crumbfs add 'TITLE' --estimate 1h --needs N (todo_create).",
        detail: r"Give each task an estimate and its links; file a bug that you find as a task with
`--discovered-from`. `add` prints the task's number.

```sh
crumbfs add 'Add request signing' --alias signing --estimate '1h 30m'
crumbfs add 'Test delivery' --estimate 45m --needs signing
```",
    },
    ProtocolStep {
        name: "Start",
        brief: "crumbfs claim --next, or crumbfs claim N (todo_claim).",
        detail: r"In a session, leave `--as` out; a subagent that claims picks a name of its own. If the task has a
breadcrumb, go on from it. A session's claim lasts while it works. With no session, save breadcrumbs often, and before a
long build claim again with `--lease 30m`.

```sh
crumbfs claim --next --as alice
crumbfs show signing
```",
    },
    ProtocolStep {
        name: "Work",
        brief: "at every step, crumbfs write -- tasks/N/progress 'TEXT', with a line each for DONE:, NOW:, NEXT:, BUILD: and \
            SUBTASKS: (context_set, key task_#N_progress); crumbfs note N 'TEXT' for a decision.",
        detail: r"Update the breadcrumb after each subtask, before anything long or irreversible, after each
build or test result, and on moving to another subsystem.

```sh
crumbfs write -- tasks/signing/progress 'DONE: key loading (src/keys.rs)
NOW: canonical body
NEXT: sign, then tests
BUILD: cargo test passes
SUBTASKS: ✓ Load keys · ▸ Canonical body · Sign'
crumbfs note signing 'HMAC, not RSA: the vendor takes nothing else'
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
        brief: "crumbfs ask N 'TEXT' or crumbfs review N (todo_ask, todo_review); take another task.",
        detail: r"When only a person can decide, ask. The task is blocked and shows in the inbox, and your claim does not
lapse. Anyone may answer: the task comes back to you, with the answer in its notes.

```sh
crumbfs ask signing 'hex or base64?'
crumbfs inbox
crumbfs answer signing 'base64'
```

`crumbfs review N 'see branch signing'` asks for a review in the same way. Someone else approves it by closing the task,
or sends it back with an answer. Never close a task that awaits its review.",
    },
    ProtocolStep {
        name: COMPLETE,
        brief: "commit your work; crumbfs done N then marks it done and deletes its keys (todo_complete). crumbfs cancel N drops a mistaken one.",
        detail: r#"Check the work against the task first. Tick each box under "Acceptance criteria" that you have met, with
`crumbfs edit N --tick 1`. If it has `verify: COMMAND`, run `crumbfs verify N` after your last edit. Commit your work.
Where `resume` says that the project needs a review, ask for one and leave the task.

To drop a mistaken task, run `crumbfs cancel N`. `crumbfs undo` takes back a change.

```sh
crumbfs done signing
```"#,
    },
    ProtocolStep {
        name: "Reflect",
        brief: "crumbfs remember 'what will matter next month' (memory_save).",
        detail: r"Its first line goes into the index of memories, which `crumbfs resume` shows.

```sh
crumbfs remember 'The vendor signs the body before it is compressed'
```",
    },
];

const PATHS: &str = "\
| Command | Shows |
|---|---|
| `crumbfs resume` | work under way and its next step. Run it first |
| `crumbfs roster`, `crumbfs ready` | the checklist; what can be taken now |
| `crumbfs agents`, `crumbfs inbox` | who is working, idle or gone; what waits on a person |
| `crumbfs show N` | one task in full |
| `crumbfs ls tasks/N` | its files in the store: `task.md`, `status`, `owner`, `notes`, `progress` (the breadcrumb); any other is a key that is deleted with the task |
| `crumbfs memories`, `crumbfs log` | long-term lessons; recent changes |

Such paths are for `crumbfs cat`, `write`, `append`, `mkdir` and `rm`, not for file tools. If the crumbfs MCP server
is registered, its tools do the same, also where a sandbox keeps the command from the store.
";
