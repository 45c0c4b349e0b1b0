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

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Unmounted(Vec<Problem>);

impl Unmounted {
    /// Leaves out the drafts of closed tasks, and a breadcrumb that has been saved again.
    pub fn load(reader: &Reader) -> Result<Self> {
        let mut drafts = Vec::new();
        for draft in reader.unmounted_drafts(reader.now.minus(SHOWN_FOR))? {
            if let Some(id) = draft.task {
                let is_replaced = draft.path.rsplit('/').next() == Some(name::PROGRESS)
                    && reader.stat(&context::breadcrumb(id))?.is_some_and(|saved| saved.at > draft.at);
                if is_replaced || !reader.task(id)?.is_some_and(|task| task.is_outstanding()) {
                    continue;
                }
            }
            drafts.push(draft);
        }
        Ok(Self(drafts))
    }

    pub fn text(&self, access: Reach) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        let source = |draft: &Problem| {
            access.source(&text::shorten(&draft.draft_path().unwrap_or_else(|| draft.path.clone()), 400))
        };
        let more = self.0.len().saturating_sub(MAX_SHOWN);
        let rest = (more > 0).then(|| format!("{more} more, in {}", access.source("errors")));
        let lines = self.0.iter().take(MAX_SHOWN).map(source).chain(rest).map(|line| format!("- {line}\n"));
        format!(
            "\n## Written while nothing was mounted\n\
             These were not saved. Read each, and save again what still matters.\n{}",
            lines.collect::<String>()
        )
    }
}
