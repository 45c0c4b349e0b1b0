//! Choosing the one piece of work that the reader should carry on with, and finding the trails of each.

use super::crash::{Beside, Crash};
use super::task::ActiveTask;
use super::task::stored::StoredTask;
use super::under_way::Nearness;
use crate::model::Result;
use crate::store::Reader;
use crate::view::task::briefing::Briefing;
use crate::view::trail::{SessionTrail, Trails};

/// How many tasks have their trails read. They come in the order of the page.
const TASKS_WITH_TRAILS: usize = 5;

pub fn trails_of(reader: &Reader, tasks: &[StoredTask]) -> Result<Trails> {
    let mut trails = Trails::default();
    trails.add_nearby(reader)?;
    let next = tasks.iter().find(|task| task.obstacle().is_none());
    for task in tasks.iter().filter(|task| !task.is_held()).take(TASKS_WITH_TRAILS).chain(next) {
        trails.add_task(reader, task.id())?;
        trails.add_unclaimed_work(reader, task.id())?;
    }
    if let Some(task) = next {
        add_heirs(&mut trails, task);
    }
    let is_shown = |from: &SessionTrail| {
        from.trail.last_tasks().is_empty()
            || tasks.iter().any(|task| !task.is_held() && from.is_about(task.id()))
    };
    trails.catch_up(reader, is_shown);
    Ok(trails)
}

/// A session that was told to carry on with a task may have begun without claiming it.
fn add_heirs(trails: &mut Trails, task: &StoredTask) {
    let Some(record) = task.record.as_ref().filter(|_| !task.has_live_owner()) else { return };
    let since = record.baseline.at;
    for from in trails.0.iter_mut().rev() {
        let is_bystander = !from.has_stopped && !from.is_readers_own;
        if is_bystander || from.trail.last_seen < since || task.tree() != Some(&from.trail.tree) {
            continue;
        }
        if !from.trail.has_request_besides(task.id()) {
            from.trail.add_unclaimed_work(task.id(), since);
        } else if from.trail.is_in_turn && from.trail.last_tasks().is_empty() {
            // From here on, "go on" may mean that other request.
            return;
        }
    }
}

/// Only one piece of work gets advice. That one is shown whole, and so is the reader's own task, even if it must wait.
pub fn choose(reader: &Reader, tasks: &mut [ActiveTask], crashed: Option<&mut Crash>) -> Result<()> {
    let next = tasks.iter().position(|task| task.stored.obstacle().is_none());
    let own = tasks.iter().position(|task| task.stored.nearness <= Nearness::Here && !task.stored.is_held());
    for place in [own, next].into_iter().flatten() {
        let stored = &tasks[place].stored;
        if let Some(row) = reader.task(stored.id())?.filter(|_| tasks[place].briefing.is_none()) {
            tasks[place].briefing = Some(Briefing::load(reader, &row, &stored.proof, stored.reach)?);
        }
    }
    let Some(next) = next else { return Ok(()) };
    let id = tasks[next].stored.id();
    for later in tasks[next + 1..].iter_mut().filter(|task| task.stored.obstacle().is_none()) {
        later.comes_after = Some(format!("task {id}"));
    }
    let Some(crashed) = crashed else { return Ok(()) };
    if comes_before(crashed, &tasks[next]) {
        crashed.beside = Some(Beside::Before(id));
        tasks[next].comes_after = Some("the request above".to_owned());
    } else {
        crashed.beside = Some(Beside::After(id));
    }
    Ok(())
}

/// What the user asked for last in this work tree comes first.
fn comes_before(crashed: &Crash, task: &ActiveTask) -> bool {
    if crashed.seems_finished
        || task.stored.is_own_sessions()
        || crashed.only_repeats(&task.trail.conversation)
    {
        return false;
    }
    task.stored.nearness > Nearness::Here || Some(crashed.last_seen) > task.last_seen()
}
