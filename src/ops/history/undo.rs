//! Reverting commits with a new one.

use std::collections::{BTreeMap, HashSet};

use crate::model::claim::holder;
use crate::model::graph::{TaskSource, loops};
use crate::model::history::change::{Address, Change, Commit, CommitId, Edit, Scope, Seq};
use crate::model::merging::line_merge::{self, Keep};
use crate::model::task::record::{NOTES, UID};
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::{memory, task};
use crate::store::{History, Reader, Tx};

/// The value that each address goes back to.
type Reversal = BTreeMap<Address, Option<Vec<u8>>>;

pub enum Selection {
    Seq(Seq),
    /// The latest commits that changed something and are not undone yet, so that each undo goes one step
    /// further back. In a session or under an agent's name, this and `Since` select only its own commits.
    Last(usize),
    Since(Time),
}

pub struct Reverted {
    /// Newest first.
    pub commits: Vec<Commit>,
    /// Whether any value differs as a result.
    pub has_effect: bool,
}

/// It changes nothing if a later change would be lost.
pub fn undo(tx: &mut Tx, selection: &Selection) -> Result<Reverted> {
    let commits = select(tx, selection)?;
    if commits.is_empty() {
        let whose = if tx.caller.session.is_some() && !matches!(selection, Selection::Seq(_)) {
            " of this session's"
        } else {
            ""
        };
        return Err(Kind::NotFound.because(
            format!("there is nothing{whose} to undo"),
            "see `crumbfs log` for the changes' numbers",
        ));
    }
    let mut plan = Reversal::new();
    let mut touched: BTreeMap<Address, Vec<Seq>> = BTreeMap::new();
    for commit in &commits {
        for change in tx.changes(commit.seq)? {
            touched.entry(change.address).or_default().push(commit.seq);
        }
    }
    if let Some(setting) =
        touched.keys().find(|address| address.scope == Scope::Config && tx.caller.is_by_proxy())
    {
        return Err(Kind::Forbidden.because(
            format!("this would change the setting {}, which cannot be done from a sandbox", setting.name),
            "ask the user to run it, or undo other changes by their numbers in `crumbfs log`",
        ));
    }
    let (index, mut must_update_index) = (memory::index(), false);
    let is_memory = |address: &Address| address.scope == Scope::Memory && *address != index;
    let saved_memory =
        |seq: &Seq| touched.iter().any(|(address, seqs)| is_memory(address) && seqs.contains(seq));
    for (address, seqs) in &touched {
        let mut seqs = seqs.clone();
        seqs.dedup();
        match reverted(tx, address, &seqs) {
            // The index has changed since, or its old version is gone. Its lines can still follow the files.
            Err(error)
                if *address == index && !error.kind.is_system_failure() && seqs.iter().all(saved_memory) =>
            {
                must_update_index = true;
            }
            value => drop(plan.insert(address.clone(), value?)),
        }
    }
    let tasks: HashSet<TaskId> = plan.keys().filter_map(Address::task).collect();
    let had_loop = has_loop(tx, &tasks)?;
    let outstanding = HashSet::<TaskId>::from_iter(tx.outstanding(&Vec::from_iter(tasks.iter().copied()))?);
    let mut has_effect = false;
    for (address, value) in &plan {
        let before = tx.value(address)?;
        if before != *value {
            has_effect = true;
            tx.apply(address, Edit::to(value.clone()))?;
            if must_update_index && is_memory(address) {
                memory::update_index(tx, &address.name, before)?;
            }
        }
    }
    for &id in &tasks {
        check_nothing_orphaned(tx, id, &plan, outstanding.contains(&id))?;
    }
    if !had_loop && has_loop(tx, &tasks)? {
        return Err(
            Kind::Loop.because("this would leave tasks waiting on each other", "undo the later link too")
        );
    }
    commits.iter().try_for_each(|commit| tx.undoes(commit.id))?;
    tx.set_summary(
        Commit::UNDO_VERB,
        text::join(
            commits.iter().map(|commit| format!("{} ({} {})", commit.seq, commit.verb, commit.subject)),
            ", ",
        ),
    );
    Ok(Reverted { commits, has_effect })
}

fn select(reader: &Reader, selection: &Selection) -> Result<Vec<Commit>> {
    let (count, since) = match *selection {
        Selection::Seq(seq) => return Ok(reader.commit(seq)?.into_iter().collect()),
        Selection::Last(count) => (count, Time::EARLIEST),
        Selection::Since(since) => (usize::MAX, since),
    };
    let names = own_names(reader)?;
    let is_own = |commit: &Commit| {
        names.is_empty() || names.iter().any(|name| holder::is_same_name(name, &commit.actor))
    };
    let (mut found, mut undone) = (Vec::new(), HashSet::<CommitId>::new());
    let mut before = Seq::MAX;
    while let Some(commit) = reader.commit_before(before, since)?.filter(|_| found.len() < count) {
        before = commit.seq;
        match undone.contains(&commit.id) {
            true => {}
            false if commit.undoes.is_empty() && is_own(&commit) && can_be_last(reader, &commit)? => {
                found.push(commit)
            }
            false => undone.extend(commit.undoes),
        }
    }
    Ok(found)
}

