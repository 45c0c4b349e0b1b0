//! One task on one page, with its links in both directions.

use std::fmt;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::roster::Roster;
use super::task_line::{AddedFields, TaskLine, TaskLines};
use crate::model::field::Field;
use crate::model::front_matter::Document;
use crate::model::index_row::TaskIndexRow;
use crate::model::lease::Lease;
use crate::model::problem::Problem;
use crate::model::record::DEFINITION;
use crate::model::time::Time;
use crate::model::{Result, graph, name, text};
use crate::ops::claim_check::ClaimCheck;
use crate::ops::{context, task};
use crate::store::Reader;

/// A claim, as seen from the reader's work tree.
#[derive(Debug, Serialize)]
pub struct ClaimView {
    pub name: String,
    pub tree: String,
    pub host: String,
    pub here: bool,
    /// `None` for a claim from another machine.
    pub lease_expires: Option<Time>,
    pub grace_ends: Option<Time>,
    pub lapsed: bool,
    /// The session that the claim belongs to, if any.
    pub session: Option<String>,
    /// Whether that session's process has died.
    pub gone: bool,
    #[serde(skip)]
    pub described: String,
}

impl ClaimView {
    pub fn of(reader: &Reader, claims: &ClaimCheck, task: &TaskIndexRow) -> Result<Option<Self>> {
        let Some(holder) = &task.state.holder else { return Ok(None) };
        let lease = claims.lease(task.id, holder)?;
        let clock = |at: Time| at.format("%H:%M", reader.zone());
        let (grace_ends, lease_text) = match lease {
            Lease::Elsewhere => (None, "claimed on another machine".to_owned()),
            Lease::Local { expires, grace_ends } => (
                Some(grace_ends),
                match reader.now {
                    now if now < expires => format!("lease until {}", clock(expires)),
                    now if now < grace_ends => format!("lease expired, grace until {}", clock(grace_ends)),
                    _ => "lease and grace have run out".to_owned(),
                },
            ),
        };
        Ok(Some(Self {
            name: holder.name.clone(),
            tree: holder.tree.clone(),
            host: holder.host.clone(),
            here: claims.is_here(task.id, holder),
            session: claims.owner(task.id, holder).map(|owner| owner.name.clone()),
            gone: claims.is_gone(task.id, holder),
            lease_expires: lease.expires(),
            grace_ends,
            lapsed: lease.has_lapsed(reader.now),
            described: format!("{}, {lease_text}", claims.describe(task.id, holder)),
        }))
    }
}

#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub task: TaskLine,
    claim: Option<ClaimView>,
    /// `task.md` below its front matter.
    description: String,
    links: Vec<Relation>,
    children: Option<Roster>,
    progress: Option<String>,
    notes: Option<String>,
    keys: Vec<String>,
    last_error: Option<Problem>,
    #[serde(skip)]
    zone: TimeZone,
}

#[derive(Debug, Serialize)]
struct Relation {
    kind: &'static str,
    tasks: TaskLines,
}

impl Summary {
    pub fn load(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let id = task.id;
        let mut inherited = graph::unmet_needs(reader, task)?;
        inherited.retain(|need| !task.needs.contains(need));
        let mut related = [task.related.clone(), reader.linking_to(id, Field::Related)?].concat();
        related.sort();
        related.dedup();
        let relations = [
            ("parent", task.parent.into_iter().collect()),
            ("needs", task.needs.clone()),
            ("needs through a parent", inherited),
            ("blocks", reader.linking_to(id, Field::Needs)?),
            ("discovered from", task.discovered_from.clone()),
            ("led to", reader.linking_to(id, Field::DiscoveredFrom)?),
            ("related", related),
        ];
        let links = (relations.into_iter().filter(|(_, ids)| !ids.is_empty()))
            .map(|(kind, ids)| Ok(Relation { kind, tasks: TaskLines::of_ids(reader, &ids)? }));
        let children = TaskLines::of_ids(reader, &reader.linking_to(id, Field::Parent)?)?;
        let record = reader.record(id)?;
        Ok(Self {
            // The record is right even where an older release has written the index.
            task: TaskLine {
                added: AddedFields(record.added_fields()),
                ..TaskLine::new(reader, reader, task)?
            },
            claim: if task.state.holder.is_some() {
                ClaimView::of(reader, &ClaimCheck::new(reader)?, task)?
            } else {
                None
            },
            description: text::trim(Document::parse(record.get(DEFINITION).unwrap_or_default()).body)
                .to_owned(),
            links: links.collect::<Result<_>>()?,
            children: (!children.0.is_empty()).then(|| Roster::among(children)),
            progress: reader.text(&context::breadcrumb(id))?,
            notes: reader.text(&task::notes(id))?,
            keys: reader
                .keys_of(id)?
                .iter()
                .filter_map(|key| Some(name::split_key(key)?.1.to_owned()))
                .collect(),
            last_error: reader.last_problem(id)?,
            zone: reader.zone().clone(),
        })
    }
}

/// Users' text with `|` before each line, so that no line can be mistaken for one of ours.
pub fn quoted(content: &str) -> String {
    text::lines(content.trim_end())
        .map(|line| format!("  | {}", text::one_line(line)).trim_end().to_owned() + "\n")
        .collect()
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let task = &self.task;
        writeln!(f, "{task}")?;
        let reason = task.reason.as_ref().map_or(String::new(), |reason| format!(" {reason}"));
        let facts = [
            (
                "status",
                Some(format!(
                    "{}{reason}{}",
                    task.status.name(),
                    if task.archived { " (archived)" } else { "" }
                )),
            ),
            ("owner", self.claim.as_ref().map(|claim| claim.described.clone())),
            ("alias", task.alias.clone()),
            ("priority", Some(task.priority.to_string())),
            ("sequence", task.sequence.map(|sequence| sequence.to_string())),
            ("type", task.kind.clone()),
            ("labels", Some(task.labels.join(", "))),
            ("defer until", task.defer_until.map(|until| until.local(&self.zone))),
        ];
        let added = Field::added().map(|field| (field.name(), Some(task.added.get(field).join(", "))));
        for (label, value) in facts.into_iter().chain(added).chain([("keys", Some(self.keys.join(", ")))]) {
            value
                .filter(|value| !value.is_empty())
                .map_or(Ok(()), |value| writeln!(f, "{label}: {}", text::one_line(&value)))?;
        }
        for Relation { kind, tasks } in &self.links {
            tasks.0.iter().try_for_each(|line| writeln!(f, "{kind}: {line}"))?;
        }
        if let Some(children) = &self.children {
            write!(f, "\nchildren: {children}")?;
        }
        let description = Some(&self.description).filter(|body| body.trim_start_matches("# ") != task.title);
        for (label, content) in
            [("task.md", description), ("progress", self.progress.as_ref()), ("notes", self.notes.as_ref())]
        {
            content
                .filter(|content| !content.is_empty())
                .map_or(Ok(()), |content| write!(f, "\n{label}:\n{}", quoted(content)))?;
        }
        self.last_error.as_ref().map_or(Ok(()), |Problem { at, outcome, path, cause, fix, .. }| {
            writeln!(f, "\nlast error: {} {} {path}: {cause}; {fix}", at.local(&self.zone), outcome.name())
        })
    }
}
