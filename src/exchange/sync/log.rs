//! A log on a git remote: one ref, on which each git commit holds one file of new records.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::remote::{BRANCHES, REF, Remote};
use crate::exchange::records::{self, LogRecord, Push, RecordPlace};
use crate::git;
use crate::model::history::change::Commit;
use crate::model::{Error, Kind, Result, text};
use crate::store::Reader;

const FILE: &str = "records.jsonl";
pub(super) const SUBJECT: &str = "crumbfs sync";
/// GitHub warns of a file of 50 MB, and refuses one of 100.
const BLOB_BYTES: usize = 40_000_000;
/// git holds ten files in memory as it packs them.
const FILE_BYTES: usize = 4_000_000;
pub(super) const SUGGESTION: &str = "run `crumbfs sync --branch crumbfs-log`";

/// Stands in for a file that one huge change made too large. The file is `part-0`, `part-1` and so on, end to end.
#[derive(Serialize, Deserialize)]
struct InParts {
    /// The format. A reader refuses one that it does not know.
    crumbfs: u32,
    parts: u16,
}

const FORMAT_WITH_PARTS: u32 = 2;

pub(super) struct RemoteLog<'a> {
    remote: &'a Remote<'a>,
    /// The remote's name or its push URL.
    pub address: &'a str,
    pub git_ref: String,
    /// The local ref that keeps its objects.
    pub copy: String,
    pub tip: Option<String>,
    /// Whether the remote has this ref. If not, `tip` may be that of another log, which this one will continue.
    pub exists: bool,
    pub is_hidden: bool,
}

pub(super) struct PreparedPush {
    tip: String,
    /// The store's, and not git's.
    pub commits: usize,
}

#[derive(Default)]
pub(super) struct RemoteContents {
    pub records: Vec<LogRecord>,
    pub reserved: u64,
}

impl<'a> RemoteLog<'a> {
    /// `name` tells it from the remote's other logs.
    pub fn new(remote: &'a Remote, address: &'a str, git_ref: String, name: &str) -> Self {
        let copy = format!("refs/crumbfs/remotes/{}/{name}", remote.key());
        Self { remote, address, git_ref, copy, tip: None, exists: false, is_hidden: false }
    }

    /// Asks the remote where the log is now, and fetches it.
    pub fn refresh(&mut self) -> Result<()> {
        let listed = self.remote.list(self.address, &[&self.git_ref])?.remove(&self.git_ref);
        if listed.is_some() || self.exists || self.git_ref == REF { self.fetch(listed) } else { Ok(()) }
    }

    /// Fetches the log, which the remote has just listed at this git commit or not at all.
    pub fn fetch(&mut self, listed: Option<String>) -> Result<()> {
        let hidden = (listed.is_none() && self.git_ref == REF).then(|| self.hidden_tip()).flatten();
        let source = hidden.clone().unwrap_or_else(|| self.git_ref.clone());
        (self.is_hidden, self.tip) = (hidden.is_some(), listed.or(hidden));
        self.exists = self.tip.is_some();
        let kept = || self.remote.line(&["for-each-ref", "--format=%(objectname)", &self.copy], &[]);
        match &self.tip {
            None => self.remote.git(&["update-ref", "-d", &self.copy], &[]).map(drop),
            Some(tip) if *tip == kept()? => Ok(()),
            Some(_) => {
                // A shallow clone may have only the branch's last git commit, so deepen it. The depth is one below
                // git's maximum, which means `--unshallow` and would fetch every branch's history.
                let is_cut = self.git_ref.starts_with(BRANCHES) && self.remote.is_shallow();
                let options: &[&str] = if is_cut { &["--depth=2147483646"] } else { &[] };
                let fetched =
                    self.remote.fetch(self.address, options, &[&format!("+{source}:{}", self.copy)], &[]);
                fetched.map_err(|error| match self.is_hidden {
                    true => Error {
                        fix: format!("the remote hides {REF}, so {SUGGESTION} where the tasks are"),
                        ..error
                    },
                    false => error,
                })?;
                self.tip = Some(kept()?);
                Ok(())
            }
        }
    }

    /// `uploadpack.hideRefs` hides a ref from fetches. A dry run of a push still says where it is.
    fn hidden_tip(&self) -> Option<String> {
        let unrelated = self.commit(&self.remote.line(&["mktree"], &[]).ok()?, None).ok()?;
        let report = self.remote.push(&["--dry-run", "--porcelain"], &format!("+{unrelated}:{REF}")).ok()?;
        let summary = report.lines().find(|line| line.starts_with(['+', '*']))?.rsplit('\t').next()?;
        Some(summary.split_once("...")?.0.to_owned())
    }

    /// Whether the tip is a push of crumbfs's, and not someone's code.
    pub fn is_ours(&self) -> Result<bool> {
        let subject = |tip: &String| self.remote.line(&["rev-list", "-1", "--format=%s", tip, "--"], &[]);
        Ok(self
            .tip
            .as_ref()
            .map(subject)
            .transpose()?
            .is_none_or(|lines| lines.lines().last() == Some(SUBJECT)))
    }

