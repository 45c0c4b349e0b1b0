//! A git remote, and running git against it. Only plumbing is used, so no local branch, index or work tree is touched.

use std::collections::BTreeMap;
use std::path::Path;

use crate::git;
use crate::model::proof::verify;
use crate::model::{Result, text};

pub(super) const REF: &str = "refs/crumbfs/log";
pub(super) const BRANCHES: &str = "refs/heads/";

/// What each ref points to.
pub(super) type Refs = BTreeMap<String, String>;

pub struct Remote<'a> {
    /// Any work tree of the repository.
    pub top: &'a Path,
    /// A remote's name, or a URL.
    pub name: &'a str,
    /// Whether it is a name.
    is_configured: bool,
    /// Where pushes go, if that is not where fetches come from.
    pub(super) push_url: Option<String>,
    /// A digest of all its URLs. A new token in one of them does not change it.
    pub(super) address: String,
}

/// Identifies a remote in refs and settings. A URL may hold a token, so it is never kept whole.
pub(super) fn key(name: &str) -> String {
    text::slug(name.rsplit('@').next().unwrap_or_default(), 200)
}

fn without_login(url: &str) -> &str {
    let Some((_, rest)) = url.split_once("://") else { return url };
    let host_and_login = rest.split('/').next().unwrap_or_default();
    host_and_login.rfind('@').map_or(rest, |at| &rest[at + 1..])
}

pub(super) fn parse_refs(listing: &str) -> Refs {
    let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
    pairs.map(|(tip, name)| (name.to_owned(), tip.to_owned())).collect()
}

impl<'a> Remote<'a> {
    pub fn new(top: &'a Path, name: &'a str) -> Self {
        let unknown = Self { top, name, is_configured: false, push_url: None, address: String::new() };
        let urls = |which: &str| {
            unknown.line(&["remote", "get-url", "--all", which, "--", name], &[]).unwrap_or_default()
        };
        let (push, fetch) = (urls("--push"), urls("--no-push"));
        let push_url = push.lines().next().filter(|url| Some(*url) != fetch.lines().next());
        Self {
            is_configured: !fetch.is_empty(),
            push_url: push_url.map(str::to_owned),
            address: verify::digest(&text::join(fetch.lines().chain(push.lines()).map(without_login), "\n")),
            ..unknown
        }
    }

    pub fn key(&self) -> String {
        key(self.name)
    }

    /// A mirror clone would push every ref, and refuses to push only one.
    fn settings(&self) -> Vec<String> {
        Vec::from_iter(self.is_configured.then(|| format!("remote.{}.mirror=false", self.name)))
    }

    pub(super) fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut settings = self.settings();
        // To ask for objects by id, git must not tell the remote that it has the commits above them.
        settings.extend(
            arguments
                .starts_with(&["fetch", "--no-tags", "--stdin"])
                .then(|| "fetch.negotiationAlgorithm=noop".to_owned()),
        );
        git::run(self.top, &settings, arguments, input)
    }

    pub(super) fn line(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments, input)?).trim().to_owned())
    }

    /// `address` is the remote's name, or its push URL.
    pub(super) fn list(&self, address: &str, patterns: &[&str]) -> Result<Refs> {
        self.line(&[&["ls-remote", "--", address], patterns].concat(), &[])
            .map(|listing| parse_refs(&listing))
    }

    /// Fetches whole objects, also into a partial clone.
    pub(super) fn fetch(
        &self,
        address: &str,
        options: &[&str],
        refspecs: &[&str],
        input: &[u8],
    ) -> Result<()> {
        let flags = "--quiet --no-filter --no-prune --no-prune-tags --no-recurse-submodules --no-write-fetch-head \
            --no-auto-gc --refmap= --";
        let flags = flags.split(' ').filter(|flag| *flag != "--refmap=" || !refspecs.is_empty());
        let arguments =
            [&["fetch", "--no-tags"], options, &Vec::from_iter(flags), &[address], refspecs].concat();
        self.git(&arguments, input).map(drop)
    }

    /// Returns git's report.
    pub(super) fn push(&self, options: &[&str], refspec: &str) -> Result<String> {
        let flags = ["--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", "--"];
        self.line(&[&["push"], options, &flags, &[self.name, refspec]].concat(), &[])
    }

    /// For code, which the project's own `pre-push` hook must see.
    pub(super) fn push_code(&self, top: &Path, refspec: &str) -> Result<()> {
        let flags = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--"];
        git::run_as_user(top, &self.settings(), &[&flags[..], &[self.name, refspec]].concat()).map(drop)
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"], &[]).is_ok_and(|answer| answer == "true")
    }

    pub(super) fn descends(&self, tip: &str, from: &str) -> bool {
        tip == from || self.git(&["merge-base", "--is-ancestor", from, tip], &[]).is_ok()
    }
}
