//! The little that crumbfs needs of git. Its files are read directly, which is far quicker than running it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::model::time::Time;
use crate::model::{Error, Result, text};
use crate::store::Checkout;

#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// This work tree's own git directory.
    pub dir: PathBuf,
    /// The one that all work trees share.
    pub common: PathBuf,
}

fn line_of(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
}

impl Repository {
    /// The work tree whose top is this very directory.
    pub fn at(top: &Path) -> Option<Self> {
        let marker = top.join(".git");
        let dir = match marker.metadata().ok()?.is_dir() {
            true => marker,
            false => top.join(line_of(&marker)?.strip_prefix("gitdir: ")?).canonicalize().ok()?,
        };
        let common = line_of(&dir.join("commondir")).and_then(|common| dir.join(common).canonicalize().ok());
        dir.join("HEAD").exists().then(|| Self {
            top: top.to_owned(),
            common: common.unwrap_or_else(|| dir.clone()),
            dir,
        })
    }

    pub fn checkout(&self) -> Checkout {
        let head = line_of(&self.dir.join("HEAD")).unwrap_or_default();
        let Some(reference) = head.strip_prefix("ref: ") else {
            return Checkout { branch: None, revision: hash(&head) };
        };
        // A repository that keeps its refs in a reftable leaves this in HEAD.
        if reference == "refs/heads/.invalid" {
            let ask = |arguments: &[&str]| {
                run(&self.top, arguments).map(|said| said.trim().to_owned()).filter(|said| !said.is_empty())
            };
            return Checkout {
                branch: ask(&["branch", "--show-current"]),
                revision: ask(&["rev-parse", "-q", "--verify", "HEAD"]),
            };
        }
        let packed = || {
            let all = fs::read_to_string(self.common.join("packed-refs")).ok()?;
            all.lines().find_map(|line| Some(line.strip_suffix(reference)?.strip_suffix(' ')?.to_owned()))
        };
        let revision = line_of(&self.common.join(reference)).or_else(packed).and_then(|line| hash(&line));
        Checkout { branch: Some(reference.trim_start_matches("refs/heads/").to_owned()), revision }
    }

    /// Keeps a path in the work tree out of `git status`, without touching a tracked file.
    pub fn exclude(&self, path: &Path) -> Result<()> {
        let Ok(inside) = path.strip_prefix(&self.top) else { return Ok(()) };
        let escape = |c: char| if r"\*?[ ".contains(c) { format!("\\{c}") } else { c.to_string() };
        let pattern = format!("/{}", inside.to_string_lossy().chars().map(escape).collect::<String>());
        let file = self.common.join("info/exclude");
        let known = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        if text::lines(&known).any(|line| line == pattern) {
            return Ok(());
        }
        let gap = if known.is_empty() || known.ends_with('\n') { "" } else { "\n" };
        fs::create_dir_all(self.common.join("info"))
            .and_then(|()| fs::File::options().append(true).create(true).open(&file))
            .and_then(|mut opened| opened.write_all(format!("{gap}{pattern}\n").as_bytes()))
            .map_err(|error| Error::io(format_args!("write {}", file.display()), &error))
    }
}

fn hash(text: &str) -> Option<String> {
    (text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| text.to_owned())
}

fn run(top: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.quotePath=false", "-c", "color.ui=never", "-C"])
        .arg(top)
        .args(arguments);
    let output = git.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The commits and changed files since a breadcrumb, so that an agent can check what `DONE` claims.
pub fn since(top: &Path, revision: Option<&str>, at: Time) -> Vec<String> {
    const LINES: usize = 10;
    // A revision may have come from another machine, so it is checked before git sees it.
    let revision = revision.and_then(hash);
    let range =
        revision.as_ref().map_or_else(|| format!("--since={at}"), |revision| format!("{revision}..HEAD"));
    let commits = run(top, &["log", "--format=commit %h %s", "-n", "50", &range, "--"]);
    let Some(changed) = run(top, &["status", "--short"]) else { return Vec::new() };
    if let (None, Some(revision)) = (&commits, &revision) {
        return vec![format!("commit {} is not in this repository; fetch it first", &revision[..8])];
    }
    let committed =
        revision.and_then(|revision| run(top, &["diff", "--name-status", &revision, "HEAD", "--"]));
    let mut lines = Vec::new();
    for (label, output) in [("", commits), ("committed: ", committed), ("uncommitted: ", Some(changed))] {
        let all: Vec<&str> = output.iter().flat_map(|output| output.lines()).collect();
        lines.extend(all.iter().take(LINES).map(|line| format!("{label}{}", line.trim().replace('\t', " "))));
        lines.extend((all.len() > LINES).then(|| format!("{label}and more")));
    }
    if lines.is_empty() { vec!["no commit and no changed file".to_owned()] } else { lines }
}
