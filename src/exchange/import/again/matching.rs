//! Pairing a batch's items with the tasks that earlier imports of the same source made.
//!
//! An id alone is too little: plans are renumbered, and Backlog.md gives an archived task's id to a new one. The
//! surest evidence is used first. In doubt an item is new, because a wrong pair could hide it behind finished work.

use std::collections::{HashMap, HashSet, VecDeque};

use super::earlier::{Earlier, imported_parents, title_fingerprint};
use crate::exchange::import::batch::{Batch, Ids, Issue};
use crate::exchange::import::formats::plan::without_stage;

/// For each item, its task if it has one.
pub fn pair<'e>(batch: &Batch, tasks: &[&'e Earlier]) -> Vec<Option<&'e Earlier>> {
    if tasks.is_empty() {
        return vec![None; batch.issues.len()];
    }
    let mut pairs = Pairs::new(batch, tasks);
    if batch.format.ids == Ids::Shifting {
        pairs.by(|item| Some([&item.title, &item.parent_title, &item.id]), |_, _| true);
        pairs.by(|item| Some([&item.title, &item.parent_title]), |_, _| true);
        pairs.by_places();
        pairs.by(|item| Some([&item.unnumbered_title, &item.unnumbered_parent_title]), |_, _| true);
        pairs.by_grandparent();
        pairs.by_unique_title();
        pairs.by_neighbour();
        pairs.by(
            |item| (!item.id.is_empty()).then_some([&item.id]),
            |issue, task| likeness(issue, task) >= 0.5,
        );
        pairs.by_children();
        // A heading may have been renamed above titles that every section repeats.
        pairs.by_likeness();
        pairs.by_children();
    } else {
        pairs.by(|item| Some([&item.id, &item.title, &item.created]), |_, _| true);
        pairs.by(|item| Some([&item.id, &item.title]), |_, _| true);
        pairs.by(|item| Some([&item.id]), |issue, task| task.was_created_with(issue) != Some(false));
    }
    pairs.task_of.iter().map(|task| task.map(|task| tasks[task])).collect()
}

/// What is compared of an item, and of a task as it was imported.
struct Traits {
    id: String,
    title: String,
    created: String,
    parent_title: String,
    /// The same two without a number such as `Phase 2`, which shifts.
    unnumbered_title: String,
    unnumbered_parent_title: String,
    /// An index on its own side.
    parent: Option<usize>,
}

