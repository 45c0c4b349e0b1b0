//! A git remote as a place to keep the log. Each push is one git commit on `refs/crumbfs/log` that holds
//! one file of new records. Only plumbing is used, so no branch, index or work tree is touched.

use std::path::Path;

use crate::git;
use crate::model::{Kind, Result, text};

pub(super) const REF: &str = "refs/crumbfs/log";
const FILE: &str = "records.jsonl";

pub struct Remote<'a> {
    /// Any work tree of the repository.
    pub top: &'a Path,
    /// A remote's name, or a URL.
    pub name: &'a str,
}

impl Remote<'_> {
    /// Identifies the remote in refs and settings. A URL may hold a token, so it is never kept whole.
    pub fn key(&self) -> String {
        text::slug(self.name.rsplit('@').next().unwrap_or_default(), 200)
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        git::run(self.top, arguments, input)
    }

    fn line(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments, input)?).trim().to_owned())
    }

    /// Fetches the remote's log, and returns its tip if it has one.
    pub fn fetch(&self) -> Result<Option<String>> {
        let copy = format!("refs/crumbfs/remotes/{}/log", self.key());
        // A pattern, unlike a name, may match nothing.
        let flags = "fetch --quiet --prune --no-tags --no-prune-tags --no-recurse-submodules \
            --no-write-fetch-head --no-auto-gc --refmap= --";
        let spec = format!("+{REF}*:{copy}*");
        self.git(&flags.split(' ').chain([self.name, &spec]).collect::<Vec<_>>(), &[])?;
        Ok(Some(self.line(&["for-each-ref", "--format=%(objectname)", &copy], &[])?)
            .filter(|tip| !tip.is_empty()))
    }

    pub fn descends(&self, tip: &str, from: &str) -> bool {
        tip == from || self.git(&["merge-base", "--is-ancestor", from, tip], &[]).is_ok()
    }

    /// The files of the pushes after `known`, oldest first, each with its git commit.
    pub fn read(&self, known: Option<&str>, tip: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let range = known.map_or(tip.to_owned(), |known| format!("{known}..{tip}"));
        let pushes = self.line(&["rev-list", "--reverse", "--topo-order", &range, "--"], &[])?;
        let wanted: String = pushes.lines().map(|push| format!("{push}:{FILE}\n")).collect();
        let output = self.git(&["cat-file", "--batch"], wanted.as_bytes())?;
        let mut rest = output.as_slice();
        let next = |push: &str| {
            let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
            let (file, after) = after.split_at_checked(
                str::from_utf8(header).ok()?.trim().split_once(" blob ")?.1.parse().ok()?,
            )?;
            rest = after.get(1..)?;
            Some((push.to_owned(), file.to_vec()))
        };
        pushes.lines().map(next).collect::<Option<_>>().ok_or_else(|| {
            Kind::Invalid.because(
                format!("a git commit on the remote's {REF} has no {FILE}"),
                "point that ref back at its last good git commit",
            )
        })
    }

    /// Pushes a file on top of `parent`, and returns the new tip. It fails if the remote has moved.
    pub fn push(&self, parent: Option<&str>, file: &[u8]) -> Result<String> {
        let blob = self.line(&["hash-object", "-w", "--stdin"], file)?;
        let tree = self.line(&["mktree"], format!("100644 blob {blob}\t{FILE}\n").as_bytes())?;
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", "-m", "crumbfs sync", &tree];
        arguments.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        let tip = self.line(&arguments, &[])?;
        let spec = format!("{tip}:{REF}");
        // A pre-push hook is meant for the project's code, and this push has no code.
        self.git(
            &[
                "push",
                "--quiet",
                "--no-verify",
                "--no-follow-tags",
                "--recurse-submodules=no",
                "--",
                self.name,
                &spec,
            ],
            &[],
        )?;
        Ok(tip)
    }
}