/// The names that the caller's commits are logged under. If there are none, anyone's commits may be selected.
fn own_names(reader: &Reader) -> Result<Vec<String>> {
    let given = reader.caller.name.as_ref();
    let session =
        reader.caller.session.as_ref().map(|identity| reader.session(&identity.name)).transpose()?;
    let Some(session) = session.flatten() else { return Ok(Vec::from_iter(given.cloned())) };
    // A script may have claimed for the session, under the name in its environment.
    let mut labels = session.labels.clone();
    for task in reader.claimed_tasks()? {
        let tied = reader.claim_row(task.id)?.and_then(|row| row.tied);
        if tied.is_some_and(|tied| tied.session.name == session.name) {
            labels.extend(task.state.holder.map(|holder| holder.name));
        }
    }
    if let Some(other) = given.filter(|name| !labels.iter().any(|label| holder::is_same_name(label, name))) {
        return Ok(vec![other.clone()]);
    }
    let neighbours = reader.live_sessions()?;
    labels.retain(|label| neighbours.iter().all(|other| other.name == session.name || !other.goes_by(label)));
    Ok(labels.into_iter().chain(given.cloned()).chain([session.name]).collect())
}

/// Whether an undo that names no change may pick this commit. It skips purges and erased commits, which
/// cannot be undone, and also what a hook has stored, repairs after a merge, and saves that changed nothing.
fn can_be_last(reader: &Reader, commit: &Commit) -> Result<bool> {
    let is_erased = reader.changes(commit.seq)?.iter().all(|change| change.edit == Edit::Erased);
    let is_users = !["purged", Commit::COMMITTED_VERB].contains(&commit.verb.as_str());
    Ok(is_users && !commit.is_repair() && !is_erased && !is_repeat(reader, commit.seq)?)
}

/// Whether a commit only saved what was there already.
fn is_repeat(reader: &Reader, seq: Seq) -> Result<bool> {
    for Change { address, .. } in &reader.changes(seq)? {
        let history = reader.history(address)?;
        let before = history.value_before(seq)?;
        if before.is_none() || before != history.value_before(seq + 1)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The value as it would be with these commits reverted. `seqs` is newest first.
fn reverted(reader: &Reader, address: &Address, seqs: &[Seq]) -> Result<Option<Vec<u8>>> {
    let history = reader.history(address)?;
    let (edits, mut value) = (&history.edits, reader.value(address)?);
    for &seq in seqs {
        let earlier = edits.iter().filter(|logged| logged.seq < seq).max_by_key(|logged| logged.seq);
        let mut own = edits.iter().filter(|logged| logged.seq == seq);
        let is_trimmed =
            earlier.is_none() && own.clone().next().is_some_and(|logged| !logged.seen.is_empty());
        if is_trimmed
            || earlier.is_some_and(|logged| logged.edit == Edit::Erased)
            || own.any(|logged| logged.edit == Edit::Erased)
        {
            return Err(Kind::NotFound.because(
                format!("the earlier value of {address} was purged or trimmed"),
                "save the value by hand",
            ));
        }
        if value != history.value_before(seq + 1)? {
            if let Some(unmerged) = without_merged_lines(reader, address, &history, seq, value.as_deref())? {
                value = Some(unmerged);
                continue;
            }
            return Err(would_lose(
                address,
                edits
                    .iter()
                    .map(|logged| logged.seq)
                    .filter(|later| *later > seq && !seqs.contains(later))
                    .max(),
            ));
        }
        value = history.value_before(seq)?;
    }
    Ok(value)
}

/// If a sync has just merged commit `seq` with another machine's edit, the text without that commit's lines.
fn without_merged_lines(
    reader: &Reader,
    address: &Address,
    history: &History,
    seq: Seq,
    current: Option<&[u8]>,
) -> Result<Option<Vec<u8>>> {
    let last = history.edits.last().map(|logged| reader.commit_of(logged.seq)).transpose()?;
    if *address == memory::index() || !last.is_some_and(|last| last.is_repair()) {
        return Ok(None);
    }
    let [before, after] = [history.value_before(seq)?, history.value_before(seq + 1)?]
        .map(|bytes| String::from_utf8(bytes?).ok());
    let texts = before.zip(after).zip(current.and_then(|bytes| str::from_utf8(bytes).ok()));
    let merged =
        texts.map(|((before, after), current)| line_merge::merge(&after, &before, current, Keep::Written));
    Ok(merged.filter(|merged| !merged.has_conflict).map(|merged| merged.text.into_bytes()))
}

fn would_lose(address: &Address, later: Option<Seq>) -> Error {
    let by_change = later.map_or(String::new(), |seq| format!(" by change {seq}"));
    Kind::Busy.because(
        format!("{address} was edited later{by_change}, and that would be lost"),
        "undo the later change first",
    )
}

/// If the undo removed or closed a task, it must not leave behind values that were saved in the task later.
fn check_nothing_orphaned(tx: &mut Tx, id: TaskId, plan: &Reversal, was_outstanding: bool) -> Result<()> {
    let mut orphaned: Vec<Address> = Vec::new();
    if plan.get(&Scope::Task(id).address(UID)) == Some(&None) {
        orphaned.extend(tx.record(id)?.values.into_keys().map(|name| Scope::Task(id).address(name)));
        orphaned.extend(tx.stat(&task::notes(id))?.map(|_| Scope::Task(id).address(NOTES)));
    }
    match tx.task(id)? {
        Some(task) if task.state.holder.is_some() => task::restart_lease(tx, id)?,
        // A merge can leave a key in a closed task, so putting one back is no fault.
        Some(task) if !task.is_outstanding() && was_outstanding => {
            let keys = tx.keys_of(id)?.into_iter().map(|key| Scope::Context.address(key));
            orphaned.extend(keys.filter(|key| !plan.contains_key(key)));
        }
        _ => {}
    }
    match orphaned.first() {
        Some(address) => Err(would_lose(address, tx.stat(address)?.map(|stat| stat.seq))),
        None => Ok(()),
    }
}

fn has_loop(reader: &Reader, tasks: &HashSet<TaskId>) -> Result<bool> {
    Ok(!loops::from(reader, tasks.iter().copied())?.is_empty())
}
