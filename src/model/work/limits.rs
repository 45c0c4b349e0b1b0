//! What is too much for a snapshot. It is decided from names and sizes, before any file is read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::WorkPath;
use crate::model::text;
use crate::model::time::Span;

pub const FILE_BYTES: u64 = 5_000_000;
pub const NEW_FILES: usize = 2000;
pub const SNAPSHOT_BYTES: u64 = 100_000_000;
pub const ALL_BYTES: u64 = 500_000_000;
/// Past this, only small files are kept.
pub const CROWDED_BYTES: u64 = 470_000_000;
pub const LIFETIME: Span = Span::minutes(14 * 24 * 60);
/// Any further ones are only counted.
const MAX_NAMED: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub why: Omission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    TooLarge,
    TooManyFiles,
    NoRoom,
    Unreadable,
    /// Its commit has it, but it was taken out of the index.
    Ignored,
    Repository,
    /// These two only keep a file out of a hand-off.
    Filtered,
    NamedLikeSecret,
}

impl LeftOut {
    pub fn new(path: &WorkPath, why: Omission) -> Self {
        Self { path: path.to_string(), why }
    }

    pub fn list(all: &[Self]) -> String {
        let named = text::join(all.iter().take(MAX_NAMED), ", ");
        match all.len().saturating_sub(MAX_NAMED) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let why = match self.why {
            Omission::TooLarge => "over 5 MB",
            Omission::TooManyFiles => "too many new files",
            Omission::NoRoom => "there is no room for it",
            Omission::Unreadable => "it cannot be read",
            Omission::Ignored => "git now ignores it",
            Omission::Repository => "another repository",
            Omission::Filtered => "git filters it",
            Omission::NamedLikeSecret => "new, and named like a secret",
        };
        write!(f, "{} ({why})", text::as_place(&self.path))
    }
}

/// The folders to leave out, so that no more than [`NEW_FILES`] of these remain. Those with the most go first. Of a
/// folder that has most of its files in one subfolder, only that goes, so `app/node_modules` does not take `app/src`.
pub fn crowded_folders(new_files: Vec<&WorkPath>) -> Vec<WorkPath> {
    let (mut loose, mut in_folders): (Vec<_>, Vec<_>) =
        new_files.into_iter().partition(|path| path.names().count() == 1);
    // No folder can stand for the files at the top, so those that are too many are named one by one.
    let mut crowded = Vec::from_iter(loose.drain(loose.len().min(NEW_FILES)..).cloned());
    let room = NEW_FILES - loose.len();
    // Each round takes more than half of each folder that it chooses, so there are few.
    while in_folders.len() > room {
        let chosen = fullest_folders(&in_folders, in_folders.len() - room);
        in_folders.retain(|path| !path.folders().iter().any(|folder| chosen.contains(folder)));
        crowded.extend(chosen);
    }
    crowded
}

/// As few as have `excess` files between them.
fn fullest_folders(files: &[&WorkPath], mut excess: usize) -> BTreeSet<WorkPath> {
    let mut counts: BTreeMap<WorkPath, usize> = BTreeMap::new();
    for folder in files.iter().flat_map(|path| path.folders()) {
        *counts.entry(folder).or_default() += 1;
    }
    let mut outermost = Vec::from_iter(counts.iter().filter(|(folder, _)| folder.names().count() == 1));
    outermost.sort_by_key(|(_, count)| Reverse(**count));
    let mut chosen = BTreeSet::new();
    for (folder, count) in outermost {
        chosen.insert(narrowed(folder, *count, &counts).clone());
        // What is left of this folder is weighed again in the next round.
        excess = excess.saturating_sub(*count);
        if excess == 0 {
            break;
        }
    }
    chosen
}

/// The innermost folder that has more than half of this one's files.
fn narrowed<'c>(folder: &'c WorkPath, count: usize, counts: &'c BTreeMap<WorkPath, usize>) -> &'c WorkPath {
    let inner = counts.range(folder.join(b"")..).take_while(|(other, _)| other.is_within(folder));
    inner.filter(|(_, its_count)| **its_count * 2 > count).last().map_or(folder, |(inner, _)| inner)
}

