//! A *repair* is an ordinary commit that mends what a merge has broken. So the replay of a log never changes.
//!
//! All of it follows from the log, its id too. So two replicas that make the same repair make one commit. The id
//! sorts right after the changes that it has seen, so whatever anyone saves later wins against it.

use super::notice::Notice;
use crate::model::history::change::{Address, Change, Commit, CommitId, Edit, Seq};
use crate::model::history::replay;
use crate::model::time::Time;
use crate::model::{Kind, Result, text};
use crate::store::{Reader, Tx};

/// Its subject holds its [`Notice`]s, so that each replica gives the same ones.
const WITH_NOTICE: &str = "repaired";
const SILENT: &str = "merged";
const BETWEEN_NOTICES: &str = " || ";
const BEFORE_CAUSE: &str = " :: ";
const BEFORE_FIX: &str = "; fix: ";

pub struct Repair {
    pub id: CommitId,
    at: Time,
    changes: Vec<Change>,
}

impl Repair {
    pub fn new(reader: &Reader, edits: impl IntoIterator<Item = (Address, Edit)>) -> Result<Self> {
        let (mut changes, mut latest, mut at, mut content) =
            (Vec::new(), CommitId::default(), Time(0), Vec::new());
        for (address, edit) in edits {
            let logged = reader.logged_edits(&address)?;
            let seen = Vec::from_iter(replay::replay(&address, &logged).heads);
            if let Some(last) = logged.last() {
                (latest, at) = (latest.max(last.id), at.max(last.at));
            }
            let heading =
                format!("{} {} {} {}\n", address.scope, address.name, edit.name(), text::join(&seen, " "));
            content.extend(
                text::fingerprint(heading.bytes().chain(edit.bytes().unwrap_or_default().iter().copied()))
                    .to_be_bytes(),
            );
            changes.push(Change { address, edit, seen });
        }
        Ok(Self { id: latest.next(text::fingerprint(content)), at, changes })
    }

    /// For a repair that loses nothing, and would surprise nobody.
    pub fn save_silently(self, tx: &mut Tx, path: String) -> Result<()> {
        self.save_as(tx, SILENT, path)
    }

    pub fn save(self, tx: &mut Tx, notices: &[Notice]) -> Result<()> {
        let line = |Notice { path, error }: &Notice| {
            format!("{path}{BEFORE_CAUSE}{}{BEFORE_FIX}{}", error.cause, error.fix)
        };
        self.save_as(tx, WITH_NOTICE, text::join(notices.iter().map(line), BETWEEN_NOTICES))
    }

    fn save_as(self, tx: &mut Tx, verb: &str, subject: String) -> Result<()> {
        let commit = Commit {
            seq: 0,
            id: self.id,
            origin: Commit::REPAIRER.to_owned(),
            at: self.at,
            actor: Commit::REPAIRER.to_owned(),
            host: String::new(),
            tree: String::new(),
            branch: None,
            revision: None,
            verb: verb.to_owned(),
            subject: text::one_line(&subject).into_owned(),
            undoes: Vec::new(),
        };
        let head = tx.head()?;
        if tx.seq_of(commit.id)?.is_none() {
            tx.adopt(&commit, &self.changes, false)?;
        }
        tx.replay_after(head)
    }
}

/// What the repairs after commit `seq` have to say, wherever they were made.
pub fn notices(reader: &Reader, seq: Seq) -> Result<Vec<Notice>> {
    let notice = |line: &str| {
        let (path, rest) = line.split_once(BEFORE_CAUSE)?;
        let (cause, fix) = rest.rsplit_once(BEFORE_FIX)?;
        Some(Notice { path: path.to_owned(), error: Kind::Exists.because(cause, fix) })
    };
    let mut notices = Vec::new();
    for commit in reader.commits_in(seq + 1, Seq::MAX) {
        let commit = commit?;
        if commit.is_repair() && commit.verb == WITH_NOTICE {
            notices.extend(text::shorten(&commit.subject, 10_000).split(BETWEEN_NOTICES).filter_map(notice));
        }
    }
    Ok(notices)
}
