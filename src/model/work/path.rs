//! A file's path from the top of a work tree.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::model::task::name::MOUNT_POINT;
use crate::model::text;

const MAX_NAMED: usize = 10;

/// As git writes it: any bytes, with `/` between the names. The top itself is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkPath(pub Vec<u8>);

impl WorkPath {
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|byte| *byte == b'/').filter(|name| !name.is_empty())
    }

    pub fn join(&self, inner: &[u8]) -> Self {
        if self.0.is_empty() { Self(inner.to_vec()) } else { Self([&self.0, &b"/"[..], inner].concat()) }
    }

    /// The folders that it is in, the outermost first and without the top.
    pub fn folders(&self) -> Vec<Self> {
        let slashes = self.0.iter().enumerate().filter(|(_, byte)| **byte == b'/');
        slashes.map(|(at, _)| Self(self.0[..at].to_vec())).collect()
    }

    /// Whether it is this folder or file, or is inside it.
    pub fn is_within(&self, other: &Self) -> bool {
        match self.0.strip_prefix(other.0.as_slice()) {
            Some(rest) => other.0.is_empty() || rest.is_empty() || rest.starts_with(b"/"),
            None => false,
        }
    }

    /// Whether it stays inside the work tree, and out of git's and crumbfs's own folders, on any system. A path may
    /// have come from another machine.
    pub fn is_safe(&self) -> bool {
        let is_plain_name = |name: &[u8]| {
            let name = String::from_utf8_lossy(name).to_lowercase();
            // Windows drops dots and spaces at the end of a name, and macOS ignores these invisible characters.
            let name = name.replace(|c| matches!(c, '\u{200c}'..='\u{206f}' | text::BOM), "");
            let is_special = ["", ".", ".."].contains(&name.as_str());
            !is_special && ![".git", "git~1"].contains(&name.trim_end_matches(['.', ' ']))
        };
        let is_in_mount = self.names().next() == Some(MOUNT_POINT.as_bytes());
        !is_in_mount && self.0.split(|byte| *byte == b'/').all(is_plain_name)
    }

    /// For a git command that has the options `-z` and `--stdin`.
    pub fn as_input<'p>(paths: impl IntoIterator<Item = &'p Self>) -> Vec<u8> {
        paths.into_iter().flat_map(|path| [&path.0[..], b"\0"].concat()).collect()
    }

    /// The first few of these paths, for a sentence. No name can pass for part of that sentence.
    pub fn list<'p>(paths: impl IntoIterator<Item = &'p Self>) -> String {
        let paths = Vec::from_iter(paths);
        let named = paths.iter().take(MAX_NAMED).map(|path| text::as_place(&path.to_string()));
        let named = text::join(named, ", ");
        match paths.len().saturating_sub(MAX_NAMED) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }
}

impl From<&str> for WorkPath {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl fmt::Display for WorkPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

impl Serialize for WorkPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_leaves_the_work_tree_or_enters_git_is_not_safe() {
        for path in
            ["", "/a", "a/", "a//b", "../a", "a/../b", ".git/config", "a/.GIT/x", ".git./x", ".crumbs/next"]
        {
            assert!(!WorkPath::from(path).is_safe(), "{path}");
        }
        for path in ["a", "a b/-c", ".gitignore", "a/.github/x", "...", "a\nb"] {
            assert!(WorkPath::from(path).is_safe(), "{path}");
        }
    }

    #[test]
    fn a_name_that_only_begins_alike_is_not_within() {
        let within = |path: &str, other: &str| WorkPath::from(path).is_within(&other.into());
        assert!(within("src/a", "src") && within("src", "src") && within("src", ""));
        assert!(!within("src2/a", "src"));
    }
}
