//! Making a [hand-off](super::handoff) of a work tree.

use tempfile::TempDir;

use super::WorkSite;
use super::handoff::{CarriedWords, HandoffLabel};
use super::scan::Scan;
use crate::git;
use crate::model::caller::Checkout;
use crate::model::time::Time;
use crate::model::work::WorkPath;
use crate::model::work::limits::{self, LeftOut, Omission};
use crate::model::{Error, Result};

/// A hand-off that has been made, and not yet pushed.
pub struct Parcel {
    pub commit: String,
    /// The uncommitted files.
    pub files: Vec<WorkPath>,
    pub left_out: Vec<LeftOut>,
}

pub struct Packing<'p> {
    pub host: &'p str,
    pub at: Time,
    /// The remote's last hand-off of the task.
    pub replaces: Option<&'p str>,
    pub continues_it: bool,
    pub words: &'p [CarriedWords],
}

impl Packing<'_> {
    /// It adds objects to git, and changes no ref, index or file.
    pub fn pack(&self, site: &WorkSite) -> Result<Parcel> {
        let top = &site.repository.top;
        let state = Scan::of(site)?.state;
        let mut left_out = state.left_out.clone();
        let filtered = git::filtered(top, site.git, state.files.keys())?;
        let mut changed = Vec::new();
        let mut deleted = Vec::new();
        for (path, version) in &state.files {
            let omission = if state.submodules.iter().any(|submodule| path.is_within(submodule)) {
                Omission::Repository
            } else if version.file.is_none() {
                deleted.push(path.clone());
                continue;
            } else if filtered.contains(path) {
                Omission::Filtered
            } else if version.base.is_none() && limits::is_named_like_secret(path) {
                Omission::NamedLikeSecret
            } else {
                changed.push(path.clone());
                continue;
            };
            left_out.push(LeftOut::new(path, omission));
        }

        let folder = TempDir::new().map_err(|error| Error::io("make a temporary folder", &error))?;
        let index = folder.path().join("index");
        let git = |arguments: &[&str], input: &[u8]| git::run_with_index(top, &index, arguments, input);
        git(&["read-tree", state.checkout.revision.as_deref().unwrap_or("--empty")], &[])?;
        git(&["update-index", "--force-remove", "-z", "--stdin"], &WorkPath::as_input(&deleted))?;
        git(
            &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            &WorkPath::as_input(&changed),
        )?;
        let tree = String::from_utf8_lossy(&git(&["write-tree"], &[])?).trim().to_owned();

        let commit = self.commit(site, &tree, &state.checkout)?;
        let mut files = [changed, deleted].concat();
        files.sort();
        Ok(Parcel { commit, files, left_out })
    }

    fn commit(&self, site: &WorkSite, tree: &str, checkout: &Checkout) -> Result<String> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", tree];
        for parent in checkout.revision.as_deref().into_iter().chain(self.replaces) {
            arguments.extend(["-p", parent]);
        }
        let continues = self.replaces.filter(|_| self.continues_it);
        let mut label = HandoffLabel::new(self.host, site.tree(), checkout.clone(), continues, self.at);
        label.words = self.words.to_vec();
        let commit = git::run(&site.repository.top, &[], &arguments, label.as_message().as_bytes())?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }
}