struct Pairs<'a> {
    issues: &'a [Issue],
    tasks: &'a [&'a Earlier],
    of_issues: Vec<Traits>,
    of_tasks: Vec<Traits>,
    task_of: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn new(batch: &'a Batch, tasks: &'a [&'a Earlier]) -> Self {
        let of_issue = |issue: &Issue| {
            let parent = issue.parent();
            Traits {
                id: issue.id.to_lowercase(),
                title: title_fingerprint(&issue.title),
                created: format!("{:?}", issue.times().created),
                parent_title: parent
                    .map(|parent| title_fingerprint(&batch.issues[parent].title))
                    .unwrap_or_default(),
                unnumbered_title: unnumbered(&issue.title),
                unnumbered_parent_title: parent
                    .map(|parent| unnumbered(&batch.issues[parent].title))
                    .unwrap_or_default(),
                parent,
            }
        };
        let of_task = |(earlier, parent): (&Earlier, Option<usize>)| Traits {
            id: earlier.details.id.to_lowercase(),
            title: earlier.details.title.clone(),
            created: format!("{:?}", earlier.details.created),
            unnumbered_title: unnumbered(earlier.task.display_title()),
            unnumbered_parent_title: parent
                .map(|parent| unnumbered(tasks[parent].task.display_title()))
                .unwrap_or_default(),
            parent_title: parent.map(|parent| tasks[parent].details.title.clone()).unwrap_or_default(),
            parent,
        };
        Self {
            issues: &batch.issues,
            tasks,
            of_issues: batch.issues.iter().map(of_issue).collect(),
            of_tasks: tasks.iter().copied().zip(imported_parents(tasks)).map(of_task).collect(),
            task_of: vec![None; batch.issues.len()],
            is_taken: vec![false; tasks.len()],
        }
    }

    fn single_issues(&self) -> Vec<usize> {
        (0..self.issues.len()).filter(|issue| self.task_of[*issue].is_none()).collect()
    }

    fn single_tasks(&self) -> Vec<usize> {
        (0..self.tasks.len()).filter(|task| !self.is_taken[*task]).collect()
    }

    /// Makes each of these pairs whose two sides are still single.
    fn join(&mut self, pairs: impl IntoIterator<Item = (usize, usize)>) {
        for (issue, task) in pairs {
            if self.task_of[issue].is_none() && !self.is_taken[task] {
                (self.task_of[issue], self.is_taken[task]) = (Some(task), true);
            }
        }
    }

    /// Pairs those that have the same key, in their order.
    fn by<const N: usize>(
        &mut self,
        key: impl Fn(&Traits) -> Option<[&String; N]>,
        fits: impl Fn(&Issue, &Earlier) -> bool,
    ) {
        let mut waiting: HashMap<[&String; N], VecDeque<usize>> = HashMap::new();
        for (key, task) in
            self.single_tasks().into_iter().filter_map(|task| Some((key(&self.of_tasks[task])?, task)))
        {
            waiting.entry(key).or_default().push_back(task);
        }
        let pair = |issue: usize| {
            let tasks = waiting.get_mut(&key(&self.of_issues[issue])?)?;
            let first =
                tasks.iter().take(100).position(|task| fits(&self.issues[issue], self.tasks[*task]))?;
            Some((issue, tasks.remove(first)?))
        };
        let pairs = Vec::from_iter(self.single_issues().into_iter().filter_map(pair));
        self.join(pairs);
    }

    /// An item that is listed twice, has moved out of a ticked box, or has a status or a need in its title.
    fn by_places(&mut self) {
        let mut waiting: HashMap<[String; 2], VecDeque<usize>> = HashMap::new();
        for task in self.single_tasks() {
            let Traits { title, parent_title, .. } = &self.of_tasks[task];
            waiting.entry([title.clone(), parent_title.clone()]).or_default().push_back(task);
        }
        for issue in self.single_issues() {
            let task = self.issues[issue].places.iter().find_map(|(title, parent)| {
                let parent = if parent.is_empty() { String::new() } else { title_fingerprint(parent) };
                waiting.get_mut(&[title_fingerprint(title), parent])?.pop_front()
            });
            self.join(task.map(|task| (issue, task)));
        }
    }

    /// An item whose heading is no longer one, so that it has moved up.
    fn by_grandparent(&mut self) {
        let mut waiting: HashMap<[&String; 2], usize> = HashMap::new();
        for task in self.single_tasks() {
            let Some(parent) = self.of_tasks[task].parent else { continue };
            waiting.insert([&self.of_tasks[task].title, &self.of_tasks[parent].parent_title], task);
        }
        let pair = |issue: usize| {
            let Traits { title, parent_title, parent, .. } = &self.of_issues[issue];
            Some((issue, *waiting.get(&[title, parent_title]).filter(|_| parent.is_some())?))
        };
        let pairs = Vec::from_iter(self.single_issues().into_iter().filter_map(pair));
        self.join(pairs);
    }

    /// An item that moved to another section.
    fn by_unique_title(&mut self) {
        let mut sides: HashMap<&str, (Vec<usize>, Vec<usize>)> = HashMap::new();
        self.of_issues
            .iter()
            .zip(0..)
            .for_each(|(item, at)| sides.entry(&item.title).or_default().0.push(at));
        self.of_tasks.iter().zip(0..).for_each(|(item, at)| sides.entry(&item.title).or_default().1.push(at));
        let unique = sides.into_values().filter(|(issues, tasks)| issues.len() == 1 && tasks.len() == 1);
        let pairs = Vec::from_iter(unique.map(|(issues, tasks)| (issues[0], tasks[0])));
        self.join(pairs);
    }

    /// An item with a common title, such as `Commit`, that moved together with the sibling before it.
    fn by_neighbour(&mut self) {
        for issue in 1..self.issues.len() {
            let Some(before) = self.task_of[issue - 1] else { continue };
            let Some(task) = self.of_tasks.get(before + 1) else { continue };
            let are_siblings = self.of_issues[issue].parent == self.of_issues[issue - 1].parent
                && task.parent == self.of_tasks[before].parent;
            let is_same = are_siblings && task.title == self.of_issues[issue].title;
            self.join(is_same.then_some((issue, before + 1)));
        }
    }

    /// A parent that was renamed. Children come after their parents, so one pass from the end reaches the top.
    fn by_children(&mut self) {
        for issue in (0..self.issues.len()).rev() {
            let parents = |task: usize| self.of_issues[issue].parent.zip(self.of_tasks[task].parent);
            self.join(self.task_of[issue].and_then(parents));
        }
    }

    /// An item that was reworded, and has no id or a new one. It must still have the same parent.
    fn by_likeness(&mut self) {
        const MAX_COMPARISONS: usize = 200_000;
        let mut siblings: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        for task in self.single_tasks() {
            siblings.entry(self.of_tasks[task].parent).or_default().push(task);
        }
        let candidates = self.single_issues().into_iter().flat_map(|issue| {
            let parent =
                self.of_issues[issue].parent.map_or(Some(None), |parent| self.task_of[parent].map(Some));
            parent
                .and_then(|parent| siblings.get(&parent))
                .into_iter()
                .flatten()
                .map(move |task| (issue, *task))
        });
        let score =
            |(issue, task): (usize, usize)| (likeness(&self.issues[issue], self.tasks[task]), issue, task);
        let mut scored =
            Vec::from_iter(candidates.take(MAX_COMPARISONS).map(score).filter(|pair| pair.0 > 0.75));
        scored.sort_by(|one, other| other.0.total_cmp(&one.0));
        self.join(scored.into_iter().map(|(_, issue, task)| (issue, task)));
    }
}

