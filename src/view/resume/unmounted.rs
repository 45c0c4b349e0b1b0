//! The part of `resume` that names files which were written while nothing was mounted.

use serde::Serialize;

use crate::model::problem::Problem;
use crate::model::task::name;
use crate::model::time::Span;
use crate::model::{Result, text};
use crate::ops::task::context;
use crate::store::Reader;
use crate::view::reach::Reach;

/// After this long, only `errors` and `.history` have them.
const SHOWN_FOR: Span = Span::minutes(3 * 24 * 60);
const MAX_SHOWN: usize = 5;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Unmounted(Vec<Problem>);

impl Unmounted {
    pub fn load(reader: &Reader) -> Result<Self> {
        let mut drafts = Vec::new();
        for draft in reader.unmounted_drafts(reader.now.minus(SHOWN_FOR))? {
            if still_matters(reader, &draft)? {
                drafts.push(draft);
            }
        }
        Ok(Self(drafts))
    }

    pub fn text(&self, reach: Reach) -> String {
        let Self(drafts) = self;
        if drafts.is_empty() {
            return String::new();
        }
        let mut page = String::from("\n## Written while nothing was mounted\n");
        page += "These were not saved. Read each, and save again what still matters.\n";
        for draft in drafts.iter().take(MAX_SHOWN) {
            let path = draft.draft_path().unwrap_or_else(|| draft.path.clone());
            page += &format!("- {}\n", reach.source(&text::shorten(&path, 400)));
        }
        if drafts.len() > MAX_SHOWN {
            page += &format!("- {} more, in {}\n", drafts.len() - MAX_SHOWN, reach.source("errors"));
        }
        page
    }
}

/// A draft of a closed task does not, nor a breadcrumb that has been saved again.
fn still_matters(reader: &Reader, draft: &Problem) -> Result<bool> {
    let Some(id) = draft.task else { return Ok(true) };
    let is_breadcrumb = draft.path.rsplit('/').next() == Some(name::PROGRESS);
    if is_breadcrumb
        && let Some(saved) = reader.stat(&context::breadcrumb(id))?
        && saved.at > draft.at
    {
        return Ok(false);
    }
    Ok(reader.task(id)?.is_some_and(|task| task.is_outstanding()))
}
