//! What has happened in git since an agent last recorded something.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::inspection::{Inspection, Unanswered, unless_failed};
use super::movement::Movement;
use super::repository::{Repository, hash};
use super::status::GitStatus;
use crate::model::TaskId;
use crate::model::caller::Checkout;
use crate::model::time::Time;
use crate::platform::files::changed_by;

/// For all the questions of one resume. The start hook has eight seconds.
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Where and when something was recorded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Baseline {
    pub task: Option<TaskId>,
    /// The work tree, unless it is on another machine.
    pub tree: Option<String>,
    pub branch: Option<String>,
    pub revision: Option<String>,
    pub at: Time,
    /// When the work began. Files that were changed earlier are not part of it.
    pub began: Time,
    /// The sessions that did the work.
    pub sessions: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub place: WorkPlace,
    /// Such as `rebase`.
    pub unfinished: Option<&'static str>,
    /// A lock file that a killed git left behind.
    pub stale_lock: Option<PathBuf>,
    /// What is checked out now, if that is another branch.
    pub switched_to: Option<Checkout>,
    /// Whether the recorded branch still exists.
    pub can_switch_back: bool,
    pub has_conflicts: bool,
    pub missing: Option<Missing>,
    /// Each as its short hash and its subject.
    pub commits: Vec<String>,
    pub committed: Vec<String>,
    /// How many more commits came by a pull, or by a merge or a rebase that stands for one.
    pub pulled: usize,
    pub uncommitted: Vec<String>,
    /// Uncommitted files that were changed after the work began, but before the record.
    pub uncommitted_before: Vec<String>,
    /// Each as its name and its subject, the latest first.
    pub stashes: Vec<(String, String)>,
    pub has_too_many_files: bool,
    /// Those of the pulled commits that revert another.
    pub pulled_reverts: Vec<String>,
    /// What a fetch has since brought to the branch's upstream, and the branch has never had.
    pub only_upstream: Vec<String>,
    /// Why the rest is not known.
    pub unanswered: Option<Unanswered>,
}

/// Where the work was done, as seen from the reader's work tree.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum WorkPlace {
    #[default]
    Here,
    Worktree {
        top: PathBuf,
        /// Its branch or commit, if the reader's work tree lacks that.
        to_merge: Option<String>,
        is_dirty: bool,
    },
    Vanished,
    /// On another machine, or in another clone.
    OutOfReach,
}

/// Commits of the work that are not checked out.
#[derive(Clone, Debug)]
pub enum Missing {
    OnBranch {
        branch: String,
        commits: Vec<String>,
    },
    /// A rebase or an amend has replaced the recorded commit.
    Rewritten(String),
    /// jj rewrites commits all the time, and leaves no sign of that in git.
    LeftByJj(String),
    OnNoBranch {
        tip: String,
        commits: Vec<String>,
    },
    NotFetched(String),
}

impl Changes {
    /// Whether anything was made since the record.
    pub fn has_work(&self) -> bool {
        let is_away = matches!(&self.missing, Some(Missing::OnBranch { commits, .. } | Missing::OnNoBranch { commits, .. }) if !commits.is_empty());
        is_away
            || self.unfinished.is_some()
            || self.commits.len() + self.uncommitted.len() + self.stashes.len() > 0
    }
}

/// The changes since each baseline, for a reader in `ours`. `git status` runs once for each work tree.
pub fn changes_since(ours: &Repository, baselines: &[Baseline]) -> Vec<Changes> {
    let (git, mut statuses) = (Inspection::lasting(TIME_LIMIT), HashMap::new());
    let compare = |baseline: &Baseline| {
        let (place, tree) = locate(ours, baseline);
        let mut comparison = Comparison {
            git,
            now: tree.checkout(),
            tree,
            baseline,
            found: Changes { place, ..Changes::default() },
        };
        comparison.found.unanswered = comparison.run(ours, &mut statuses).err();
        comparison.found
    };
    baselines.iter().map(compare).collect()
}

/// Whether a line of [`Changes::commits`] is about this commit.
pub fn is_line_of(line: &str, id: &str) -> bool {
    id.starts_with(line.split(' ').next().unwrap_or(line))
}

/// The files that these lines of [`Changes::commits`] have changed, as [`Changes::committed`] has them.
pub fn files_in(tree: &Repository, git: Inspection, commits: &[String]) -> Result<Vec<String>, Unanswered> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let mut arguments = vec!["log", "--no-walk=unsorted", "-z", "--format=", "--name-status", "--no-renames"];
    arguments.extend(commits.iter().filter_map(|line| line.split(' ').next()));
    arguments.push("--");
    let names = git.ask(&tree.top, &arguments)?;
    let names = Vec::from_iter(names.split('\0').filter(|name| !name.is_empty()));
    // The earliest commit comes last, and says whether a file is new.
    let codes: BTreeMap<&str, &str> = names.chunks_exact(2).map(|pair| (pair[1], pair[0].trim())).collect();
    Ok(codes.iter().map(|(path, code)| format!("{code} {path}")).collect())
}