/// The share of their words that two titles have in common, from 0 to 1. The task's title as it is now stands in for
/// the imported one, of which only a fingerprint is kept.
///
/// `Create the Order model` is much like `Create the User model`. So an open item is like a closed task only if words
/// were just added, or just removed.
fn likeness(issue: &Issue, earlier: &Earlier) -> f64 {
    if title_fingerprint(&issue.title) == earlier.details.title {
        return 1.0;
    }
    let new = issue.title.as_str();
    let old = earlier.task.display_title();
    if adds_remark(new, old) || adds_remark(old, new) {
        return 0.9;
    }
    if !issue.status.is_closed() && !earlier.task.is_outstanding() && is_reworded(new, old) {
        return 0.0;
    }
    let new = words_of(new);
    let old = words_of(old);
    2.0 * new.intersection(&old).count() as f64 / (new.len() + old.len()).max(1) as f64
}

fn words_of(title: &str) -> HashSet<String> {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(100).map(str::to_lowercase).collect()
}

/// Whether each title has a word that the other lacks.
pub fn is_reworded(one: &str, other: &str) -> bool {
    let one = words_of(one);
    let other = words_of(other);
    !one.is_subset(&other) && !other.is_subset(&one)
}

/// As `Fix login (commit abc123)` does to `Fix login`.
fn adds_remark(longer: &str, shorter: &str) -> bool {
    let added = longer.strip_prefix(shorter).and_then(|added| added.strip_prefix(' '));
    added.is_some_and(|added| added.starts_with(|c: char| !c.is_alphanumeric() && !"&+/`".contains(c)))
}

fn unnumbered(title: &str) -> String {
    title_fingerprint(without_stage(title))
}

/// Whether an open item was paired with a closed task by less than its own title and its parent's.
pub fn is_doubtful(batch: &Batch, pairs: &[Option<&Earlier>], index: usize) -> bool {
    let is_retitled = |at: usize| {
        let issue = &batch.issues[at];
        let mut titles = issue.places.iter().map(|(title, _)| title).chain([&issue.title]);
        pairs[at].is_none_or(|earlier| {
            titles.all(|title| earlier.details.title != title_fingerprint(title))
                && unnumbered(&issue.title) != unnumbered(earlier.task.display_title())
        })
    };
    let issue = &batch.issues[index];
    let is_undecided =
        |earlier: &Earlier| !earlier.task.is_outstanding() && earlier.was_created_with(issue).is_none();
    pairs[index].is_some_and(is_undecided)
        && batch.format.ids != Ids::Unique
        && !issue.status.is_closed()
        && !issue.closes_with_children
        && (is_retitled(index) || issue.parent().is_some_and(is_retitled))
}
