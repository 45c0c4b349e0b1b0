//! What a file's name means: one of a task's own files, a context key, or an editor's scratch file.

use super::field::Field;
use super::record::{NOTES, TaskFile};
use crate::model::{Kind, Result, TaskId, limits, text};

/// Where the tree is mounted, in the top of a project.
pub const MOUNT_POINT: &str = ".crumbs";
/// An unlisted file at the top of the tree.
pub const FORMAT_FILE: &str = ".format";
/// An unlisted file at the top of the tree, through which a sandboxed CLI has the mount run a command.
pub const COMMAND_FILE: &str = ".command";
/// Unlisted, so that nothing which walks the tree finds an old version of a file.
pub const HISTORY: &str = ".history";
pub const SNAPSHOTS: &str = ".snapshots";
/// The mount point has files of these names, with [`IGNORE_ALL`] in them.
pub const GIT_IGNORE: &str = ".gitignore";
pub const NPM_IGNORE: &str = ".npmignore";
pub const IGNORE_ALL: &str = "# This folder belongs to crumbfs.\n*\n";
pub const PROGRESS: &str = "progress";

/// A file in a task's directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TaskEntry {
    File(TaskFile),
    Notes,
    Summary,
    Number,
    /// The context key `task_#N_NAME`.
    Key(String),
}

impl TaskEntry {
    /// A name that nearly matches one of the task's own files, such as `notes.md`, is refused. Otherwise it
    /// would silently become a key.
    pub fn parse(name: &str) -> Result<Self> {
        if let Some(own) = Self::own(name) {
            return Ok(own);
        }
        match intended(name) {
            Some(right) if right != name => Err(Kind::Invalid.because(
                format!("{} would become a context key, not the task's {right}", text::quote(name)),
                format!("name the file {right}"),
            )),
            _ => Ok(Self::Key(name.to_owned())),
        }
    }

    fn own(name: &str) -> Option<Self> {
        match name {
            NOTES => Some(Self::Notes),
            "summary" => Some(Self::Summary),
            "id" => Some(Self::Number),
            _ => TaskFile::all().find(|task_file| task_file.name() == name).map(Self::File),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::File(task_file) => task_file.name(),
            Self::Notes => NOTES,
            Self::Summary => "summary",
            Self::Number => "id",
            Self::Key(name) => name,
        }
    }
}

/// The task's own file that this name was probably meant to be, if any.
fn intended(name: &str) -> Option<&'static str> {
    let lower = name.to_lowercase();
    let stem = [".md", ".txt", ".markdown"].iter().find_map(|end| lower.strip_suffix(end)).unwrap_or(&lower);
    Some(match text::normalize(stem).as_str() {
        "task" | "taskmd" => TaskFile::Definition.name(),
        "status" => TaskFile::Status.name(),
        "owner" | "assignee" => TaskFile::Owner.name(),
        "verify" => TaskFile::Verify.name(),
        "notes" | "note" => NOTES,
        "progress" | "breadcrumb" => PROGRESS,
        other => Field::from_key(other)?.name(),
    })
}

/// The task's own file whose name is one slip of the keyboard from this key's.
pub fn mistyped(key: &str) -> Option<&'static str> {
    let mut own = TaskFile::all().map(TaskFile::name).chain([NOTES, PROGRESS]);
    // Too many short words are one letter apart.
    own.find(|own| own.len() > 4 && own.len().abs_diff(key.len()) <= 1 && strsim::osa_distance(own, key) == 1)
}

pub fn key_prefix(id: TaskId) -> String {
    format!("task_#{id}_")
}

pub fn task_key(id: TaskId, name: &str) -> String {
    format!("task_#{id}_{name}")
}

/// The task that a key belongs to, and the rest of its name.
pub fn split_key(key: &str) -> Option<(TaskId, &str)> {
    let (digits, name) = key.strip_prefix("task_#")?.split_once('_')?;
    Some((TaskId::from_canonical(digits)?, name))
}

