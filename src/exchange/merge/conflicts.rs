//! Naming what a merge leaves for a person to decide. Every machine uses the same words.

use std::collections::{BTreeSet, HashMap};

use super::notice::{Notice, author};
use super::trimmed;
use crate::model::code::COMMITS;
use crate::model::graph::loops;
use crate::model::history::change::{Address, Commit, CommitId, Edit, Scope, Seq};
use crate::model::history::fork::{self, Fork, LostSave};
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::task::id;
use crate::model::task::record::{ALIAS, IMPORTED, ORIGINAL_TEXT, STATE, UID, VERIFIED};
use crate::model::{Kind, Result, text};
use crate::ops::memory;
use crate::store::Reader;

/// The saves that lost to a concurrent one, now that the commits after `head` are here.
pub fn lost_saves(reader: &Reader, address: &Address, head: Seq) -> Result<Vec<Notice>> {
    let is_internal = matches!(address.scope, Scope::Task(_))
        && ([ORIGINAL_TEXT, COMMITS].iter().any(|start| address.name.starts_with(start))
            || [UID, IMPORTED, VERIFIED].contains(&address.name.as_str()));
    if is_internal || *address == memory::index() {
        return Ok(Vec::new());
    }
    let edits = reader.logged_edits(address)?;
    let is_new: HashMap<CommitId, bool> = edits.iter().map(|logged| (logged.id, logged.seq > head)).collect();
    let has = |heads: &[CommitId], new: bool| heads.iter().any(|id| is_new.get(id) == Some(&new));
    let mut forks = vec![Vec::from_iter(replay::replay(address, &edits).heads)];
    // The other machine may have met the conflict first, and saved over it. A repair gives its own notice.
    for join in edits.iter().filter(|logged| has(&logged.seen, true) && has(&logged.seen, false)) {
        if !reader.commit_of(join.seq)?.is_repair() {
            forks.push(join.seen.clone());
        }
    }
    let mut notices = Vec::new();
    for heads in forks.into_iter().filter(|heads| heads.len() > 1) {
        let heads = trimmed::concurrent(reader, &edits, heads)?;
        for lost in Fork::new(address, &edits, &heads).lost_saves() {
            if lost.loser.seq.max(lost.winner.seq) > head {
                notices.extend(describe(reader, address, &edits, &lost)?);
            }
        }
    }
    Ok(notices)
}

/// Whose work a save is. For a repair, that is the last change in it which `rival` had not seen, if there is one.
pub fn work_in(
    reader: &Reader,
    edits: &[LoggedEdit],
    save: &LoggedEdit,
    rival: &LoggedEdit,
) -> Result<Option<Commit>> {
    let own = reader.commit_of(save.seq)?;
    if !own.is_repair() {
        return Ok(Some(own));
    }
    let unseen = &fork::past(edits, [save.id]) - &fork::past(edits, [rival.id]);
    for logged in
        edits.iter().rev().filter(|logged| unseen.contains(&logged.id) && logged.edit != Edit::Delete)
    {
        let commit = reader.commit_of(logged.seq)?;
        if !commit.is_repair() {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// `None` if nobody's work was lost.
pub fn describe(
    reader: &Reader,
    address: &Address,
    edits: &[LoggedEdit],
    lost: &LostSave,
) -> Result<Option<Notice>> {
    let Some(loser) = work_in(reader, edits, lost.loser, lost.winner)? else { return Ok(None) };
    let winner = work_in(reader, edits, lost.winner, lost.loser)?
        .map_or_else(|| reader.commit_of(lost.winner.seq), Ok)?;
    let hosts = [&winner, &loser].map(|commit| text::shorten(&commit.host, 128)).join(" and ");
    let cause = format!("{}'s edit replaced {}'s (made on {hosts})", author(&winner), author(&loser));
    let fix = match (address.scope, &lost.loser.edit) {
        (Scope::Config, _) => "see `crumbfs config`, and set it again if you prefer the other".to_owned(),
        (_, Edit::Delete) => "the other edit deleted it; delete it again if you prefer that".to_owned(),
        _ => format!(
            "the other version is .history/{address}/{}; save it again if you prefer it",
            lost.loser.id.version_number()
        ),
    };
    Ok(Some(Notice { path: address.to_string(), error: Kind::Exists.because(cause, fix) }))
}

/// Loops, and aliases that several tasks have. To choose would send some agent to the wrong task.
pub fn of_links_and_aliases(reader: &Reader, changed: &[Address]) -> Result<Vec<Notice>> {
    let of_tasks = || changed.iter().filter(|address| matches!(address.scope, Scope::Task(_)));
    let links = of_tasks().filter(|address| address.name.starts_with("needs/") || address.name == "parent");
    let mut notices = Vec::new();
    for members in loops::from(reader, links.filter_map(Address::task))? {
        let cause = format!("tasks now wait on each other: {}", loops::describe(&members));
        let path = format!("tasks/{}/needs", members[0]);
        notices.push(Notice { path, error: Kind::Loop.because(cause, "drop one of these links") });
    }
    let mut aliases = BTreeSet::new();
    for id in BTreeSet::from_iter(
        of_tasks()
            .filter(|address| [ALIAS, STATE].contains(&address.name.as_str()))
            .filter_map(Address::task),
    ) {
        aliases.extend(reader.task(id)?.and_then(|task| Some(task.alias?.to_lowercase())));
    }
    for alias in aliases {
        let live = Vec::from_iter(
            reader.aliased(&alias)?.iter().filter(|task| !task.state.archived).map(|task| task.id),
        );
        if let [first, _, ..] = live[..] {
            let cause = format!("{} all have the alias {alias}, which is now ambiguous", id::numbers(&live));
            let error = Kind::Exists
                .because(cause, "use their numbers; the alias works again when only one is not archived");
            notices.push(Notice { path: format!("tasks/{first}"), error });
        }
    }
    Ok(notices)
}
