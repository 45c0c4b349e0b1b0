//! One run of a hook, whichever host runs it: what it means, and how to reply.

use std::path::{Path, PathBuf};

use serde_json::Value;
use strum::IntoEnumIterator;

use super::adapter::HookVariables;
use super::payload::{CallResult, Payload};
use super::tool::{self, ToolKind};
use super::waking::Waking;
use super::{Hook, Host};
use crate::model::session::event::{Event, HookSource, JobNews, Occasion};
use crate::model::task::name::MOUNT_POINT;
use crate::model::text;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::Stop;
use crate::model::work::SnapshotMoment;
use crate::platform::paths;

/// A longer id is ignored.
const ID_BYTES: usize = 256;
const PATH_BYTES: usize = 4096;

pub struct HookCall {
    pub hook: Hook,
    /// The host that runs it.
    pub host: Host,
    /// Whether the hook was written for another host.
    pub is_borrowed: bool,
    pub(super) payload: Payload,
}

impl HookCall {
    /// `written_for` is the host that the hook's command line names.
    pub fn new(
        hook: Hook,
        written_for: Host,
        input: Value,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let host = running_host(written_for, &input, &variable);
        Self { hook, host, is_borrowed: host != written_for, payload: host.adapter().read(&input) }
    }

    pub fn session_id(&self) -> Option<String> {
        usable_id(self.payload.session_id.as_deref())
    }

    pub fn subagent(&self) -> Option<String> {
        if let Some(id) = usable_id(self.payload.subagent_id.as_deref()) {
            return Some(id);
        }
        let is_about_one = self.payload.event.as_ref()?.starts_with("Subagent");
        if is_about_one { Some("subagent".to_owned()) } else { None }
    }

    /// The agent's current directory, or the folder around the mount point if it is inside that.
    pub fn folder(&self) -> Option<&Path> {
        let folder = paths::from_host(self.payload.folder.as_deref()?);
        Some(around_mount_point(folder).unwrap_or(folder))
    }

    /// The folder around the mount point that a file tool is about to use.
    pub fn folder_of_file(&self) -> Option<PathBuf> {
        let file = tool::field(&self.payload.arguments, &["file_path", "filePath"])?;
        let file = self.folder()?.join(file);
        around_mount_point(&file).map(Path::to_owned)
    }

    pub fn enters_worktree(&self) -> bool {
        self.host.adapter().enters_worktree(&self.payload)
    }

    pub fn removes_worktree(&self) -> bool {
        self.host.adapter().removes_worktree(&self.payload)
    }

    /// For a host that has no hook for a subagent's start. The [reply](Self::reply) is added to that prompt.
    pub fn starts_subagent_with_prompt(&self) -> Option<&str> {
        self.host.adapter().subagent_prompt(self.hook, &self.payload)
    }

    pub(super) fn call_id(&self) -> String {
        let stand_in =
            || tool::stand_in_id(self.payload.tool.as_deref().unwrap_or_default(), &self.payload.arguments);
        usable_id(self.payload.call_id.as_deref()).unwrap_or_else(stand_in)
    }

    /// Hosts adopt each other's tools, so a name that this one is not known to use is looked up among the others'.
    pub(super) fn tool_kind(&self) -> Option<ToolKind> {
        let given = self.payload.tool.as_deref()?;
        let name = text::normalize(given);
        for host in [self.host].into_iter().chain(Host::iter()) {
            if let Some((_, kind)) = host.adapter().tools().iter().find(|(known, _)| *known == name) {
                return Some(*kind);
            }
        }
        let is_anothers = self.host.adapter().is_mcp_tool(given) && !name.contains("crumbfs");
        if is_anothers { Some(ToolKind::Mcp) } else { None }
    }

    pub fn shell_command(&self) -> Option<&str> {
        self.payload.arguments["command"].as_str().filter(|_| self.tool_kind() == Some(ToolKind::Shell))
    }

    pub(super) fn result(&self) -> CallResult {
        self.host.adapter().result(&self.payload)
    }

    /// The job that this call has stopped.
    pub(super) fn stopped_job(&self) -> Option<String> {
        if self.tool_kind() != Some(ToolKind::StopJob) || self.result().outcome != CallOutcome::Succeeded {
            return None;
        }
        usable_id(tool::field(&self.payload.arguments, &["task_id", "shell_id"]))
    }

    fn job_news(&self) -> JobNews {
        let usable = |id: &String| usable_id(Some(id));
        match self.hook {
            Hook::Prompt => {
                JobNews::Ended(self.payload.ended_jobs.iter().filter_map(|end| usable(&end.id)).collect())
            }
            Hook::Tool => match (self.stopped_job(), self.result().job.as_ref().and_then(usable)) {
                (Some(stopped), _) => JobNews::Ended(vec![stopped]),
                (None, Some(job)) => JobNews::Began(job),
                (None, None) => JobNews::None,
            },
            Hook::Stop => match &self.payload.running_jobs {
                Some(ids) => JobNews::Running(ids.iter().filter_map(usable).collect()),
                None => JobNews::None,
            },
            Hook::End => JobNews::Ended(Vec::from_iter(self.subagent())),
            Hook::Start | Hook::Before => JobNews::None,
        }
    }

    /// Its ancestors are left for whoever can see them.
    pub fn event(&self, source: HookSource) -> Event {
        let tool = usable_id(self.payload.tool.as_deref()).unwrap_or_default();
        Event {
            host: self.host.name().to_owned(),
            name: format!("{} {tool}", self.event_name()),
            source,
            id: self.session_id(),
            parent_id: usable_id(self.payload.parent_session_id.as_deref()),
            subagent: self.subagent(),
            ancestors: Vec::new(),
            occasion: self.occasion(),
            transcript: self
                .payload
                .transcript
                .clone()
                .filter(|path| path.len() <= PATH_BYTES && !path.contains('\0')),
            limit: self.payload.stop.as_ref().and_then(Stop::as_limit),
            jobs: self.job_news(),
        }
    }

