//! Reading a repository's commits and files, along with any that git has pruned and crumbfs has kept.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::inspection::{Inspection, Unanswered, in_work_tree, unless_failed};
use super::repository::{Repository, hash};
use crate::model::time::Time;
use crate::model::work::{FileMode, GitFile, WorkPath};
use crate::platform::files::path_from_bytes;

const RAW_DIFF: [&str; 6] = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames"];

/// To `git rev-list`, every ref that keeps a commit for good, with each work tree's `HEAD`.
pub const LASTING_REFS: [&str; 3] = ["--exclude=refs/stash", "--exclude=refs/crumbfs/*", "--all"];

pub struct Objects {
    repository: Repository,
    git: Inspection,
    /// Objects that were lent, and that the repository does not get.
    lent: Option<TempDir>,
}

#[derive(Clone)]
pub struct GitObject {
    /// `commit`, `tree` or `blob`.
    pub kind: String,
    pub bytes: Vec<u8>,
}

impl GitObject {
    /// None, unless it is a commit.
    pub fn parents(&self) -> Vec<String> {
        if self.kind != "commit" {
            return Vec::new();
        }
        let text = String::from_utf8_lossy(&self.bytes);
        let header = text.lines().take_while(|line| !line.is_empty());
        header.filter_map(|line| hash(line.strip_prefix("parent ")?)).collect()
    }
}

pub struct GitCommit {
    pub id: String,
    pub tree: String,
    pub parents: Vec<String>,
    pub at: Time,
    pub subject: String,
}

impl GitCommit {
    /// Its short id and its subject.
    pub fn line(&self) -> String {
        format!("{} {}", self.id.get(..7).unwrap_or_default(), self.subject)
    }
}

/// How a file or a folder differs between two commits.
#[derive(Clone)]
pub struct TreeChange {
    pub path: WorkPath,
    pub before: Option<GitFile>,
    pub after: Option<GitFile>,
}

/// `None` for a submodule, or for no file at all.
pub(super) fn git_file(mode: &str, id: &str) -> Option<GitFile> {
    let mode = FileMode(u32::from_str_radix(mode, 8).ok()?);
    (mode.has_bytes() || mode.is_folder()).then(|| GitFile { mode, id: id.to_owned() })
}

fn lines_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    items.into_iter().flat_map(|item| [item.as_ref().as_bytes(), b"\n"].concat()).collect()
}

impl Objects {
    pub fn of(repository: &Repository, git: Inspection) -> Self {
        Self { repository: repository.clone(), git, lent: None }
    }

    fn command(&self) -> Command {
        let mut git = in_work_tree(&self.repository.top);
        if let Some(lent) = &self.lent {
            git.env("GIT_OBJECT_DIRECTORY", lent.path());
        }
        git
    }

    pub(super) fn ask<A: AsRef<OsStr>>(
        &self,
        arguments: &[A],
        input: Vec<u8>,
    ) -> Result<Vec<u8>, Unanswered> {
        self.git.exchange(self.command().args(arguments), input)
    }

    pub(super) fn ask_text(&self, arguments: &[&str], input: Vec<u8>) -> Result<String, Unanswered> {
        Ok(String::from_utf8_lossy(&self.ask(arguments, input)?).into_owned())
    }

    /// The same repository, for a command whose new objects it must not get.
    pub(super) fn writing_elsewhere(&self) -> Result<Self, Unanswered> {
        let mut objects = Self::of(&self.repository, self.git);
        objects.lend(&[])?;
        Ok(objects)
    }

    /// Makes these objects readable for as long as this value lives. It writes only to a temporary folder.
    pub fn lend(&mut self, objects: &[GitObject]) -> Result<(), Unanswered> {
        let make = || {
            let folder = TempDir::new()?;
            fs::create_dir(folder.path().join("info"))?;
            fs::write(
                folder.path().join("info/alternates"),
                self.repository.common.join("objects").as_os_str().as_encoded_bytes(),
            )?;
            std::io::Result::Ok(folder)
        };
        self.lent = Some(make().map_err(|_| Unanswered::Failed)?);
        self.write(objects)
    }

