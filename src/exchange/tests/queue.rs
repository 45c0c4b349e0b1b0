//! The queue must always say what the plain rule does: through edits, time passing, undo and merges.

use proptest::sample::select;

use super::*;
use crate::model::TaskId;
use crate::model::graph::loops;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::ops::graph::queue;
use crate::ops::history::undo::{Selection, undo};
use crate::ops::task::status;
use crate::ops::{Force, claim};
use crate::store::{Reader, Stage};

const TASKS: u64 = 7;

/// The rules of `docs/tasks.md`, with no thought for speed.
struct PlainRule {
    tasks: Vec<TaskIndexRow>,
    now: Time,
}

impl PlainRule {
    fn get(&self, id: TaskId) -> Option<&TaskIndexRow> {
        self.tasks.iter().find(|task| task.id == id)
    }

    fn ancestors(&self, task: &TaskIndexRow) -> Vec<&TaskIndexRow> {
        let parent = |task: &TaskIndexRow| self.get(task.parent?);
        std::iter::successors(parent(task), |task| parent(task)).take(self.tasks.len()).collect()
    }

    fn is_within(&self, task: &TaskIndexRow, root: TaskId) -> bool {
        task.id == root || self.ancestors(task).iter().any(|ancestor| ancestor.id == root)
    }

    fn needs(&self, task: &TaskIndexRow) -> Vec<&TaskIndexRow> {
        let own = |task: &TaskIndexRow| Vec::from_iter(task.needs.iter().filter_map(|need| self.get(*need)));
        let handed_down =
            |ancestor| own(ancestor).into_iter().filter(|need| !self.is_within(need, ancestor.id));
        own(task).into_iter().chain(self.ancestors(task).into_iter().flat_map(handed_down)).collect()
    }

    fn children(&self, id: TaskId) -> impl Iterator<Item = &TaskIndexRow> {
        self.tasks.iter().filter(move |child| child.parent == Some(id))
    }

    fn is_paused(&self, task: &TaskIndexRow) -> bool {
        task.state.status == Status::Paused
            || task.state.status == Status::Open && Some(self.now) < task.defer_until
    }

    fn status(&self, task: &TaskIndexRow) -> &str {
        match task.state.status {
            _ if self.is_paused(task) => "paused",
            Status::Open | Status::InProgress if !self.needs(task).is_empty() => "waiting",
            other => other.name(),
        }
    }

    fn is_ready(&self, task: &TaskIndexRow, has_lapsed: bool) -> bool {
        (self.status(task) == "open" || self.status(task) == "in_progress" && has_lapsed)
            && task.title.is_some()
            && !task.is_epic()
            && !self.ancestors(task).iter().any(|ancestor| self.is_paused(ancestor))
            && self.children(task.id).next().is_none()
    }

    fn has_loop(&self) -> bool {
        let mut left = Vec::from_iter(&self.tasks);
        for _ in &self.tasks {
            let waiting = left.clone();
            left.retain(|task| {
                self.needs(task)
                    .into_iter()
                    .chain(self.children(task.id))
                    .any(|other| waiting.contains(&other))
            });
        }
        !left.is_empty()
    }
}