/// Whether `task_#N_NAME` also shows as `NAME` in its task's directory.
pub fn shows_in_task(name: &str) -> bool {
    limits::check_name(name).is_ok()
        && !is_scratch(name)
        && matches!(TaskEntry::parse(name), Ok(TaskEntry::Key(_)))
}

/// How to name a key beside its task's files: `progress`, or `context/task_#42_due` where the name is taken.
pub fn key_in_task(id: TaskId, name: &str) -> String {
    if shows_in_task(name) { name.to_owned() } else { format!("context/{}", task_key(id, name)) }
}

/// Checks that a key or a memory can be saved under this name and found again. A scratch file's name fails.
pub fn check_permanent(name: &str) -> Result<()> {
    limits::check_name(name)?;
    if is_scratch(name) {
        return Err(Kind::Invalid.because(
            format!("{} is the name of an editor's scratch file", text::quote(name)),
            "use another name",
        ));
    }
    Ok(())
}

/// Names that only editors and tools give, to their temporary, swap, lock and backup files.
pub fn is_scratch(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["~", ".tmp", ".crswap", ".kate-swp", "___jb_tmp___", "___jb_old___"];
    const STARTS: [&str; 3] = [".#", ".goutputstream-", ".~"];
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_swap =
        stem.starts_with('.') && (extension.len() == 3 && extension.starts_with("sw") || extension == "swpx");
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || STARTS.iter().any(|start| name.starts_with(start))
        || name.split(".tmp.").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        || name.len() > 2 && name.starts_with('#') && name.ends_with('#')
        || is_swap
        || is_finder_file(name)
}

/// Where macOS keeps a folder's layout, or a file's extended attributes.
pub fn is_finder_file(name: &str) -> bool {
    name.starts_with(".DS_Store") || name.starts_with("._")
}

/// Whether a tool writes a file of this name only to rename it at once. Swap files and backups do not count,
/// because they must survive a crash.
pub fn is_temporary(name: &str) -> bool {
    let is_made_up = |rest: &str| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_hexdigit() || c == '.')
    };
    let is_numbered = name.rsplit_once(".tmp.").is_some_and(|(_, rest)| is_made_up(rest));
    let has_mark =
        name.ends_with(".tmp") || name.ends_with("___jb_tmp___") || name.starts_with(".goutputstream-");
    is_numbered || has_mark
}

/// Names that a tool moves a file to when it is about to create that file again.
pub fn is_backup(name: &str) -> bool {
    is_scratch(name) || [".bak", ".bck", ".orig"].iter().any(|ending| name.ends_with(ending))
}

/// Names that a tool may have made up, or a person may have chosen: `sedAb12Cd` looks just like `sedentary`.
pub fn is_ambiguous(name: &str) -> bool {
    let is_random = |tail: &str, length: usize| {
        tail.len() == length && tail.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    // sed, perl, Python's `tempfile` and `mktemp`.
    let is_generated = [("sed", 6), ("XX", 6), ("tmp", 8), ("tmp.", 10)]
        .iter()
        .any(|(start, length)| name.strip_prefix(start).is_some_and(|tail| is_random(tail, *length)));
    let is_patch = extension.strip_prefix(['o', 'r']).is_some_and(|tail| is_random(tail, 6));
    let is_rsync = stem.starts_with('.') && is_random(extension, 6);
    // vim probes a directory with 4913, then with every 123rd number after it.
    let is_probe = name.parse::<u32>().is_ok_and(|n| (4913..6000).contains(&n) && (n - 4913) % 123 == 0);
    let says_so = name.starts_with(".tmp") || name.contains(".tmp.") || ["temp", "rej"].contains(&extension);
    // A store may hold a scratch file under any such name, and it has to become a key.
    let is_like_swap = stem.starts_with('.') && extension.starts_with("sw");
    !is_scratch(name)
        && (is_generated || is_patch || is_rsync || is_probe || says_so || is_like_swap || is_backup(name))
}

pub fn may_be_scratch(name: &str) -> bool {
    is_scratch(name) || is_ambiguous(name)
}
