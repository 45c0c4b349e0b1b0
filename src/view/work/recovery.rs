//! What `recover` did, as text.

use std::fmt;

use crate::model::text;
use crate::model::work::WorkPath;
use crate::model::work::limits::LeftOut;
use crate::work::recovering::{
    RecoveredCommits, RecoveredFile, RecoveryOutcome, RecoveryReport, RecoverySource,
};

const MAX_COMMITS: usize = 10;

impl fmt::Display for RecoveryReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sources = text::join(&self.sources, " and ");
        if self.files.is_empty() {
            writeln!(f, "This work tree already has the files of {sources}.")?;
        } else {
            writeln!(f, "From {sources}:")?;
        }
        for file in &self.files {
            writeln!(f, "  {file}")?;
        }
        for commits in &self.commits {
            write!(f, "{commits}")?;
        }
        for set_aside in &self.set_aside {
            writeln!(f, "{}", super::of_set_aside(set_aside))?;
        }
        if self.lacks_commits {
            writeln!(f, "git no longer has its commits, and they were too large to keep.")?;
        }
        if !self.left_out.is_empty() {
            writeln!(f, "It never had {}.", LeftOut::list(&self.left_out))?;
        }
        let is_not_exact = |file: &RecoveredFile| {
            matches!(
                file.outcome,
                RecoveryOutcome::Conflict | RecoveryOutcome::CarriedOn | RecoveryOutcome::NotDeleted
            )
        };
        if self.files.iter().any(is_not_exact) {
            writeln!(f, "For a file exactly as it was, run this again with --overwrite and its path.")?;
        }
        if self.dry_run {
            return writeln!(f, "That was a dry run. Nothing was changed.");
        }
        match self.before.filter(|_| self.has_changed_files()) {
            Some(before) => writeln!(f, "Snapshot {before} has this work tree as it was."),
            None => Ok(()),
        }
    }
}

impl RecoveryReport {
    fn has_changed_files(&self) -> bool {
        use RecoveryOutcome::{Conflict, Deleted, Merged, Restored};
        self.files.iter().any(|file| matches!(file.outcome, Restored | Deleted | Merged | Conflict))
    }
}

impl fmt::Display for RecoverySource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Snapshot { snapshot, tree, .. } => {
                write!(f, "snapshot {snapshot} of {}", text::as_place(tree))
            }
            Self::Worktree { tree } => write!(f, "{}", text::as_place(tree)),
            Self::Handoff { host, .. } => write!(f, "the hand-off by {}", text::as_name(host)),
        }
    }
}

impl fmt::Display for RecoveredFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut other_name = WorkPath::list(&self.written_to);
        if self.written_to.is_some() && self.outcome != RecoveryOutcome::Beside {
            other_name = format!(" (now {other_name})");
        }
        let (verb, remark) = match self.outcome {
            RecoveryOutcome::Restored => ("restored", ""),
            RecoveryOutcome::Deleted => ("deleted", ""),
            RecoveryOutcome::Merged => ("merged", ""),
            RecoveryOutcome::Conflict => ("conflict", ": both versions are in it, between markers"),
            RecoveryOutcome::Beside => ("beside", ": it could not be merged, and is now "),
            RecoveryOutcome::CarriedOn => ("left", ": it has been edited here since"),
            RecoveryOutcome::NotDeleted => ("left", ": that work deleted it, but it has been changed here"),
            RecoveryOutcome::NotKept => ("MISSING", ": neither git nor the snapshot can give its bytes"),
            RecoveryOutcome::NoSubmodule => {
                ("MISSING", ": run `git submodule update --init --recursive`, and this again")
            }
            RecoveryOutcome::Unsafe => ("MISSING", ": no file may be written at such a path"),
        };
        write!(f, "{verb:<9} {}{remark}{other_name}", WorkPath::list([&self.path]))
    }
}

impl fmt::Display for RecoveredCommits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = text::count(self.commits.len(), "commit");
        write!(f, "That includes the changes of {count}, left uncommitted. ")?;
        match (&self.branch, &self.failure) {
            (Some(branch), _) if self.is_new_branch => writeln!(f, "A new branch, {branch}, gets:")?,
            (Some(branch), _) => writeln!(f, "The branch {} has:", text::as_place(branch))?,
            (None, why) => {
                writeln!(f, "No branch has these, because {}:", why.as_deref().unwrap_or_default())?
            }
        }
        for line in self.commits.iter().take(MAX_COMMITS) {
            writeln!(f, "  {}", text::one_line(&text::shorten(line, 120)))?;
        }
        if self.commits.len() > MAX_COMMITS {
            writeln!(f, "  and {} more", self.commits.len() - MAX_COMMITS)?;
        }
        Ok(())
    }
}
