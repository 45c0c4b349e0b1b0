//! The commands' names, their one-line descriptions and their examples. Their flags come from `commands/`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, FromArgMatches, Parser, Subcommand};

use super::board::Board;
use super::globals::Globals;
use super::mount::MountArguments;
use super::setup::SetupArguments;
use crate::commands::claim::{Assign, ClaimTask, Heartbeat, Reclaim, Release};
use crate::commands::code::land::LandArguments;
use crate::commands::code::why::Why;
use crate::commands::exchange::sync::SyncRemote;
use crate::commands::exchange::{Backup, Export, Import};
use crate::commands::files::{ListDirectory, MakeDirectory, ReadFiles, Remove, SaveFile};
use crate::commands::history::erase::{Purge, Trim};
use crate::commands::history::{ListVersions, Undo};
use crate::commands::maintenance::doctor::CheckStore;
use crate::commands::maintenance::{Configure, UpgradeStore};
use crate::commands::memory::{Forget, ListMemories, Remember};
use crate::commands::session::trail::ShowTrail;
use crate::commands::task::add::AddTask;
use crate::commands::task::edit::EditTasks;
use crate::commands::task::find::{List, Search, Show};
use crate::commands::task::keys::{DeleteKeys, GetKey, ListKeys, SetKey};
use crate::commands::task::lead::{Remark, ShowInbox};
use crate::commands::task::status::{Archive, Block, Restore, SetStatus};
use crate::commands::views::{ShowErrors, ShowGraph, ShowLog, ShowReady, ShowStats};
use crate::commands::work::handoff::HandOff;
use crate::commands::work::recover::Recover;
use crate::supervisor::options::RunArguments;

