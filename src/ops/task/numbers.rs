//! Handing out task numbers. A store that syncs uses only the blocks of numbers that are reserved for it on
//! the remote.

use std::ops::Range;

use crate::model::{Kind, Result, TaskId};
use crate::store::{Reader, Tx};

const BLOCKS: &str = "blocks";

/// `None` for a store that has never synced, and may use any number.
pub fn blocks(reader: &Reader) -> Result<Option<Vec<Range<u64>>>> {
    Ok(reader.meta(BLOCKS)?.map(|json| serde_json::from_str(&json).unwrap_or_default()))
}

pub fn add_block(tx: &mut Tx, block: Option<Range<u64>>) -> Result<()> {
    let mut all = blocks(tx)?.unwrap_or_default();
    all.extend(block);
    set_blocks(tx, &all)
}

pub fn set_blocks(tx: &mut Tx, blocks: &[Range<u64>]) -> Result<()> {
    tx.set_meta(BLOCKS, &serde_json::to_string(blocks).unwrap_or_default())
}

/// Call it on a backup. The original store goes on using the lower numbers, so the backup keeps only the
/// upper half of those that are left.
pub fn keep_upper_half(tx: &mut Tx) -> Result<()> {
    let Some(all) = blocks(tx)? else { return Ok(()) };
    let (mut to_skip, mut kept) = (spare(tx)? / 2, Vec::new());
    for block in &all {
        let rest = rest_of(tx, block)?;
        let skipped = to_skip.min(rest.end.saturating_sub(rest.start));
        to_skip -= skipped;
        // The used part of the block is kept too, so that the store's existing tasks still lie in its blocks.
        kept.extend([block.start..rest.start, rest.start + skipped..rest.end]);
    }
    kept.retain(|block| !block.is_empty());
    set_blocks(tx, &kept)
}

/// The numbers of a block above the highest that was taken from it.
fn rest_of(reader: &Reader, block: &Range<u64>) -> Result<Range<u64>> {
    Ok(reader.highest_taken(block)?.map_or(block.start, |id| id.get() + 1)..block.end)
}

/// How many reserved numbers are left.
pub fn spare(reader: &Reader) -> Result<u64> {
    let rests = blocks(reader)?.unwrap_or_default().into_iter().map(|block| rest_of(reader, &block));
    rests.map(|rest| rest.map(|rest| rest.end.saturating_sub(rest.start))).sum()
}

pub fn next(reader: &Reader) -> Result<TaskId> {
    let usable = blocks(reader)?.unwrap_or_else(|| Vec::from([Range { start: 1, end: TaskId::LIMIT }]));
    for block in &usable {
        if let Some(id) = rest_of(reader, block)?.find_map(TaskId::new) {
            return Ok(id);
        }
    }
    // Someone took the top number by hand; fall back on the gaps below it.
    for id in usable.into_iter().flatten().filter_map(TaskId::new) {
        if !reader.is_taken(id)? {
            return Ok(id);
        }
    }
    Err(Kind::Forbidden
        .because("this machine has no reserved task numbers left", "run `crumbfs sync` to reserve more"))
}

pub fn check_free(reader: &Reader, id: TaskId) -> Result<TaskId> {
    const FIX: &str =
        "make the task with `crumbfs add`, or under a name such as tasks/my-task, and it gets a free number";
    if reader.is_taken(id)? {
        return Err(
            Kind::Exists.because(format!("the number {id} is taken, and a number is never used again"), FIX)
        );
    }
    if blocks(reader)?.is_some_and(|blocks| !blocks.iter().any(|block| block.contains(&id.get()))) {
        let cause = format!("{id} is not reserved for this machine, so another may be using it");
        return Err(Kind::Forbidden.because(cause, FIX));
    }
    Ok(id)
}