    /// Adds objects to the repository.
    pub fn write(&self, objects: &[GitObject]) -> Result<(), Unanswered> {
        let folder = TempDir::new().map_err(|_| Unanswered::Failed)?;
        let mut by_kind: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (number, object) in objects.iter().enumerate() {
            let file = folder.path().join(number.to_string());
            fs::write(&file, &object.bytes).map_err(|_| Unanswered::Failed)?;
            by_kind.entry(&object.kind).or_default().push(file.to_string_lossy().into_owned());
        }
        // A commit comes last, so that one which is there is whole.
        for kind in ["blob", "tree", "commit"] {
            if let Some(files) = by_kind.get(kind) {
                self.ask(
                    &["hash-object", "-w", "--no-filters", "--stdin-paths", "-t", kind],
                    lines_of(files),
                )?;
            }
        }
        Ok(())
    }

    /// The size of each of these objects that exists.
    pub fn sizes(&self, ids: &[&str]) -> Result<HashMap<String, u64>, Unanswered> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let listed =
            self.ask_text(&["cat-file", "--batch-check=%(objectname) %(objectsize)"], lines_of(ids))?;
        let parse = |line: &str| {
            let (id, size) = line.split_once(' ')?;
            Some((id.to_owned(), size.parse().ok()?))
        };
        Ok(listed.lines().filter_map(parse).collect())
    }

    pub fn has(&self, id: &str) -> Result<bool, Unanswered> {
        Ok(!self.sizes(&[id])?.is_empty())
    }

    /// Each of these objects that exists and is no larger than `limit`.
    pub fn read(&self, ids: &[&str], limit: u64) -> Result<HashMap<String, GitObject>, Unanswered> {
        let mut sizes = self.sizes(ids)?;
        sizes.retain(|_, size| *size <= limit);
        self.read_sized(sizes)
    }

    /// The same for objects whose [sizes](Self::sizes) are known.
    pub fn read_sized(&self, sizes: HashMap<String, u64>) -> Result<HashMap<String, GitObject>, Unanswered> {
        /// For one run of git.
        const BATCH_BYTES: u64 = 32 << 20;
        let mut objects = HashMap::new();
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        for (id, size) in sizes {
            if batch_bytes + size > BATCH_BYTES {
                self.read_batch(&std::mem::take(&mut batch), &mut objects)?;
                batch_bytes = 0;
            }
            batch.push(id);
            batch_bytes += size;
        }
        self.read_batch(&batch, &mut objects)?;
        Ok(objects)
    }

    fn read_batch(&self, ids: &[String], objects: &mut HashMap<String, GitObject>) -> Result<(), Unanswered> {
        if ids.is_empty() {
            return Ok(());
        }
        let output = self.ask(&["cat-file", "--batch"], lines_of(ids))?;
        let mut rest = output.as_slice();
        for id in ids {
            objects.insert(id.clone(), next_in_batch(&mut rest).ok_or(Unanswered::Failed)?);
        }
        Ok(())
    }

    /// A file as a checkout would write it. Unlike all else here, this runs git's filters.
    pub fn checked_out(&self, path: &WorkPath, file: &GitFile) -> Result<Vec<u8>, Unanswered> {
        if file.mode.is_link() {
            return self.ask(&["cat-file", "blob", &file.id], Vec::new());
        }
        let option = path_from_bytes(&[b"--path=", &path.0[..]].concat());
        self.ask(
            &["cat-file".as_ref(), "--filters".as_ref(), option.as_os_str(), file.id.as_ref()],
            Vec::new(),
        )
    }

    /// At most `limit` commits, each before its parents. `range` is as `git rev-list` takes it.
    pub fn commits(&self, range: &[&str], limit: usize) -> Result<Vec<GitCommit>, Unanswered> {
        self.list_commits(range, Vec::new(), limit)
    }

    /// Those that none of the `known` commits has.
    pub fn unsent(&self, tip: &str, known: &[&str]) -> Result<Vec<GitCommit>, Unanswered> {
        self.list_commits(
            &["--stdin", tip],
            lines_of(known.iter().map(|id| format!("^{id}"))),
            i32::MAX as usize,
        )
    }

    fn list_commits(
        &self,
        range: &[&str],
        input: Vec<u8>,
        limit: usize,
    ) -> Result<Vec<GitCommit>, Unanswered> {
        let limit = format!("--max-count={limit}");
        let usual =
            ["rev-list", "--ignore-missing", "--date-order", "--format=%x00%T%x00%P%x00%ct%x00%s", &limit];
        let listed = self.ask_text(&[&usual, range, &["--"]].concat(), input)?;
        let lines = Vec::from_iter(listed.split_terminator('\n'));
        let parse = |pair: &[&str]| {
            let mut fields = pair[1].splitn(5, '\0').skip(1);
            Some(GitCommit {
                id: hash(pair[0].strip_prefix("commit ")?)?,
                tree: hash(fields.next()?)?,
                parents: fields.next()?.split(' ').filter_map(hash).collect(),
                at: Time(fields.next()?.parse::<i64>().ok()?.saturating_mul(1000)),
                subject: fields.next()?.to_owned(),
            })
        };
        Ok(lines.chunks_exact(2).filter_map(parse).collect())
    }

    /// What each commit changes from its first parent, by the commit's id. That includes its folders.
    pub fn changes_of(&self, commits: &[&GitCommit]) -> Result<HashMap<String, Vec<TreeChange>>, Unanswered> {
        if commits.is_empty() {
            return Ok(HashMap::new());
        }
        let with_parent = |commit: &&GitCommit| match commit.parents.first() {
            Some(parent) => format!("{} {parent}", commit.id),
            None => commit.id.clone(),
        };
        let arguments = [&RAW_DIFF[..], &["-t", "--root", "--stdin"]].concat();
        Ok(parse_diffs(&self.ask(&arguments, lines_of(commits.iter().map(with_parent)))?))
    }

    /// The files that differ. With no `base`, that is every file.
    pub fn diff(&self, base: Option<&str>, commit: &str) -> Result<Vec<TreeChange>, Unanswered> {
        let base = match base {
            Some(base) => base.to_owned(),
            None => self.ask_text(&["hash-object", "-t", "tree", "--stdin"], Vec::new())?.trim().to_owned(),
        };
        let output = self.ask(&[&RAW_DIFF[..], &[&base, commit, "--"]].concat(), Vec::new())?;
        Ok(parse_diffs(&output).into_values().flatten().collect())
    }

    /// The paths that differ, with those of submodules.
    pub fn changed_paths(&self, base: &str, commit: &str) -> Result<BTreeSet<WorkPath>, Unanswered> {
        let names = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
        let listed = self.ask(&[&names[..], &[base, commit, "--"]].concat(), Vec::new())?;
        let paths = listed.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| WorkPath(path.to_vec())).collect())
    }

    /// The new name of each file that has been renamed since `base`.
    pub fn renames(&self, base: &str, commit: &str) -> Result<HashMap<WorkPath, WorkPath>, Unanswered> {
        let arguments = [
            "diff-tree",
            "-r",
            "-z",
            "--find-renames",
            "--diff-filter=R",
            "--name-status",
            base,
            commit,
            "--",
        ];
        let listed = unless_failed(self.ask(&arguments, Vec::new()))?.unwrap_or_default();
        let fields = Vec::from_iter(listed.split(|byte| *byte == 0).map(|field| WorkPath(field.to_vec())));
        Ok(fields.chunks_exact(3).map(|rename| (rename[1].clone(), rename[2].clone())).collect())
    }

    pub fn file_at(&self, commit: &str, path: &WorkPath) -> Result<Option<GitFile>, Unanswered> {
        let path = path_from_bytes(&path.0);
        let words = ["--literal-pathspecs", "ls-tree", commit, "--"].map(OsStr::new);
        let listed = unless_failed(self.ask(&[&words[..], &[path.as_os_str()]].concat(), Vec::new()))?;
        let listed = String::from_utf8_lossy(&listed.unwrap_or_default()).into_owned();
        Ok(match Vec::from_iter(listed.split_whitespace())[..] {
            [mode, "blob", id, ..] => git_file(mode, id),
            _ => None,
        })
    }

    /// Whether no object of this commit, or of those before it, is missing.
    pub fn is_whole(&self, commit: &str) -> Result<bool, Unanswered> {
        let arguments = ["rev-list", "--quiet", "--objects", commit, "--not", "--all", "--"];
        Ok(unless_failed(self.ask(&arguments, Vec::new()))?.is_some())
    }

    /// The latest commit that this one shares with any of the others.
    pub fn merge_base(&self, commit: &str, others: &[&str]) -> Result<Option<String>, Unanswered> {
        if others.is_empty() {
            return Ok(None);
        }
        let answer = unless_failed(self.ask_text(&[&["merge-base", commit], others].concat(), Vec::new()))?;
        Ok(answer.and_then(|line| hash(line.trim())))
    }

    /// The commits that are stashed, the latest first. A stopped rebase or merge keeps its `--autostash` apart.
    pub fn stashes(&self) -> Result<Vec<String>, Unanswered> {
        let linked = fs::read_dir(self.repository.common.join("worktrees")).into_iter().flatten().flatten();
        let mut stashes = Vec::new();
        for folder in linked.map(|entry| entry.path()).chain([self.repository.common.clone()]) {
            for file in ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"] {
                stashes.extend(hash(fs::read_to_string(folder.join(file)).unwrap_or_default().trim()));
            }
        }
        if !self.repository.may_have_stashed_since(Time::EARLIEST) {
            return Ok(stashes);
        }
        let listed = self.ask_text(&["rev-list", "--walk-reflogs", "refs/stash", "--"], Vec::new());
        stashes.extend(unless_failed(listed)?.unwrap_or_default().lines().filter_map(hash));
        Ok(stashes)
    }

    /// The name and the commit of each ref that `git for-each-ref` finds with these arguments.
    pub fn refs(&self, arguments: &[&str]) -> Result<Vec<(String, String)>, Unanswered> {
        let arguments = [&["for-each-ref", "--format=%(refname) %(objectname)"], arguments].concat();
        let listed = self.ask_text(&arguments, Vec::new())?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(name, id)| (name.to_owned(), id.to_owned())).collect())
    }
}