#[derive(Parser)]
#[command(name = "crumbfs", version, about = "Working memory for coding agents that survives any crash")]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: CliCommand,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Show the work under way and its next step
    #[command(
        after_help = "It also shows what git and the hooks saw after each breadcrumb or claim.\n\nExample:\n  crumbfs resume"
    )]
    Resume,
    /// Show all that sessions said and did
    #[command(after_help = "Examples:\n  crumbfs trail 42\n  crumbfs trail --session claude-3f2a")]
    Trail(ShowTrail),
    /// Show the checklist of outstanding tasks
    #[command(
        after_help = "All that is left to do. `ready` has what can be taken now, and `list` filters.\n\nExample:\n  crumbfs roster --watch"
    )]
    Roster(WatchFlag),
    /// Show the tasks that can be taken now, best first
    #[command(
        after_help = "Only what nothing holds back. `roster` has all outstanding tasks.\n\nExample:\n  crumbfs ready -n 1 --label api --json"
    )]
    Ready(ShowReady),
    /// Make a task or a whole plan, and print the numbers
    #[command(after_help = "Examples:\n  \
        crumbfs add 'Test delivery' --estimate 45m --needs signing --due friday\n  \
        crumbfs add --from plan.md")]
    Add(Add),
    /// Show one task in full, archived or not
    #[command(after_help = "Example:\n  crumbfs show 42")]
    Show {
        #[command(flatten)]
        show: Show,
        /// Print its diff against the target, with uncommitted work marked
        #[arg(long)]
        diff: bool,
    },
    /// List outstanding tasks, or those that match
    #[command(
        after_help = "`roster` with filters, which also finds closed tasks. `search` looks for words.\n\nExamples:\n  crumbfs list --status waiting --label ui\n  crumbfs list --long --tree\n  crumbfs list --status done --since yesterday"
    )]
    List(List),
    /// Change tasks, or with no option open task.md in $EDITOR
    #[command(after_help = "Example:\n  crumbfs edit 42 --priority high --due +3d --needs ''")]
    Edit(EditTasks),
    /// Start tasks without claiming them
    #[command(
        after_help = "For working alone. Where others work too, `claim` also keeps them off the task.\n\nExample:\n  crumbfs start 42"
    )]
    Start(SetStatus),
    /// Mark tasks done, and delete their breadcrumbs and other keys
    #[command(
        after_help = "A done task stays in tasks/. `archive` also moves it away, and `cancel` drops it.\n\nExample:\n  crumbfs done 42 --reason 'shipped in 1.2'"
    )]
    Done(SetStatus),
    /// Find words in tasks, the archive, keys and memory
    #[command(after_help = "Example:\n  crumbfs search expired token")]
    Search(Search),
    /// Mount the store at .crumbs, and make it if there is none
    #[command(
        after_help = "It replaces a mount whose process died, or whose release is too old for the store.\n\n\
        Windows has no mount. On macOS it needs --experimental: it has never been run there, and the system's NFS client, \
        which it uses, is reported to panic the kernel under files that keep changing.\n\n\
        Example:\n  crumbfs mount && cat .crumbs/resume"
    )]
    Mount(MountArguments),
    /// End the mount, even with a shell inside
    #[command(alias = "umount", after_help = "Example:\n  crumbfs unmount")]
    Unmount {
        /// The mount point [default: .crumbs at the top of the work tree]
        dir: Option<PathBuf>,
    },
    /// Set up the store, the mount, and each agent host's hooks
    #[command(
        after_help = "With no host, it makes the store, mounts, wires the hosts that it finds, and offers to import any\n\
        tracker or plan that it sees. With a host, it makes the store and wires that host alone.\n\n\
        Examples:\n  crumbfs setup\n  crumbfs setup claude --memory --mcp\n  crumbfs setup --remove"
    )]
    Setup(SetupArguments),
    /// Make the store without mounting it
    #[command(
        after_help = "`setup` does this too, and also mounts and wires the agent hosts.\n\nExample:\n  crumbfs init"
    )]
    Init,
    /// Check FUSE, the mount and the store, and name each fix
    #[command(after_help = "Example:\n  crumbfs doctor")]
    Doctor(CheckStore),
    /// Bring a store from an older release to the current format
    #[command(after_help = "A SQLite store is backed up and upgraded by the first command that opens it. \
        A PostgreSQL store\n\
        waits for this command, because older releases cannot use it afterwards. Back it up first.\n\n\
        Example:\n  crumbfs upgrade")]
    Upgrade(UpgradeStore),
    /// Show or change settings
    #[command(
        after_help = "Example:\n  crumbfs config lease 10m\n  crumbfs config done-needs criteria,verify\n  crumbfs config sync auto\n  crumbfs config trail off"
    )]
    Config(Configure),
    /// Add a line to a task's notes
    #[command(
        after_help = "For this task. `remember` is for a lesson that outlasts it.\n\nExample:\n  crumbfs note 42 'HMAC, not RSA'"
    )]
    Note(Remark),
    /// Mark a task blocked, and say why
    #[command(
        after_help = "For something that a person must decide, use `ask`.\n\nExample:\n  crumbfs block 42 'the vendor is down'"
    )]
    Block(Block),
    /// Make tasks open again, even from the archive
    #[command(
        after_help = "For closed, blocked or paused tasks. `release` and `reclaim` end a claim.\nA task that is blocked in someone else's hands goes back to them.\n\nExample:\n  crumbfs reopen 42"
    )]
    Reopen(SetStatus),
    /// Open a live board in the browser
    #[command(
        after_help = "It listens on 127.0.0.1 only. Whoever has its address can use it, so keep that to yourself.\n\n\
        Example:\n  crumbfs board --port 7420 --no-open"
    )]
    Board(Board),
    /// Show who is working, idle or gone, and on what
    #[command(after_help = "Example:\n  crumbfs agents --watch")]
    Agents(WatchFlag),
    /// Show what waits on a person
    #[command(after_help = "Example:\n  crumbfs inbox --watch --notify 'notify-send \"$(jq -r .text)\"'")]
    Inbox {
        #[command(flatten)]
        watch: WatchFlag,
        /// Run this for each new item, with its JSON on standard input
        #[arg(long, value_name = "COMMAND", requires = "watch")]
        notify: Option<String>,
        #[command(flatten)]
        inbox: ShowInbox,
    },
    /// Block a task until someone answers a question
    #[command(
        after_help = "For what a person must decide. `review` asks for approval, and `block` for nothing.\n\nExample:\n  crumbfs ask 42 'hex or base64?'"
    )]
    Ask(Remark),
    /// Block a task until someone else approves it
    #[command(
        after_help = "`done` by anyone else approves it, and `answer` sends it back.\n\nExample:\n  crumbfs review 42 'see branch signing'"
    )]
    Review(Remark),
    /// Reply to a blocked task, and wake the session that asked
    #[command(after_help = "Example:\n  crumbfs answer 42 base64")]
    Answer(Remark),
    /// Run a task's test, and record the result
    #[command(
        after_help = "It exits with the command's status.\n\nExamples:\n  crumbfs verify 42\n  crumbfs verify 42 -- cargo test signing"
    )]
    Verify {
        /// A task's number or alias
        task: String,
        /// The command, for a task that has none, or whose own came by import or sync
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Merge and test a task's branch, and close the task
    #[command(
        after_help = "It merges and tests in a scratch worktree, so a conflict or a failure changes nothing. It never pushes.\n\nExamples:\n  crumbfs land 42\n  crumbfs land 42 --onto release"
    )]
    Land(LandArguments),
    /// Start an agent on each ready task, and test and hand on its work
    #[command(
        after_help = "Each task gets a worktree and a branch. Stop the run in any way and start it again: no work is lost.\n\
        It ends with status 1 if a task was given up, and with 130 after Ctrl-C.\n\nExamples:\n  \
        crumbfs run -j 3 --agent claude --agent codex --land\n  \
        crumbfs run --agent 'claude --permission-mode acceptEdits' --watch\n  \
        crumbfs run -j 3 -- ./my-agent"
    )]
    Run(RunArguments),
    /// One attempt of `run`, which starts it
    #[command(hide = true)]
    RunWorker,
    /// Name the task that made a line or a commit, with its notes
    #[command(after_help = "Examples:\n  crumbfs why src/sign.rs:42\n  crumbfs why 2ced003")]
    Why(Why),
    /// One step of `verify`, which a sandbox may have the mount run
    #[command(hide = true)]
    VerifyStep,
    /// Drop tasks without counting them as done
    #[command(
        after_help = "For work that will not be done. `done`, `archive` and `rm -r` count it as done.\n\nExample:\n  crumbfs cancel 42 --reason duplicate"
    )]
    Cancel(SetStatus),
    /// Finish tasks and move them to the archive, as rm -r does
    #[command(
        after_help = "Like `done`, but the task also leaves tasks/. `cancel` a mistaken task first.\n\nExample:\n  crumbfs archive --closed"
    )]
    Archive(Archive),
    /// Bring tasks back from the archive, with their keys
    #[command(
        after_help = "Takes `archive` back, to the status before it. `reopen` always makes it open.\n\nExample:\n  crumbfs restore 42"
    )]
    Restore(Restore),
    /// Count tasks by status, and add up their estimates
    #[command(after_help = "Example:\n  crumbfs stats")]
    Stats(ShowStats),
    /// Print the links between outstanding tasks as a diagram
    #[command(after_help = "Example:\n  crumbfs graph --format dot | dot -Tsvg > tasks.svg")]
    Graph(ShowGraph),
    /// Claim a task and start it, and print its number
    #[command(
        after_help = "Takes a task for yourself. `assign` gives one to another, and `start` holds none.\n\nExample:\n  crumbfs claim --next --as alice --lease 30m"
    )]
    Claim(ClaimTask),
    /// Give up claims, and reopen the tasks
    #[command(
        after_help = "For your own claim, or with no --as for one of this work tree. `reclaim` frees another's, and `reopen` is for closed tasks.\n\nExample:\n  crumbfs release 42"
    )]
    Release(Release),
    /// Renew the leases of your claims
    #[command(
        after_help = "Hooks do this for an agent. Around one long command, use `hold`.\n\nExample:\n  crumbfs heartbeat --as alice"
    )]
    Heartbeat(Heartbeat),
    /// Run a command, and renew a task's lease until it ends
    #[command(after_help = "Example:\n  crumbfs hold 42 -- cargo build --release")]
    Hold {
        /// A task's number or alias
        task: String,
        /// The command to run
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Give a task to an agent in this work tree, whoever holds it
    #[command(
        after_help = "Gives a task to someone else. An agent takes its own with `claim`.\n\nExample:\n  crumbfs assign 42 bob"
    )]
    Assign(Assign),
    /// Free the tasks whose lease and grace period have run out
    #[command(
        after_help = "For others' claims; `release` gives up your own. Their breadcrumbs stay.\n\nExample:\n  crumbfs reclaim --older-than 2m"
    )]
    Reclaim(Reclaim),
    /// Print files of the tree
    #[command(after_help = "Example:\n  crumbfs cat tasks/42/progress")]
    Cat(ReadFiles),
    /// List a directory of the tree
    #[command(after_help = "Example:\n  crumbfs ls tasks/42")]
    Ls(ListDirectory),
    /// Save a file of the tree
    #[command(
        after_help = "Example:\n  printf 'DONE: keys\\nNOW: body\\n' | crumbfs write tasks/42/progress"
    )]
    Write(SaveFile),
    /// Add to the end of a file of the tree
    #[command(after_help = "Example:\n  crumbfs append tasks/42/notes 'HMAC, not RSA'")]
    Append(SaveFile),
    /// Make an empty task, by its number or an alias
    #[command(after_help = "Example:\n  crumbfs mkdir tasks/signing")]
    Mkdir(MakeDirectory),
    /// Remove files or tasks, as one change
    #[command(
        after_help = "For a task it is `archive`, so the task counts as done. `cancel` a mistaken one.\n\nExample:\n  crumbfs rm -r tasks/42"
    )]
    Rm(Remove),
    /// Get, set, list and delete context keys
    #[command(subcommand, after_help = "Example:\n  crumbfs context delete 'task_#42_*'")]
    Context(ContextCommand),
    /// Save a long-term lesson, and print its file's name
    #[command(after_help = "Example:\n  crumbfs remember 'The vendor signs before it compresses'")]
    Remember(Remember),
    /// List memories
    #[command(after_help = "Example:\n  crumbfs memories")]
    Memories(ListMemories),
    /// Delete a memory and its line in the index
    #[command(after_help = "Example:\n  crumbfs forget signing")]
    Forget(Forget),
    /// Show recent changes: number, time, who and what
    #[command(
        after_help = "The store's changes. `history` has one file's versions, and `trail` what agents did.\n\nExamples:\n  crumbfs log -n 10\n  crumbfs log 42 --since yesterday"
    )]
    Log(ShowLog),
    /// Show recent refusals, abandoned saves, conflicts and warnings
    #[command(after_help = "Example:\n  crumbfs errors")]
    Errors(ShowErrors),
    /// List a file's versions and kept drafts
    #[command(
        after_help = "Read one at .history/PATH/VERSION. `log` has the changes of all files.\n\nExample:\n  crumbfs history tasks/42/progress"
    )]
    History(ListVersions),
    /// Revert the latest changes with a new one
    #[command(
        after_help = "In an agent session it reverts that session's changes, and elsewhere anyone's. With --as it reverts only that agent's.\n\n\
        Example:\n  crumbfs undo --since 5m"
    )]
    Undo(Undo),
    /// Erase a file and all its versions, permanently
    #[command(
        after_help = "For a secret in one file. `gc` erases old versions of all files.\n\nExample:\n  crumbfs purge tasks/42/progress\n  crumbfs purge .snapshots/17/config/keys.json"
    )]
    Purge(Purge),
    /// Erase old versions and drafts, permanently
    #[command(
        after_help = "For saving room. `purge` erases one file, with its current version.\n\nExample:\n  crumbfs gc --older-than 90d"
    )]
    Gc(Trim),
    /// Bring back work that was destroyed, or that is somewhere else
    #[command(
        after_help = "For the project's files; `undo` is for tasks. It destroys nothing: it takes a\nsnapshot first, and merges with what is here.\n\nExample:\n  crumbfs recover\n  crumbfs recover 42 --dry-run\n  crumbfs recover --snapshot 17 src/sign.rs"
    )]
    Recover(Recover),
    /// Send a task's code to the sync remote, and release the task
    #[command(
        after_help = "It sends the unpushed commits and the uncommitted files. Whoever can read the remote will see them. On the other machine, pull and then recover the task.\n\nExample:\n  crumbfs handoff 42"
    )]
    Handoff(HandOff),
    /// Pull, then push
    #[command(after_help = "Example:\n  crumbfs sync\n  crumbfs sync --branch crumbfs-log")]
    Sync(SyncRemote),
    /// Send new changes to a git remote
    #[command(after_help = "Whoever can read the remote will see them.\n\nExample:\n  crumbfs push origin")]
    Push(SyncRemote),
    /// Merge new changes from a git remote
    #[command(after_help = "It makes the store if there is none.\n\nExample:\n  crumbfs pull")]
    Pull(SyncRemote),
    /// Copy the store to a new file while writers carry on
    #[command(
        after_help = "A SQLite file to put back as it is. `export` also suits another engine or tracker.\n\nExample:\n  crumbfs backup ~/tasks-backup.db"
    )]
    Backup(Backup),
    /// Write the store as JSON Lines, Markdown or Beads issues
    #[command(after_help = "With no file, or with -, it writes to standard output.\n\n\
        Example:\n  crumbfs export tasks.jsonl")]
    Export(Export),
    /// Read a plan, another tracker's tasks, or an export
    #[command(
        after_help = "It reads spec-kit, Kiro, OpenSpec, Task Master, Cursor's and Claude Code's plans, Ralph's prd.json, TODO.md \
        and other Markdown plans, gh issue list --json, Beads, Taskwarrior and Backlog.md. To import a source again \
        brings its changes, and keeps those made here.\n\n\
        Example:\n  crumbfs import specs/001-accounts/tasks.md --dry-run"
    )]
    Import(Import),
    /// Serve MCP on standard input and output
    #[command(after_help = "Example:\n  crumbfs mcp")]
    Mcp {
        /// The project [default: $CLAUDE_PROJECT_DIR, or this directory]
        dir: Option<PathBuf>,
        /// List only the nine everyday tools, to keep a model's context small
        #[arg(long)]
        lean: bool,
    },
    /// What a host runs as a session starts, works and ends
    #[command(after_help = "Example:\n  echo '{}' | crumbfs hook start claude")]
    Hook(HookWords),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  \
        crumbfs completions bash > ~/.local/share/bash-completion/completions/crumbfs")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  crumbfs man | man -l -")]
    Man {
        /// Print the reference in Markdown instead
        #[arg(long)]
        markdown: bool,
    },
    /// A mount's helper process, which notifies watchers of changes
    #[command(hide = true)]
    NudgeWatchers,
    /// The process that `config sync auto` starts
    #[command(hide = true)]
    SyncUnattended,
    /// The process in which a hook has old snapshots deleted
    #[command(hide = true)]
    TrimSnapshots { session_key: Option<String> },
}