/// The files to leave out for their size: any that is too large, and then the largest until the rest fit.
pub fn oversized(mut sizes: Vec<(&WorkPath, u64)>) -> Vec<(WorkPath, Omission)> {
    sizes.sort_by_key(|(_, size)| *size);
    let mut total = 0;
    let mut omitted = Vec::new();
    for (path, size) in sizes {
        total += size.min(FILE_BYTES);
        if size > FILE_BYTES {
            omitted.push((path.clone(), Omission::TooLarge));
        } else if total > SNAPSHOT_BYTES {
            omitted.push((path.clone(), Omission::NoRoom));
        }
    }
    omitted
}

/// Whether files of this name usually hold a credential.
pub fn is_named_like_secret(path: &WorkPath) -> bool {
    const NAMES: [&str; 14] = [
        ".env",
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pgpass",
        ".pypirc",
        ".git-credentials",
        ".dev.vars",
        "credentials",
        "credentials.json",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        "id_rsa",
    ];
    const ENDINGS: [&str; 9] =
        [".env", ".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".tfstate", ".tfvars"];
    const SECRETS: [&str; 5] = ["secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", ".secrets"];
    const EXAMPLES: [&str; 4] = [".dist", ".example", ".sample", ".template"];
    let name = String::from_utf8_lossy(path.names().last().unwrap_or_default()).to_lowercase();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_variant = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
    let is_known = NAMES.contains(&name.as_str()) || SECRETS.contains(&name.as_str());
    (is_known || is_variant || ends_with_any(&ENDINGS)) && !ends_with_any(&EXAMPLES)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crowded(groups: &[(&str, usize)]) -> Vec<String> {
        let in_group = |(prefix, count): &(&str, usize)| {
            Vec::from_iter((0..*count).map(|number| WorkPath(format!("{prefix}{number}").into_bytes())))
        };
        let paths = Vec::from_iter(groups.iter().flat_map(in_group));
        crowded_folders(paths.iter().collect()).iter().map(WorkPath::to_string).collect()
    }

    #[test]
    fn the_folders_with_the_most_new_files_are_left_out() {
        assert!(crowded(&[("a/", 1000), ("b/", 1000)]).is_empty());
        assert_eq!(crowded(&[("a/", 1500), ("b/", 1000), ("", 3)]), ["a"]);
        assert_eq!(crowded(&[("a/", 2500), ("b/", 2100), ("c/", 5)]), ["a", "b"]);
        let packages =
            [("app/node_modules/a/", 900), ("app/node_modules/b/", 900), ("app/node_modules/c/", 900)];
        assert_eq!(crowded(&[&packages[..], &[("app/src/", 20)]].concat()), ["app/node_modules"]);
        let runs = Vec::from_iter((0..20_000).map(|run| WorkPath(format!("run{run}/out/x").into_bytes())));
        assert_eq!(crowded_folders(runs.iter().collect()).len(), 18_000);
        assert_eq!(crowded(&[("", 2002)]), ["2000", "2001"]);
    }

    #[test]
    fn the_largest_files_give_way() {
        let paths = Vec::from_iter((0..23).map(|number| WorkPath(format!("{number}").into_bytes())));
        let mut sizes = Vec::from_iter(paths.iter().map(|path| (path, FILE_BYTES)));
        sizes[0].1 = FILE_BYTES + 1;
        sizes[22].1 = 1;
        let omitted = oversized(sizes);
        let expected = [("20", Omission::NoRoom), ("21", Omission::NoRoom), ("0", Omission::TooLarge)];
        assert_eq!(omitted, expected.map(|(path, why)| (WorkPath::from(path), why)));
    }

    #[test]
    fn an_example_is_no_secret() {
        for name in [".env", "api/.env.local", "prod.env", ".ENV", "tls/server.pem", "id_rsa"] {
            assert!(is_named_like_secret(&name.into()), "{name}");
        }
        for name in [".env.example", "env.py", "id_rsa.pub", "src/credentials.rs", "monkey"] {
            assert!(!is_named_like_secret(&name.into()), "{name}");
        }
    }
}
