//! The work itself: what a work tree holds besides its commit, and the snapshots that keep it.

pub mod limits;
mod path;
pub mod survival;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::path::WorkPath;
use super::TaskId;
use super::caller::Checkout;
use super::time::{Span, Time};

/// Two agents share a file if both have changed it within this time.
pub const OVERLAPS_WITHIN: Span = Span::minutes(3 * 24 * 60);

pub type SnapshotId = i64;
/// The SHA-256 of a file's bytes.
pub type ContentHash = [u8; 32];

pub fn hash_of(bytes: &[u8]) -> ContentHash {
    Sha256::digest(bytes).into()
}

/// A file's type and permissions, as `stat` and git both give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileMode(pub u32);

impl FileMode {
    pub const LINK: Self = Self(0o120_000);
    pub const PLAIN: Self = Self(0o100_644);
    const TYPE_BITS: u32 = 0o170_000;
    const FILE: u32 = 0o100_000;
    const FOLDER: u32 = 0o040_000;

    pub fn of_file(permissions: u32) -> Self {
        Self(Self::FILE | permissions & 0o777)
    }

    pub fn permissions(self) -> u32 {
        self.0 & 0o777
    }

    pub fn is_link(self) -> bool {
        self.0 & Self::TYPE_BITS == Self::LINK.0
    }

    pub fn is_folder(self) -> bool {
        self.0 & Self::TYPE_BITS == Self::FOLDER
    }

    /// A folder, a submodule and a missing file have none.
    pub fn has_bytes(self) -> bool {
        self.is_link() || self.0 & Self::TYPE_BITS == Self::FILE
    }

    pub fn is_executable(self) -> bool {
        self.0 & 0o100 != 0
    }

    /// Whether git would see no difference.
    pub fn is_like(self, other: Self) -> bool {
        self.is_link() == other.is_link() && self.is_executable() == other.is_executable()
    }
}

/// A file with its bytes. Those of a link are its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WholeFile {
    pub mode: FileMode,
    pub bytes: Vec<u8>,
}

/// A file in a git commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitFile {
    pub mode: FileMode,
    /// The id of its git object.
    pub id: String,
}

/// A file whose bytes are kept under their hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HashedFile {
    pub mode: FileMode,
    pub hash: ContentHash,
    pub size: u64,
}

/// How one file differs from the work tree's commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileVersion {
    /// `None` if it was deleted.
    pub file: Option<HashedFile>,
    /// What the commit has. `None` for a new file.
    pub base: Option<GitFile>,
    /// What `stat` gave. `None` for a deletion.
    pub stamp: Option<Stamp>,
    /// The session whose call wrote it. `None` if it changed between calls.
    pub author: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub stat: String,
    /// A file that had only just changed could change again and keep its `stat`, so it must be read once more.
    pub is_settled: bool,
}

impl FileVersion {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.file == other.file && self.base == other.base
    }
}

/// A work tree at one moment.
#[derive(Clone, Debug, Default)]
pub struct TreeState {
    pub checkout: Checkout,
    pub files: BTreeMap<WorkPath, FileVersion>,
    pub left_out: Vec<limits::LeftOut>,
    /// Those that were checked out. Their files are among the others.
    pub submodules: Vec<WorkPath>,
    /// The files that are as git's index has them. A snapshot does not keep this.
    pub staged: BTreeSet<WorkPath>,
}

impl TreeState {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.checkout == other.checkout
            && self.left_out == other.left_out
            && self.files.len() == other.files.len()
            && self.changed_since(other).is_empty()
    }

    /// Its files that were not so in the other state.
    pub fn changed_since(&self, other: &Self) -> Vec<&WorkPath> {
        let mut changed = Vec::new();
        for (path, version) in &self.files {
            if !other.files.get(path).is_some_and(|there| there.is_same_as(version)) {
                changed.push(path);
            }
        }
        changed
    }
}

/// When a snapshot was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotMoment {
    /// So whatever changed is no known call's doing.
    #[default]
    BetweenCalls,
    AfterCall,
    /// It is empty, and marks the end of its work tree.
    AfterRemoval,
}

/// What is known of a snapshot besides its files.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub tree: String,
    pub at: Time,
    /// When the work tree was last seen as the snapshot before it has it.
    pub since: Time,
    pub moment: SnapshotMoment,
    /// A session's name.
    pub session: Option<String>,
    pub tasks: Vec<TaskId>,
    /// The call that it follows, as the trail words it.
    pub call: Option<String>,
    /// What the session held before or after that call. `tasks` also has those for which the snapshot stands since.
    pub call_tasks: Vec<TaskId>,
}

/// Work that one snapshot has, and that was nowhere to be found at the next.
#[derive(Clone, Debug)]
pub struct Loss {
    pub snapshot: SnapshotId,
    /// The snapshot at which it was noticed.
    pub noticed: SnapshotId,
    pub at: Time,
    /// The call that caused it, if one did.
    pub call: Option<String>,
    pub paths: Vec<WorkPath>,
    /// Unchanged files that the same call deleted. git has them, and they come back with the rest.
    pub deleted_too: Vec<WorkPath>,
    /// While that exists, it has the work, and nothing is lost yet.
    pub shelter: Option<Shelter>,
}

/// Where work went when it left its work tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shelter {
    /// By its commit.
    Stash(String),
    /// It has the snapshot's commits.
    Branch(String),
}