/// Also gives the work tree to ask: the work's own, or else the reader's.
fn locate(ours: &Repository, baseline: &Baseline) -> (WorkPlace, Repository) {
    let Some(top) = baseline.tree.as_deref().map(Path::new) else {
        return (WorkPlace::OutOfReach, ours.clone());
    };
    let place = match Repository::at(top) {
        Some(there) if there.top == ours.top => WorkPlace::Here,
        Some(there) if there.common == ours.common => {
            return (WorkPlace::Worktree { top: top.to_owned(), to_merge: None, is_dirty: false }, there);
        }
        Some(_) => WorkPlace::OutOfReach,
        // A branch is checked out in one work tree at a time, so this is the same one, moved.
        None if baseline.branch.is_some() && ours.checkout().branch == baseline.branch => WorkPlace::Here,
        None => WorkPlace::Vanished,
    };
    (place, ours.clone())
}

struct Comparison<'a> {
    git: Inspection,
    tree: Repository,
    now: Checkout,
    baseline: &'a Baseline,
    found: Changes,
}

impl Comparison<'_> {
    /// The cheapest questions come first, so that a slow git still leaves their answers.
    fn run(
        &mut self,
        ours: &Repository,
        statuses: &mut HashMap<PathBuf, Result<GitStatus, Unanswered>>,
    ) -> Result<(), Unanswered> {
        let is_own_tree = matches!(self.found.place, WorkPlace::Here | WorkPlace::Worktree { .. });
        if is_own_tree {
            self.found.stale_lock = self.tree.stale_lock();
            self.found.unfinished = self.tree.unfinished_operation(self.git)?;
            let has_switched = self.now.branch != self.baseline.branch && self.baseline.revision.is_some();
            self.found.switched_to =
                (has_switched && self.found.unfinished.is_none()).then(|| self.now.clone());
        }
        if let Some(branch) = self.baseline.branch.as_ref().filter(|_| self.found.switched_to.is_some()) {
            let exists = ["show-ref", "--verify", "--quiet", &format!("refs/heads/{branch}")];
            self.found.can_switch_back =
                !self.tree.is_used_by_jj() && self.git.succeeds(&self.tree.top, &exists)?;
        }
        self.compare_commits(is_own_tree)?;
        if is_own_tree {
            self.compare_upstream()?;
        }
        if self.baseline.tree.is_some() {
            self.find_stashes()?;
        }
        if !is_own_tree {
            return Ok(());
        }
        // A rebase leaves HEAD detached until it is finished.
        let is_rebasing = self.found.unfinished == Some("rebase");
        if is_rebasing && let WorkPlace::Worktree { to_merge, .. } = &mut self.found.place {
            to_merge.clone_from(&self.baseline.branch);
        } else if let WorkPlace::Worktree { to_merge, .. } = &mut self.found.place
            && let Some(revision) = &self.now.revision
            && !self.git.succeeds(&ours.top, &["merge-base", "--is-ancestor", revision, "HEAD"])?
        {
            *to_merge = Some(self.now.branch.as_ref().unwrap_or(revision).clone());
        }
        let status =
            statuses.entry(self.tree.top.clone()).or_insert_with(|| GitStatus::of(&self.tree.top, self.git));
        status.as_ref().map(|status| self.sort_files(status)).map_err(|why| *why)
    }

    fn ask(&self, arguments: &[&str]) -> Result<String, Unanswered> {
        self.git.ask(&self.tree.top, arguments)
    }

    /// `git log`, with one item for each commit.
    fn log(&self, format: &str, arguments: &[&str]) -> Result<Vec<String>, Unanswered> {
        let format = format!("--format={format}");
        let output = self.ask(
            &[&["log", "-z", "-n", "100", "--abbrev=7", "--date=unix", &format], arguments, &["--"]].concat(),
        )?;
        Ok(output.split_terminator('\0').map(str::to_owned).collect())
    }

    /// A reflog's entries since a time, the latest first.
    fn movements(&self, reference: &str, file: &Path, since: Time) -> Result<Vec<Movement>, Unanswered> {
        // A reftable has no such files, and git must be asked.
        let is_unchanged =
            file.metadata().and_then(|file| file.modified()).map_or(!self.tree.has_reftable(), |changed| {
                jiff::Timestamp::try_from(changed)
                    .is_ok_and(|changed| changed.as_second() < since.0 / 1000 - 1)
            });
        let parse = |entry: &String| {
            let mut words = entry.splitn(3, ' ');
            let (commit, name, subject) = (words.next()?.to_owned(), words.next()?, words.next()?.to_owned());
            let seconds: i64 = name.rsplit_once('{')?.1.strip_suffix('}')?.parse().ok()?;
            (seconds >= since.0 / 1000).then_some(Movement { commit, subject })
        };
        match (!is_unchanged).then(|| self.log("%H %gd %gs", &["--walk-reflogs", reference])) {
            None | Some(Err(Unanswered::Failed)) => Ok(Vec::new()),
            Some(entries) => Ok(entries?.iter().map_while(parse).collect()),
        }
    }

    fn compare_commits(&mut self, is_own_tree: bool) -> Result<(), Unanswered> {
        // A revision may have come from another machine, so it is checked before git sees it.
        let Some(recorded) = self.baseline.revision.as_deref().and_then(hash) else {
            if self.now.revision.is_some() {
                self.found.commits =
                    self.log("%h %s", &[&format!("--since={}", self.baseline.at), "HEAD"])?;
            }
            return Ok(());
        };
        let has_moved = self.now.revision.as_ref() != Some(&recorded);
        if has_moved && !self.git.succeeds(&self.tree.top, &["cat-file", "-e", &recorded])? {
            self.found.missing = Some(Missing::NotFetched(recorded));
            return Ok(());
        }
        // In the middle of a rebase, the branch still has the work as it was.
        let branch = self.baseline.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        if let Some(branch) =
            branch.filter(|_| self.found.unfinished == Some("rebase") || self.now.revision.is_none())
        {
            self.found.commits =
                self.log("%h %s", &["--ignore-missing", &format!("^{recorded}"), &branch])?;
            return Ok(());
        }
        let movements = if is_own_tree { self.movements_of_head(&recorded)? } else { Vec::new() };
        let is_recorded_here = self.find_missing(&recorded, &movements, is_own_tree)?;
        if has_moved && (is_recorded_here || matches!(self.found.missing, Some(Missing::Rewritten(_)))) {
            self.found.commits = self.log("%h %s", &[&format!("{recorded}..HEAD")])?;
            let names = self.ask(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-status",
                "--no-renames",
                &recorded,
                "HEAD",
                "--",
            ])?;
            let names: Vec<&str> = names.split_terminator('\0').collect();
            self.found.committed = names.chunks_exact(2).map(|pair| pair.join(" ")).collect();
            self.set_pulled_aside(&recorded, &movements)?;
        } else if has_moved {
            // One of these may be the work, squashed.
            self.found.commits =
                self.log("%h %s", &[&format!("--since={}", self.baseline.at), &format!("{recorded}..HEAD")])?;
        }
        Ok(())
    }

    fn compare_upstream(&mut self) -> Result<(), Unanswered> {
        let fetched = self.tree.dir.join("FETCH_HEAD").metadata();
        if !fetched.is_ok_and(|file| changed_by(&file) >= self.baseline.at) {
            return Ok(());
        }
        let recorded = self.baseline.revision.as_deref().and_then(hash);
        let mut range = vec!["--ignore-missing", "@{upstream}", "--not", "HEAD"];
        range.extend(recorded.as_deref());
        self.found.only_upstream = unless_failed(self.log("%h %s", &range))?.unwrap_or_default();
        Ok(())
    }

    fn movements_of_head(&self, recorded: &str) -> Result<Vec<Movement>, Unanswered> {
        let mut movements = self.movements("HEAD", &self.tree.dir.join("logs/HEAD"), self.baseline.at)?;
        // A reflog counts whole seconds, so it may reach back before the record.
        if let Some(own) = movements.iter().position(|moved| moved.commit == recorded && moved.is_commit()) {
            movements.truncate(own);
        }
        Ok(movements)
    }

    fn set_pulled_aside(&mut self, recorded: &str, movements: &[Movement]) -> Result<(), Unanswered> {
        let not_recorded = format!("^{recorded}");
        let mut range = vec!["rev-list", "--ignore-missing", "--max-count=10000", &not_recorded];
        let tips = movements.iter().filter(|moved| moved.is_pull()).map(|moved| moved.commit.as_str());
        let options = range.len();
        range.extend(tips);
        if range.len() == options {
            return Ok(());
        }
        let arrived = self.ask(&range)?;
        let was_made_here =
            |id: &str| movements.iter().any(|moved| moved.commit == id && moved.makes_commit());
        let pulled = Vec::from_iter(arrived.lines().filter(|id| !was_made_here(id)));
        let listed = self.found.commits.len();
        let is_pulled = |line: &mut String| pulled.iter().any(|id| is_line_of(line, id));
        let set_aside = self.found.commits.extract_if(.., is_pulled);
        self.found.pulled_reverts = set_aside.filter(|line| line.contains(" Revert ")).collect();
        if self.found.commits.len() < listed {
            self.found.pulled = pulled.len();
            self.found.committed = files_in(&self.tree, self.git, &self.found.commits)?;
        }
        Ok(())
    }

    /// Looks for commits of the work that are not checked out. Returns whether the recorded one is.
    fn find_missing(
        &mut self,
        recorded: &str,
        movements: &[Movement],
        is_own_tree: bool,
    ) -> Result<bool, Unanswered> {
        let branches = self.baseline.branch.iter().filter(|_| !is_own_tree);
        let mut tips: Vec<String> = branches
            .flat_map(|name| [format!("refs/heads/{name}"), format!("refs/remotes/origin/{name}")])
            .collect();
        tips.extend(movements.iter().filter(|moved| moved.is_commit()).map(|moved| moved.commit.clone()));
        tips.push(recorded.to_owned());
        if tips.iter().all(|tip| Some(tip) == self.now.revision.as_ref()) {
            return Ok(true);
        }
        let tips = tips.iter().map(String::as_str);
        let absent = self.log(
            "%H",
            &["--ignore-missing", "--topo-order", "^HEAD"].into_iter().chain(tips).collect::<Vec<_>>(),
        )?;
        let is_recorded_here =
            self.git.succeeds(&self.tree.top, &["merge-base", "--is-ancestor", recorded, "HEAD"])?;
        let Some(tip) = absent.first() else { return Ok(is_recorded_here) };
        let was_rewritten = movements.iter().any(Movement::is_rewrite);
        let rewritten = (!is_recorded_here).then(|| Missing::Rewritten(recorded.to_owned()));
        let on_same_branch = self.now.branch == self.baseline.branch;
        self.found.missing = match self.branch_with(&absent, is_own_tree)? {
            Some((branch, name)) if !(was_rewritten && on_same_branch && rewritten.is_some()) => {
                let commits = self.log("%h %s", &[&name, "^HEAD", &format!("^{recorded}")])?;
                Some(Missing::OnBranch { branch, commits })
            }
            _ if was_rewritten => rewritten,
            _ if self.tree.is_used_by_jj() => Some(Missing::LeftByJj(tip.clone())),
            _ => Some(Missing::OnNoBranch { tip: tip.clone(), commits: self.log("%h %s", &[tip, "^HEAD"])? }),
        };
        Ok(is_recorded_here)
    }

    /// The short and full names of a branch that has any of these commits: the recorded branch, if it does.
    fn branch_with(
        &self,
        commits: &[String],
        is_own_tree: bool,
    ) -> Result<Option<(String, String)>, Unanswered> {
        let mut arguments = vec!["for-each-ref", "--sort=-committerdate", "--format=%(refname)"];
        arguments.extend(commits.iter().flat_map(|commit| ["--contains", commit]));
        arguments.extend(["refs/heads"].into_iter().chain((!is_own_tree).then_some("refs/remotes")));
        let names = self.ask(&arguments)?;
        let short = |name: &str| name.splitn(3, '/').last().unwrap_or_default().to_owned();
        let is_recorded =
            |name: &&str| self.baseline.branch.as_deref() == Some(short(name).trim_start_matches("origin/"));
        Ok(names
            .lines()
            .find(is_recorded)
            .or(names.lines().next())
            .map(|name| (short(name), name.to_owned())))
    }

    /// All work trees share the stashes, so with several only those of the work's branches count.
    fn find_stashes(&mut self) -> Result<(), Unanswered> {
        let stashes =
            self.movements("refs/stash", &self.tree.common.join("logs/refs/stash"), self.baseline.began)?;
        let is_of_work = |subject: &str| {
            let own = self
                .now
                .branch
                .as_deref()
                .or(Some("(no branch)"))
                .filter(|_| self.found.place != WorkPlace::Vanished);
            let mut branches = self.baseline.branch.as_deref().into_iter().chain(own);
            branches.any(|branch| subject.contains(&format!("n {branch}: ")))
                || self.tree.work_trees().len() <= 1
        };
        let named = stashes
            .into_iter()
            .enumerate()
            .map(|(index, stash)| (format!("stash@{{{index}}}"), stash.subject));
        self.found.stashes = named.filter(|(_, subject)| is_of_work(subject)).collect();
        Ok(())
    }

    fn sort_files(&mut self, status: &GitStatus) {
        self.found.has_too_many_files = !status.is_whole;
        if let WorkPlace::Worktree { is_dirty, .. } = &mut self.found.place {
            *is_dirty = !status.files.is_empty();
        }
        for file in &status.files {
            if file.has_conflict {
                self.found.has_conflicts = true;
                self.found.uncommitted.insert(0, file.line.clone());
            } else if file.changed > self.baseline.at {
                self.found.uncommitted.push(file.line.clone());
            } else if file.changed > self.baseline.began {
                self.found.uncommitted_before.push(file.line.clone());
            }
        }
    }
}
