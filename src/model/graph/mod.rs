//! What tasks do to each other through `needs` and `parent`. Every walk is linear, and tolerates a cycle, since an
//! import or a merge can create one.

pub mod ancestry;
pub mod critical_path;
pub mod loops;
pub mod reach;
pub mod standing;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use self::ancestry::{Ancestry, Position};
use self::standing::{DisplayStatus, Hold, Standing, paused_until};
use super::task::index_row::TaskIndexRow;
use super::task::state::Status;
use super::time::Time;
use super::{Result, TaskId};

/// Where the rules look tasks up. A rule about one task asks the store, and a rule about all of them asks a
/// [`TaskSet`].
pub trait TaskSource {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>>;
    fn children(&self, id: TaskId) -> Result<Vec<TaskId>>;

    /// Says that these tasks and their children are about to be asked for, so that they can be read together.
    fn expect(&self, _ids: &[TaskId]) -> Result<()> {
        Ok(())
    }

    /// Those of these tasks that are outstanding.
    fn outstanding(&self, ids: &[TaskId]) -> Result<Vec<TaskId>> {
        let is_outstanding =
            |id: &TaskId| Ok(self.find(*id)?.filter(|task| task.is_outstanding()).map(|_| *id));
        ids.iter().filter_map(|id| is_outstanding(id).transpose()).collect()
    }

    fn outstanding_children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        self.outstanding(&self.children(id)?)
    }
}

/// Tasks held in memory, usually the outstanding ones.
pub struct TaskSet {
    tasks: Vec<TaskIndexRow>,
    positions: HashMap<TaskId, usize>,
    children: HashMap<TaskId, Vec<TaskId>>,
}

impl TaskSet {
    pub fn new(mut tasks: Vec<TaskIndexRow>) -> Self {
        tasks.sort_by_key(TaskIndexRow::roster_order);
        let positions = tasks.iter().enumerate().map(|(position, task)| (task.id, position)).collect();
        let mut children: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
        for (parent, child) in tasks.iter().filter_map(|task| Some((task.parent?, task.id))) {
            children.entry(parent).or_default().push(child);
        }
        Self { tasks, positions, children }
    }

    /// In the roster's order.
    pub fn tasks(&self) -> &[TaskIndexRow] {
        &self.tasks
    }

    pub fn into_tasks(self) -> Vec<TaskIndexRow> {
        self.tasks
    }

    /// One for each of [`tasks`](Self::tasks).
    pub fn display_statuses(&self, now: Time) -> Result<Vec<DisplayStatus>> {
        let graph = Graph::new(self);
        self.tasks.iter().map(|task| graph.status(task, now)).collect()
    }

    pub fn get(&self, id: TaskId) -> Option<&TaskIndexRow> {
        self.tasks.get(self.position(id)?)
    }

    /// Its index in [`tasks`](Self::tasks).
    pub fn position(&self, id: TaskId) -> Option<usize> {
        self.positions.get(&id).copied()
    }
}

impl TaskSource for TaskSet {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>> {
        Ok(self.get(id).map(Cow::Borrowed))
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        Ok(self.children.get(&id).cloned().unwrap_or_default())
    }
}

/// Answers any number of questions about tasks that do not change meanwhile. It looks at each ancestor once.
pub struct Graph<'s, S> {
    pub source: &'s S,
    /// A task's ancestors end before the first one that does not count.
    counts: fn(&TaskIndexRow) -> bool,
    ancestry: RefCell<Ancestry>,
    handed_down: RefCell<HashMap<Position, Hold>>,
}

impl<'s, S: TaskSource> Graph<'s, S> {
    /// Of the outstanding tasks.
    pub fn new(source: &'s S) -> Self {
        Self { counts: TaskIndexRow::is_outstanding, ..Self::with_closed(source) }
    }

    pub fn with_closed(source: &'s S) -> Self {
        Self { source, counts: |_| true, ancestry: RefCell::default(), handed_down: RefCell::default() }
    }

    /// `None` for no task, and for one that does not count.
    pub fn place(&self, id: Option<TaskId>) -> Result<Option<Position>> {
        let parent_of =
            |id| Ok(self.source.find(id)?.filter(|task| (self.counts)(task)).map(|task| task.parent));
        id.map_or(Ok(None), |id| self.ancestry.borrow_mut().place(id, parent_of))
    }