    /// What was pushed after `known`, oldest first.
    pub fn read(&self, known: Option<&str>) -> Result<RemoteContents> {
        let mut contents = RemoteContents::default();
        let Some(tip) = self.tip.as_deref().filter(|tip| known != Some(tip)) else { return Ok(contents) };
        let range = known.map_or(tip.to_owned(), |known| format!("{known}..{tip}"));
        self.fetch_missing(&range)?;
        let pushes = self.remote.line(&["rev-list", "--reverse", "--topo-order", &range, "--"], &[])?;
        let files = self.files(pushes.lines().map(|push| format!("{push}:{FILE}")))?;
        for (git_commit, mut file) in pushes.lines().zip(files) {
            if let Ok(InParts { crumbfs: FORMAT_WITH_PARTS, parts }) = serde_json::from_slice(&file) {
                file = self.files((0..parts).map(|part| format!("{git_commit}:part-{part}")))?.concat();
            }
            let push =
                Some(Rc::new(Push { git_commit: git_commit.to_owned(), git_ref: self.git_ref.clone() }));
            let not_text = |error: Error| RecordPlace { push: push.clone(), line: 1 }.refuse(error.cause, "");
            let (header, records) = records::read(text::utf8(&file).map_err(not_text)?, push.clone())?;
            contents.reserved = contents.reserved.max(header.reserved.unwrap_or(0));
            contents.records.extend(records);
        }
        Ok(contents)
    }

    /// A partial clone may have the commits without their files, and would fetch those one by one.
    fn fetch_missing(&self, range: &str) -> Result<()> {
        let objects = self.remote.line(&["rev-list", "--objects", "--missing=print", range, "--"], &[])?;
        let missing = text::join(objects.lines().filter_map(|line| line.strip_prefix('?')), "\n");
        if missing.is_empty() {
            Ok(())
        } else {
            self.remote.fetch(self.address, &["--stdin"], &[], missing.as_bytes())
        }
    }

    fn files(&self, names: impl Iterator<Item = String>) -> Result<Vec<Vec<u8>>> {
        let wanted: String = names.map(|name| name + "\n").collect();
        let output = self.remote.git(&["cat-file", "--batch"], wanted.as_bytes())?;
        let mut rest = output.as_slice();
        let next =
            |_| git::next_in_batch(&mut rest).filter(|object| object.kind == "blob").map(|file| file.bytes);
        wanted.lines().map(next).collect::<Option<_>>().ok_or_else(|| {
            Kind::Invalid.because(
                format!("a git commit on the remote's {} has no {FILE}", self.git_ref),
                "point that ref back at its last good git commit",
            )
        })
    }

    /// Makes a git commit for each file of these commits, on this machine only.
    pub fn prepare(
        &self,
        reader: &Reader,
        reserved: u64,
        commits: impl Iterator<Item = Result<Commit>>,
    ) -> Result<PreparedPush> {
        let mut tip = self.tip.clone();
        let commits = records::write_files(reader, reserved, commits, FILE_BYTES, |file| {
            tip = Some(self.commit(&self.tree(file)?, tip.as_deref())?);
            Ok(())
        })?;
        Ok(PreparedPush { tip: tip.unwrap_or_default(), commits })
    }

    /// Returns `false` if another machine pushed first.
    pub fn push(&mut self, prepared: &PreparedPush) -> Result<bool> {
        let before = self.tip.clone();
        let tip = prepared.tip.clone();
        let Err(refusal) = self.remote.push(&["--quiet"], &format!("{tip}:{}", self.git_ref)) else {
            self.remote.git(&["update-ref", &self.copy, &tip], &[])?;
            (self.tip, self.exists) = (Some(tip), true);
            return Ok(true);
        };
        // The rival's push may not have ended yet.
        std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(20..200)));
        self.refresh()?;
        match &self.tip {
            now if *now != before => Ok(false),
            _ if self.git_ref != REF => Err(refusal),
            _ => Err(Error {
                fix: format!(
                    "nothing is lost; if the remote takes only branches, {SUGGESTION}, or else check your rights on it"
                ),
                ..refusal
            }),
        }
    }

    fn tree(&self, file: &[u8]) -> Result<String> {
        let entry = |name: &str, bytes: &[u8]| -> Result<String> {
            Ok(format!(
                "100644 blob {}\t{name}\n",
                self.remote.line(&["hash-object", "-w", "--stdin"], bytes)?
            ))
        };
        let mut entries = String::new();
        if file.len() <= BLOB_BYTES {
            entries = entry(FILE, file)?;
        } else {
            let parts = u16::try_from(file.len().div_ceil(BLOB_BYTES)).unwrap_or(u16::MAX);
            entries += &entry(
                FILE,
                serde_json::json!(InParts { crumbfs: FORMAT_WITH_PARTS, parts }).to_string().as_bytes(),
            )?;
            for (part, bytes) in file.chunks(BLOB_BYTES).enumerate() {
                entries += &entry(&format!("part-{part}"), bytes)?;
            }
        }
        self.remote.line(&["mktree"], entries.as_bytes())
    }

    fn commit(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", "-m", SUBJECT, tree];
        arguments.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        self.remote.line(&arguments, &[])
    }
}
