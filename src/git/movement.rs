//! What an entry of a reflog says of how a reference moved.

pub struct Movement {
    pub commit: String,
    /// Such as `commit (amend): Sign` or `pull --rebase (pick): Sign`.
    pub subject: String,
}

impl Movement {
    fn command(&self) -> &str {
        self.subject.split(": ").next().unwrap_or_default()
    }

    pub fn is_commit(&self) -> bool {
        self.command().starts_with("commit")
    }

    pub fn is_rewrite(&self) -> bool {
        self.is_amend() || self.command().ends_with("(finish)")
    }

    pub fn is_amend(&self) -> bool {
        self.command() == "commit (amend)"
    }

    /// Whether its commit is new work. A merge is not.
    pub fn is_own_work(&self) -> bool {
        let command = self.command();
        self.is_commit() && command != "commit (merge)" || ["am", "cherry-pick", "revert"].contains(&command)
    }

    pub fn is_rewording(&self) -> bool {
        self.command().ends_with("(reword)") || self.command().ends_with("(squash)")
    }

    /// Whether a rebase has made its commit from another.
    pub fn is_replay(&self) -> bool {
        const REPLAYS: [&str; 6] = ["(continue)", "(edit)", "(fixup)", "(pick)", "(reword)", "(squash)"];
        REPLAYS.iter().any(|step| self.command().ends_with(step))
    }

    /// Whether its commit was made in this work tree, from scratch or from another.
    pub fn makes_commit(&self) -> bool {
        self.is_commit() || self.is_own_work() || self.is_replay()
    }

    /// Whether it has brought in what others have done. A merge of any other branch may be the work itself.
    pub fn is_pull(&self) -> bool {
        let command = self.command();
        let source = command.strip_prefix("merge ").or(self.subject.strip_prefix("reset: moving to "));
        let is_upstream = |name: &str| {
            ["main", "master", "FETCH_HEAD", "@{u}"].contains(&name)
                || name.ends_with("/main")
                || name.ends_with("/master")
        };
        let is_plain_pull = command.starts_with("pull") && !command.ends_with(')');
        is_plain_pull || command == "land" || command.ends_with("(start)") || source.is_some_and(is_upstream)
    }
}