    pub fn above(&self, place: Position) -> Option<Position> {
        self.ancestry.borrow().parent(place)
    }

    /// Whether the task is the one at `root`, or one of its descendants.
    pub fn is_within(&self, id: TaskId, root: Position) -> Result<bool> {
        Ok(self.place(Some(id))?.is_some_and(|inner| self.ancestry.borrow().is_within(inner, root)))
    }

    fn tasks_at(&self, place: Position) -> Result<Vec<Cow<'s, TaskIndexRow>>> {
        self.ancestry
            .borrow()
            .members(place)
            .iter()
            .filter_map(|id| self.source.find(*id).transpose())
            .collect()
    }

    /// Those of these needs of an ancestor that hold back its descendants: the ones that point outside its subtree.
    fn pointing_out(&self, place: Position, needs: Vec<TaskId>) -> impl Iterator<Item = Result<TaskId>> {
        let outside = move |need| self.is_within(need, place).map(|is_within| (!is_within).then_some(need));
        needs.into_iter().filter_map(move |need| outside(need).transpose())
    }

    fn needs_at(&self, place: Position) -> Result<Vec<TaskId>> {
        Ok(self.tasks_at(place)?.iter().flat_map(|task| task.needs.iter().copied()).collect())
    }

    /// The needs that the task at this place hands down, met or not.
    pub fn needs_handed_down(&self, place: Position) -> Result<Vec<TaskId>> {
        self.pointing_out(place, self.needs_at(place)?).collect()
    }

    /// What the task at this place and its ancestors do to its descendants.
    fn hold_below(&self, place: Option<Position>) -> Result<Hold> {
        let known = |place: &Position| self.handed_down.borrow().get(place).copied();
        let upwards = std::iter::successors(place, |place| self.above(*place));
        let unknown = Vec::from_iter(upwards.take_while(|place| known(place).is_none()));
        let first_known = unknown.last().map_or(place, |top| self.above(*top));
        let mut hold = first_known.as_ref().and_then(known).unwrap_or_default();
        for place in unknown.into_iter().rev() {
            let unmet = self.source.outstanding(&self.needs_at(place)?)?;
            hold = hold.and(Hold {
                is_waiting: self.pointing_out(place, unmet).next().transpose()?.is_some(),
                paused_until: self.tasks_at(place)?.iter().filter_map(|task| paused_until(task)).max(),
            });
            self.handed_down.borrow_mut().insert(place, hold);
        }
        Ok(hold)
    }

    fn hold(&self, task: &TaskIndexRow) -> Result<Hold> {
        let inherited = self.hold_below(self.place(task.parent)?)?;
        let is_waiting = inherited.is_waiting || !self.source.outstanding(&task.needs)?.is_empty();
        Ok(Hold { is_waiting, ..inherited })
    }

    pub fn standing(&self, task: &TaskIndexRow) -> Result<Standing> {
        let has_children = !self.source.outstanding_children(task.id)?.is_empty();
        let below = has_children.then(|| self.hold_below(self.place(Some(task.id))?)).transpose()?;
        Ok(Standing { hold: self.hold(task)?, below })
    }

    pub fn status(&self, task: &TaskIndexRow, now: Time) -> Result<DisplayStatus> {
        let may_wait = matches!(task.state.status, Status::Open | Status::InProgress);
        let hold = if may_wait { self.hold(task)? } else { Hold::default() };
        Ok(Standing { hold, below: None }.status(task, now))
    }

    /// The outstanding tasks that hold this one back, its ancestors' needs included.
    pub fn unmet_needs(&self, task: &TaskIndexRow) -> Result<Vec<TaskId>> {
        let mut all = self.source.outstanding(&task.needs)?;
        for place in std::iter::successors(self.place(task.parent)?, |place| self.above(*place)) {
            for need in self.pointing_out(place, self.source.outstanding(&self.needs_at(place)?)?) {
                all.push(need?);
            }
        }
        let mut seen = HashSet::new();
        all.retain(|need| seen.insert(*need));
        Ok(all)
    }
}
