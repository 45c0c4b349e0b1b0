//! The types that make up the log: the addresses of stored values, the changes made to them, and commits.
//!
//! A [`Commit`] is one transaction, and a [`Change`] is one edit inside it. Messages for users call a
//! `Commit` a "change", because to them a commit is a git commit.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::TaskId;
use crate::model::code::COMMITS;
use crate::model::task::name;
use crate::model::task::record::{self, TaskRecord};
use crate::model::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Task(TaskId),
    Context,
    Memory,
    Config,
}

impl Scope {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "context" => Some(Self::Context),
            "memory" => Some(Self::Memory),
            "config" => Some(Self::Config),
            _ => TaskId::from_canonical(text.strip_prefix("task/")?).map(Self::Task),
        }
    }

    pub fn address(self, name: impl Into<String>) -> Address {
        Address { scope: self, name: name.into() }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Task(id) => write!(f, "task/{id}"),
            Self::Context => f.write_str("context"),
            Self::Memory => f.write_str("memory"),
            Self::Config => f.write_str("config"),
        }
    }
}

/// The address of one stored value, such as the name `notes` in the scope `task/42`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub scope: Scope,
    pub name: String,
}

impl Address {
    /// The task that the value belongs to, either through its scope or because it is one of the task's keys.
    pub fn task(&self) -> Option<TaskId> {
        match self.scope {
            Scope::Task(id) => Some(id),
            Scope::Context => name::split_key(&self.name).map(|(id, _)| id),
            Scope::Memory | Scope::Config => None,
        }
    }
}

pub fn breadcrumb(id: TaskId) -> Address {
    Scope::Context.address(name::task_key(id, name::PROGRESS))
}

/// The address as a user knows it: the path of the value's file.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.scope, name::split_key(&self.name)) {
            (Scope::Task(id), _) if self.name == record::STATE => write!(f, "tasks/{id}/status"),
            (Scope::Task(id), _) if self.name == record::VERIFIED || self.name.starts_with(COMMITS) => {
                write!(f, "tasks/{id}/summary")
            }
            (Scope::Task(id), _) => write!(f, "tasks/{id}/{}", record::file_name_of(&self.name)),
            (Scope::Context, Some((id, key))) if name::shows_in_task(key) => write!(f, "tasks/{id}/{key}"),
            (scope, _) => write!(f, "{scope}/{}", self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    Set(Vec<u8>),
    /// Only what was added.
    Append(Vec<u8>),
    Delete,
    /// A set or an append whose bytes were purged or trimmed. It keeps its place among the value's changes.
    Erased,
}

impl Edit {
    /// `Set` for `Some`, and `Delete` for `None`.
    pub fn to(value: Option<Vec<u8>>) -> Self {
        value.map_or(Self::Delete, Self::Set)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Set(_) => "set",
            Self::Append(_) => "append",
            Self::Delete => "delete",
            Self::Erased => "erased",
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Set(bytes) | Self::Append(bytes) => Some(bytes),
            Self::Delete | Self::Erased => None,
        }
    }

    pub fn from_parts(name: &str, bytes: Option<Vec<u8>>) -> Option<Self> {
        match (name, bytes) {
            ("set", Some(bytes)) => Some(Self::Set(bytes)),
            ("append", Some(bytes)) => Some(Self::Append(bytes)),
            ("delete", None) => Some(Self::Delete),
            ("erased", None) => Some(Self::Erased),
            _ => None,
        }
    }
}

/// The edits that give these stored values of a task what its record has.
pub fn edits_of(record: &TaskRecord, names: impl IntoIterator<Item = String>) -> Vec<(Address, Edit)> {
    let edit =
        |name: String| (Scope::Task(record.id).address(&name), Edit::to(record.get(&name).map(Vec::from)));
    names.into_iter().map(edit).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub address: Address,
    pub edit: Edit,
    /// The latest commits at this address that the writer had seen: one, or several after a merge. These
    /// links make the changes of each value a graph. The graph shows whether a change knowingly replaced
    /// another, or was made without seeing it.
    pub seen: Vec<CommitId>,
}

/// The high half is a logical timestamp, and the low half is random. A new commit gets a later timestamp than
/// every commit that its store has seen. So sorting by id gives the same order on every replica, and a commit
/// always sorts after those that it saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CommitId(u128);

impl CommitId {
    pub fn after(latest: Self, now: Time, random: u64) -> Self {
        let micros = u64::try_from(now.0).unwrap_or(0).saturating_mul(1000);
        let stamp = micros.max(latest.stamp().saturating_add(1));
        Self(u128::from(stamp) << 64 | u128::from(random))
    }

    /// An id that sorts right after this one, and so before any change that is made later.
    pub fn next(self, random: u64) -> Self {
        Self::after(self, Time(0), random)
    }

    /// A number for the version of a file that this commit saved, as used under `.history`. Unlike a [`Seq`],
    /// it is the same in every store. It is higher than any `Seq`, so the two cannot be confused.
    pub fn version_number(self) -> i64 {
        const TWELVE_DIGITS: u64 = 100_000_000_000;
        (TWELVE_DIGITS + self.0 as u64 % (9 * TWELVE_DIGITS)) as i64
    }

    pub fn parse(hex: &str) -> Option<Self> {
        u128::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 32).map(Self)
    }

    /// Whether a store that has seen `latest` could have made this id. A higher id might leave no room for
    /// later ids. The limit rises with `latest`, so the ids that follow an accepted id are accepted too.
    pub fn could_follow(self, latest: Self) -> bool {
        /// Far above any clock's, and low enough to leave room for later ids.
        const HIGHEST_FIRST_STAMP: u64 = 0x7f << 56;
        const MOST_UNSEEN_COMMITS: u64 = 1 << 32;
        self.stamp() <= latest.stamp().max(HIGHEST_FIRST_STAMP).saturating_add(MOST_UNSEEN_COMMITS)
    }

    fn stamp(self) -> u64 {
        (self.0 >> 64) as u64
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<CommitId> for String {
    fn from(id: CommitId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CommitId {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Self::parse(&hex).ok_or("a change's id is 32 hexadecimal digits")
    }
}

/// A commit's sequence number in one store's log.
pub type Seq = i64;
/// An export or a push with a higher number is refused.
pub const SEQ_LIMIT: Seq = 1 << 36;

/// One transaction: when, who and why. Its changes are kept beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub seq: Seq,
    pub id: CommitId,
    /// The store that made it.
    pub origin: String,
    pub at: Time,
    pub actor: String,
    pub host: String,
    pub tree: String,
    pub branch: Option<String>,
    pub revision: Option<String>,
    pub verb: String,
    /// What follows the verb in the log's line.
    pub subject: String,
    pub undoes: Vec<CommitId>,
}

impl Commit {
    /// The origin and the caller of a repair: a commit that any replica makes in the same way after a merge.
    pub const REPAIRER: &str = "crumbfs";

    /// The verb of an import from another tracker.
    pub const IMPORT_VERB: &str = "imported";

    /// The verb with which a hook stores a task's git commits.
    pub const COMMITTED_VERB: &str = "committed";

    pub const UNDO_VERB: &str = "undid";

    pub fn is_repair(&self) -> bool {
        self.origin == Self::REPAIRER
    }
}