    /// The host's name for the event if that is a known one, and otherwise the hook's.
    fn event_name(&self) -> &'static str {
        for (name, _) in self.host.adapter().events() {
            if self.payload.event.as_deref() == Some(name) {
                return name;
            }
        }
        self.hook.into()
    }

    fn occasion(&self) -> Occasion {
        match self.hook {
            Hook::Start if self.payload.is_cleared => Occasion::Restart,
            Hook::Start => Occasion::Start,
            Hook::Prompt => Occasion::TurnBegins,
            Hook::Before => Occasion::CallBegins {
                id: self.call_id(),
                overwrites_shared_text: self.overwrites_shared_text(),
            },
            Hook::Tool => Occasion::CallEnds(self.call_id()),
            Hook::Stop if self.payload.stop.is_some() => Occasion::TurnFails,
            Hook::Stop => Occasion::TurnEnds,
            Hook::End if self.payload.is_cleared => Occasion::TurnEnds,
            Hook::End => Occasion::End,
        }
    }

    fn overwrites_shared_text(&self) -> bool {
        self.tool_kind().is_some_and(|kind| tool::overwrites_shared_text(kind, &self.payload.arguments))
    }

    /// `None` if this hook takes no snapshot. A tool that is not known to change no file may change any.
    pub fn snapshot_moment(&self) -> Option<SnapshotMoment> {
        let is_own_tool = || self.payload.tool.as_deref().is_some_and(|tool| tool.contains("crumbfs"));
        let changes_no_file = || match self.tool_kind() {
            Some(ToolKind::Read | ToolKind::Propose) => true,
            Some(ToolKind::SetTodos | ToolKind::AddTodo | ToolKind::ChangeTodo) => true,
            Some(ToolKind::Shell | ToolKind::Write | ToolKind::Edit | ToolKind::Patch) => false,
            Some(ToolKind::Mcp | ToolKind::Delegate | ToolKind::StopJob) => false,
            None => is_own_tool(),
        };
        match self.hook {
            Hook::Start | Hook::Prompt => None,
            Hook::Before | Hook::Tool if changes_no_file() => None,
            Hook::Tool => Some(SnapshotMoment::AfterCall),
            Hook::Before | Hook::Stop | Hook::End => Some(SnapshotMoment::BetweenCalls),
        }
    }

    /// Whether the call's command, file or folder has this name in it, as `git worktree remove ../side` has `side`.
    pub fn mentions(&self, name: &str) -> bool {
        let arguments = &self.payload.arguments;
        let mut texts = tool::patched_files(arguments);
        texts.extend(tool::file(arguments));
        texts.extend(
            ["command", "workdir", "dir_path", "cwd"].iter().filter_map(|key| arguments[key].as_str()),
        );
        let is_in_name = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        let has_name = |text: &&str| {
            let mut places = text.match_indices(name).map(|(at, _)| (&text[..at], &text[at + name.len()..]));
            places.any(|(before, after)| !before.ends_with(is_in_name) && !after.starts_with(is_in_name))
        };
        texts.iter().any(has_name)
    }

    /// A host that only borrows the hook would wait for it to end.
    pub fn waking(&self, variable: impl Fn(&str) -> Option<String>) -> Option<Waking> {
        self.host.adapter().waking(&variable).filter(|_| !self.is_borrowed)
    }

    /// Whether the host shows news from this hook to its model.
    pub fn can_tell(&self) -> bool {
        self.host.adapter().can_tell(self.hook)
    }

    /// What to print so that the host gives `text` to its model.
    pub fn reply(&self, text: &str) -> String {
        let adapter = self.host.adapter();
        if text.is_empty() {
            return adapter.empty_reply().to_owned();
        }
        adapter.reply(self.hook, &self.payload, text)
    }
}

/// The named host is asked first, since it may be running in a borrower's terminal, and inherit its variables.
fn running_host(written_for: Host, input: &Value, variables: HookVariables) -> Host {
    let is_running = |host: &Host| host.adapter().is_running(input, variables);
    if is_running(&written_for) {
        return written_for;
    }
    written_for.borrowers().iter().copied().find(is_running).unwrap_or(written_for)
}

fn usable_id(id: Option<&str>) -> Option<String> {
    let id = id?;
    if id.len() > ID_BYTES || id.contains('\0') {
        return None;
    }
    Some(id.to_owned())
}

/// The flag at the end of a hook's command.
pub(super) fn flag_of(source: HookSource) -> Option<&'static str> {
    match source {
        HookSource::Project => None,
        HookSource::User => Some("--user"),
        HookSource::Plugin => Some("--plugin"),
    }
}

/// An installed plugin may pass both flags.
pub fn source_in(words: &[String]) -> HookSource {
    for source in [HookSource::Plugin, HookSource::User] {
        if words.iter().any(|word| flag_of(source) == Some(word)) {
            return source;
        }
    }
    HookSource::Project
}

fn around_mount_point(path: &Path) -> Option<&Path> {
    let outermost = path.ancestors().filter(|folder| folder.ends_with(MOUNT_POINT)).last()?;
    outermost.parent()
}

/// Whether a host made this worktree, and so may remove it when its session or subagent ends.
pub fn is_hosts_worktree(top: &Path) -> bool {
    let mut folders = Host::iter().filter_map(|host| host.adapter().paths().worktrees);
    folders.any(|folder| top.ancestors().any(|above| above.ends_with(folder)))
}
