//! Giving recovered commits a branch of their own. No branch that exists is moved.

use serde::Serialize;

use crate::git::{self, GitCommit, unless_failed};
use crate::model::{Kind, Result, text};
use crate::work::commits;
use crate::work::difference::WorkDifference;

#[derive(Serialize)]
pub struct RecoveredCommits {
    pub tip: String,
    /// Each as its short id and its subject, the latest first.
    pub commits: Vec<String>,
    pub branch: Option<String>,
    pub is_new_branch: bool,
    /// Why no branch has them.
    pub failure: Option<String>,
}

/// `None` if the work has no commits that are missing here.
pub fn put_on_branch(difference: &WorkDifference, dry_run: bool) -> Result<Option<RecoveredCommits>> {
    let Some(tip) = difference.commits.first().map(|tip| tip.id.clone()) else { return Ok(None) };
    let objects = difference.site.objects();
    let commits = difference.commits.iter().map(GitCommit::line).collect();
    let mut recovered = RecoveredCommits { tip, commits, branch: None, is_new_branch: false, failure: None };
    let having = objects.refs(&["--contains", &recovered.tip, "refs/heads", "refs/remotes"]);
    if let Some((name, _)) = unless_failed(having)?.unwrap_or_default().first() {
        recovered.branch = name.splitn(3, '/').last().map(str::to_owned);
    } else if !difference.objects.is_whole(&recovered.tip)? {
        recovered.failure =
            Some("some of their files were too large to keep, or have been purged".to_owned());
    } else {
        let name = unused_name(difference)?;
        match if dry_run { Ok(()) } else { create(difference, &name, &recovered.tip) } {
            Ok(()) => {
                recovered.branch = Some(name);
                recovered.is_new_branch = true;
            }
            Err(error) => {
                let fix = "for a branch, run this again outside any sandbox";
                recovered.failure = Some(format!("{}; {fix}", text::one_line(&error.cause)));
            }
        }
    }
    Ok(Some(recovered))
}

fn unused_name(difference: &WorkDifference) -> Result<String> {
    let original = text::slug(difference.saved.state().checkout.branch.as_deref().unwrap_or_default(), 60);
    let stem =
        if original.is_empty() { "recovered-work".to_owned() } else { format!("recovered-{original}") };
    let taken = difference.objects.refs(&["refs/heads"])?;
    let mut name = stem.clone();
    for number in 2.. {
        if !taken.iter().any(|(other, _)| other.split('/').nth(2) == Some(&name)) {
            break;
        }
        name = format!("{stem}-{number}");
    }
    Ok(name)
}

fn create(difference: &WorkDifference, name: &str, tip: &str) -> Result<()> {
    let site = difference.site;
    let written = site.objects().write(&commits::pruned_objects(site, tip)?);
    written.map_err(|_| Kind::Unavailable.because("git could not store them", "check its folder"))?;
    // The empty old value means that the branch must not exist.
    git::run(&site.repository.top, &[], &["update-ref", &format!("refs/heads/{name}"), tip, ""], &[])
        .map(drop)
}