/// Takes one object off the output of `git cat-file --batch`.
pub fn next_in_batch(rest: &mut &[u8]) -> Option<GitObject> {
    let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
    let mut fields = str::from_utf8(header).ok()?.split_whitespace().skip(1);
    let kind = fields.next()?.to_owned();
    let (bytes, after) = after.split_at_checked(fields.next()?.parse().ok()?)?;
    *rest = after.get(1..)?;
    Some(GitObject { kind, bytes: bytes.to_vec() })
}

/// The changes that follow each commit's id.
fn parse_diffs(output: &[u8]) -> HashMap<String, Vec<TreeChange>> {
    let mut diffs: HashMap<String, Vec<TreeChange>> = HashMap::new();
    let mut commit = String::new();
    let mut records = output.split(|byte| *byte == 0);
    while let Some(record) = records.next() {
        let record = String::from_utf8_lossy(record);
        let Some(fields) = record.strip_prefix(':') else {
            commit = record.trim().to_owned();
            continue;
        };
        let path = WorkPath(records.next().unwrap_or_default().to_vec());
        if let [old_mode, new_mode, old_id, new_id, _] = Vec::from_iter(fields.split(' '))[..] {
            let change =
                TreeChange { path, before: git_file(old_mode, old_id), after: git_file(new_mode, new_id) };
            if change.before.is_some() || change.after.is_some() {
                diffs.entry(commit.clone()).or_default().push(change);
            }
        }
    }
    diffs
}