#[derive(Args)]
pub struct WatchFlag {
    /// Show it again at each change
    #[arg(long)]
    pub watch: bool,
}

#[derive(Args)]
#[command(mut_arg("title", |title| title.required_unless_present("from")))]
pub struct Add {
    /// A nested Markdown checklist, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["title", "alias", "description", "verify"])]
    pub from: Option<PathBuf>,
    /// Only show the tasks that --from would make
    #[arg(long, requires = "from", conflicts_with = "title")]
    pub dry_run: bool,
    #[command(flatten)]
    pub task: AddTask,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ContextCommand {
    /// Print a key's value
    Get(GetKey),
    /// Save a key. With no value, save standard input
    Set(SetKey),
    /// List the keys that match a glob
    List(ListKeys),
    /// Delete the keys that match a glob, as one change, and list them
    Delete(DeleteKeys),
}

#[derive(Args)]
pub struct HookWords {
    /// start, prompt, before, tool, stop, end or wake, then the host
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<String>,
}

impl Cli {
    /// clap takes a title such as `- [ ] step` or `--force is ignored` for an unknown flag. No flag has a space in it,
    /// so such a word gets a leading space and is parsed again, as a value. Titles and the like are trimmed later.
    pub fn parse_with(mut command: clap::Command, mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let matches = command.try_get_matches_from_mut(&words).or_else(|error| {
            let mut follows_flag = false;
            for word in words.iter_mut().filter(|_| error.kind() == ErrorKind::UnknownArgument) {
                let written = word.to_string_lossy().into_owned();
                let has_space =
                    written.split('=').next().is_some_and(|name| name.contains(char::is_whitespace));
                if written.starts_with('-') && has_space && !follows_flag {
                    *word = format!(" {written}").into();
                }
                follows_flag =
                    written.starts_with('-') && !has_space && !written.contains('=') && written != "--json";
            }
            command.try_get_matches_from_mut(&words).map_err(|_| error)
        });
        Self::from_arg_matches(&matches?)
    }

    /// Parses `crumbfs hook WORD…` alone. A hook runs twice for each tool call, and building the parser of
    /// every command would take a tenth of its time.
    pub fn of_hook() -> Option<Self> {
        #[derive(Parser)]
        struct HookLine {
            #[command(flatten)]
            globals: Globals,
            #[command(flatten)]
            words: HookWords,
        }
        let mut line = std::env::args_os().skip(1).peekable();
        line.peek().filter(|first| *first == "hook")?;
        let HookLine { globals, words } = HookLine::try_parse_from(line).ok()?;
        Some(Self { globals, command: CliCommand::Hook(words) })
    }
}