fn check(reader: &Reader) -> Result<()> {
    let plain = PlainRule { tasks: reader.tasks(&[Stage::Outstanding])?, now: reader.now };
    let has_lapsed = |task| claim::of(reader, task).unwrap().is_some_and(|claim| claim.has_lapsed);
    let mut ready = Vec::from_iter(plain.tasks.iter().filter(|task| plain.is_ready(task, has_lapsed(task))));
    ready.sort_by_key(|task| task.ready_order());
    let first = TaskId::new(1).unwrap();
    let all = PlainRule { tasks: reader.tasks(&Stage::ALL)?, now: reader.now };
    let below = ready.iter().filter(|task| all.ancestors(task).iter().any(|ancestor| ancestor.id == first));
    let indexed = |filter: Filter, limit| {
        Vec::from_iter(queue::ready(reader, &filter, limit).unwrap().into_iter().map(|queued| queued.task))
    };
    assert_eq!(Vec::from_iter(&indexed(Filter::default(), 99)), ready);
    assert_eq!(indexed(Filter { below: Some(first), ..Filter::default() }, 1).first(), below.copied().next());

    let (totals, count) = (reader.totals()?, |status| {
        plain.tasks.iter().filter(|task| plain.status(task) == status).count() as i64
    });
    assert_eq!(
        [totals.open, totals.in_progress, totals.waiting, totals.blocked, totals.paused],
        ["open", "in_progress", "waiting", "blocked", "paused"].map(count)
    );
    assert_eq!(totals.ready as usize + queue::lapsed(reader)?.len(), ready.len());
    assert_eq!(
        totals.minutes,
        plain.tasks.iter().filter_map(|task| Some(i64::from(task.estimate?.0 / 60))).sum::<i64>()
    );

    assert_eq!(!loops::from(reader, all.tasks.iter().map(|task| task.id))?.is_empty(), all.has_loop());
    Ok(())
}

#[derive(Clone, Debug)]
enum Step {
    Link(&'static str, u64),
    Save(&'static str, &'static str),
    Clear(&'static str),
    Force(Status),
    Wait(i64),
    Undo,
    Sync,
}

fn step() -> impl Strategy<Value = Step> {
    let saves = vec![
        ("owner", "alice"),
        ("owner", "bob 1h"),
        ("status", "ask: why?"),
        ("defer-until", "2027-01-15 08:20"),
        ("defer-until", "2027-01-15 09:00"),
        ("type", "epic"),
        ("priority", "1"),
        ("sequence", "-3"),
        ("estimate", "90"),
    ];
    let statuses =
        vec![Status::Open, Status::Open, Status::InProgress, Status::Blocked, Status::Paused, Status::Done];
    prop_oneof![
        8 => (select(vec!["needs", "parent", "parent"]), 1..=TASKS).prop_map(|(field, to)| Step::Link(field, to)),
        5 => select(saves).prop_map(|(file, text)| Step::Save(file, text)),
        2 => select(vec!["needs", "parent", "defer-until", "owner"]).prop_map(Step::Clear),
        5 => select(statuses).prop_map(Step::Force),
        2 => (60..1500_i64).prop_map(Step::Wait),
        1 => Just(Step::Undo),
        2 => Just(Step::Sync),
    ]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_queue_agrees_with_the_plain_rule(steps in prop::collection::vec((0..2_usize, 1..=TASKS, step()), 20..60)) {
        let all = [Fixture::with(&["A task"; TASKS as usize]), Fixture::new()];
        send(&all[0], &all[1]);
        for (which, task, step) in steps {
            let (f, id) = (&all[which], TaskId::new(task).unwrap());
            let result = match step {
                Step::Link("needs", to) => f.append(&format!("tasks/{id}/needs"), &format!("{to}\n")),
                Step::Link(field, to) => f.save(&format!("tasks/{id}/{field}"), &to.to_string()),
                Step::Save(file, text) => f.save(&format!("tasks/{id}/{file}"), text),
                Step::Clear(file) => f.remove(&format!("tasks/{id}/{file}")),
                // The queue is right in the middle of a transaction too.
                Step::Force(status) => f.change(|tx| status::set(tx, id, status, None, Force::Yes).and_then(|()| check(tx))),
                Step::Undo => f.change(|tx| undo(tx, &Selection::Last(1)).map(drop)),
                Step::Wait(seconds) => {
                    f.advance(seconds);
                    Ok(())
                }
                Step::Sync => {
                    send(&all[1 - which], f);
                    Ok(())
                }
            };
            assert!(!result.is_err_and(|error| error.kind.is_system_failure()));
            f.look(check);
        }
        all.iter().for_each(|f| assert_eq!(f.look(|reader| reader.mismatches()), []));
    }
}
