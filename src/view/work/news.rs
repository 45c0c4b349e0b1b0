//! What a hook tells a session of its snapshots.

use super::{cited, command_to_recover};
use crate::model::work::limits::LeftOut;
use crate::model::work::{Loss, WorkPath};
use crate::model::{Error, text};
use crate::work::NoticedLoss;

/// It is a fact and not advice, since the loss may have been meant.
pub fn of_loss(
    NoticedLoss { loss, tree, .. }: &NoticedLoss,
    readers_tree: Option<&str>,
    cause: &str,
) -> String {
    let place = if readers_tree == Some(tree) { "this work tree".to_owned() } else { text::as_place(tree) };
    format!(
        "crumbfs: {cause}, work that was in {place} is not there, nor in a commit or a stash: {}. \
         If that was not meant, `{}` brings it back.\n",
        WorkPath::list(&loss.paths),
        command_to_recover(loss.snapshot)
    )
}

/// The start of [`of_loss`], for a session whose work someone else has undone.
pub fn by_another(session: Option<&str>, call: Option<&str>) -> String {
    match (session, call) {
        (Some(session), Some(call)) => format!("after {} ran {}", text::as_name(session), cited(call)),
        _ => BETWEEN_CALLS.to_owned(),
    }
}

pub const AFTER_THIS_CALL: &str = "after that call";
pub const BETWEEN_CALLS: &str = "since an earlier call";

pub fn of_left_out(left_out: &[LeftOut]) -> String {
    if left_out.is_empty() {
        return String::new();
    }
    let list = LeftOut::list(left_out);
    format!(
        "crumbfs: snapshots leave out {}, so `crumbfs recover` cannot bring that back.\n",
        text::shorten(&list, 600)
    )
}

pub fn of_failure(error: &Error) -> String {
    format!(
        "crumbfs: a snapshot failed, because {}. While that lasts, work that is destroyed cannot be recovered, so \
         commit often. Fix: {}. You will not be told again.\n",
        text::one_line(&error.cause),
        text::one_line(&error.fix)
    )
}

/// For work of which a snapshot that has now been erased had the last copy.
pub fn of_erased(losses: &[Loss]) -> String {
    let mut paths = Vec::from_iter(losses.iter().flat_map(|loss| &loss.paths));
    paths.sort();
    paths.dedup();
    format!("the last copy of lost work in {}", WorkPath::list(paths))
}
