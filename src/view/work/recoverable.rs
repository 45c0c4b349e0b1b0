//! What can be got back: lost work, hand-offs and the latest snapshots.

use std::fmt;

use serde::Serialize;

use super::{cited, command_to_recover};
use crate::model::error::optional;
use crate::model::time::Time;
use crate::model::work::limits::LeftOut;
use crate::model::work::{Snapshot, SnapshotId, SnapshotMoment, WorkPath};
use crate::model::{Result, TaskId, text};
use crate::work::WorkSite;
use crate::work::handoff::Handoff;
use crate::work::survey::Survey;

#[derive(Default, Serialize)]
pub struct Recoverable {
    pub is_on: bool,
    /// Each has only the files that are still missing.
    pub lost: Vec<SnapshotLine>,
    pub handoffs: Vec<HandoffLine>,
    /// The latest first. Those with neither a file nor a commit are left out.
    pub snapshots: Vec<SnapshotLine>,
    pub has_more: bool,
    #[serde(skip)]
    now: Time,
    #[serde(skip)]
    here: String,
}

#[derive(Serialize)]
pub struct SnapshotLine {
    pub snapshot: SnapshotId,
    pub at: Time,
    pub session: Option<String>,
    pub tasks: Vec<TaskId>,
    pub tree: String,
    /// The call that next changed its work tree, or that lost its files.
    pub before: Option<String>,
    pub files: Vec<WorkPath>,
    /// How many commits were on no remote and no other branch.
    pub commits: usize,
    pub left_out: Vec<LeftOut>,
    pub command: String,
}

#[derive(Serialize)]
pub struct HandoffLine {
    pub task: TaskId,
    pub at: Time,
    pub host: String,
    pub command: String,
}

impl Recoverable {
    /// At most `limit` of each kind. With a task, only its own.
    pub fn load(site: &WorkSite, task: Option<TaskId>, limit: usize, now: Time) -> Result<Self> {
        let mut all = Self { is_on: site.folder.is_on(), now, here: site.tree(), ..Self::default() };
        let is_wanted = |snapshot: &Snapshot| task.is_none_or(|task| snapshot.tasks.contains(&task));
        for loss in Survey::new(site).open_losses(limit, is_wanted)? {
            let Some(snapshot) = optional(site.snapshots.find(loss.snapshot))? else { continue };
            all.lost.push(SnapshotLine {
                before: loss.call,
                files: loss.paths,
                ..SnapshotLine::of(site, snapshot)?
            });
        }
        for (task, handoff) in Handoff::all(site, task)? {
            let command = format!("crumbfs recover {task}");
            all.handoffs.push(HandoffLine { task, at: handoff.at, host: handoff.label.host, command });
        }
        for snapshot in site.snapshots.list(task, usize::MAX)? {
            let has_own_commits = snapshot.moment == SnapshotMoment::AfterCall;
            let line = SnapshotLine::of(site, snapshot)?;
            if line.files.is_empty() && (line.commits == 0 || !has_own_commits) {
                continue;
            }
            if all.snapshots.len() == limit {
                all.has_more = true;
                break;
            }
            all.snapshots.push(line);
        }
        Ok(all)
    }

    fn write_line(&self, f: &mut fmt::Formatter, line: &SnapshotLine) -> fmt::Result {
        write!(f, "  {}: {} ago", line.snapshot, self.now.since(line.at).roughly())?;
        if let Some(session) = &line.session {
            write!(f, ", {}", text::as_name(session))?;
        }
        for task in &line.tasks {
            write!(f, ", #{task}")?;
        }
        if line.tree != self.here {
            write!(f, ", in {}", text::as_place(&line.tree))?;
        }
        if let Some(call) = &line.before {
            write!(f, ", before {}", cited(call))?;
        }
        writeln!(f, "\n      {}", line.contents())
    }
}

impl SnapshotLine {
    fn of(site: &WorkSite, snapshot: Snapshot) -> Result<Self> {
        let state = site.snapshots.state_of(&snapshot)?;
        let history = match &state.checkout.revision {
            Some(revision) => site.snapshots.history_of(revision)?.unwrap_or_default(),
            None => Vec::new(),
        };
        Ok(Self {
            before: site.snapshots.after(&snapshot)?.and_then(|next| next.call),
            command: command_to_recover(snapshot.id),
            snapshot: snapshot.id,
            at: snapshot.at,
            session: snapshot.session,
            tasks: snapshot.tasks,
            tree: snapshot.tree,
            files: state.files.into_keys().collect(),
            commits: history.len(),
            left_out: state.left_out,
        })
    }

    /// Its files, or else its commits, and what it lacks.
    pub fn contents(&self) -> String {
        let mut contents = WorkPath::list(&self.files);
        if self.files.is_empty() {
            contents = format!("{} on no other branch", text::count(self.commits, "commit"));
        }
        if !self.left_out.is_empty() {
            contents += &format!("; left out: {}", text::shorten(&LeftOut::list(&self.left_out), 300));
        }
        contents
    }
}

impl fmt::Display for Recoverable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_on {
            writeln!(f, "Snapshots are off. `crumbfs config snapshots on` turns them on.")?;
        } else if self.snapshots.is_empty() && self.lost.is_empty() {
            writeln!(f, "No snapshot has any work. The hooks that `crumbfs setup` installs take them.")?;
        }
        if !self.lost.is_empty() {
            writeln!(f, "Lost, and kept in a snapshot:")?;
        }
        for line in &self.lost {
            self.write_line(f, line)?;
            writeln!(f, "      → {}", line.command)?;
        }
        if !self.handoffs.is_empty() {
            writeln!(f, "Handed off:")?;
        }
        for HandoffLine { task, at, host, command } in &self.handoffs {
            let age = self.now.since(*at).roughly();
            writeln!(f, "  #{task}: {age} ago, by {}\n      → {command}", text::as_name(host))?;
        }
        if self.snapshots.is_empty() {
            return Ok(());
        }
        writeln!(f, "Snapshots, the latest first:")?;
        for line in &self.snapshots {
            self.write_line(f, line)?;
        }
        let more = if self.has_more { " `crumbfs recover -n 100` lists more." } else { "" };
        writeln!(f, "`crumbfs recover --snapshot N [PATH…]` brings one back.{more}")
    }
}
