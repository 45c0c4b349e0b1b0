//! Linked outstanding tasks, in Mermaid or DOT.

pub mod dependencies;

use std::collections::HashSet;

use serde::Serialize;

use super::task::task_line::{TaskLine, TaskLines};
use crate::model::task::field::Field;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;

/// Mermaid cannot render many more tasks than this.
pub const TASKS: usize = 200;

#[derive(Debug, Serialize)]
pub struct GraphView {
    tasks: TaskLines,
    links: Vec<DiagramLink>,
    omitted: usize,
}

#[derive(Debug, Serialize)]
struct DiagramLink {
    task: TaskId,
    kind: &'static str,
    target: TaskId,
}

impl GraphView {
    pub fn load(reader: &Reader, limit: usize) -> Result<Self> {
        let outstanding = reader.outstanding_tasks()?;
        let mut links: Vec<DiagramLink> = (outstanding.tasks().iter())
            .flat_map(|task| {
                task.links().map(|(field, target)| DiagramLink { task: task.id, kind: field.name(), target })
            })
            .filter(|link| outstanding.get(link.target).is_some())
            .collect();
        let linked: HashSet<TaskId> = links.iter().flat_map(|link| [link.task, link.target]).collect();
        let tasks = TaskLines::of(
            reader,
            &outstanding,
            outstanding.tasks().iter().filter(|task| linked.contains(&task.id)).take(limit),
        )?;
        let shown: HashSet<TaskId> = tasks.0.iter().map(|line| line.id).collect();
        links.retain(|link| shown.contains(&link.task) && shown.contains(&link.target));
        Ok(Self { tasks, links, omitted: linked.len() - shown.len() })
    }

    pub fn markdown(&self) -> String {
        if self.tasks.0.is_empty() {
            return "No outstanding task is linked to another.\n".to_owned();
        }
        let rest = match self.omitted {
            0 => String::new(),
            more => format!("\n{more} more are left out; `crumbfs graph` shows them all.\n"),
        };
        format!(
            "A solid arrow leads from a task to one that needs it.\n\n```mermaid\n{}```\n{rest}",
            self.mermaid()
        )
    }

    pub fn mermaid(&self) -> String {
        // Anything that Mermaid or HTML could act on becomes a numeric entity.
        let escape = |c: char| match c {
            c if c.is_ascii_punctuation() && !".,-?!'/".contains(c) => format!("#{};", u32::from(c)),
            c => c.to_string(),
        };
        let nodes = (self.tasks.0.iter()).map(|line| {
            format!("  t{}[\"{}\"]\n", line.id, label(line).chars().map(escape).collect::<String>())
        });
        let edges = self.links.iter().map(|link| match link.role() {
            None => format!("  t{} --> t{}\n", link.target, link.task),
            Some(role) => format!("  t{} -. {role} .-> t{}\n", link.target, link.task),
        });
        format!("flowchart LR\n{}", nodes.chain(edges).collect::<String>())
    }

    pub fn dot(&self) -> String {
        let escape = |label: String| label.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
        let nodes =
            self.tasks.0.iter().map(|line| format!("  t{} [label=\"{}\"];\n", line.id, escape(label(line))));
        let edges = self.links.iter().map(|link| match link.role() {
            None => format!("  t{} -> t{};\n", link.target, link.task),
            Some(role) => format!("  t{} -> t{} [style=dashed, label=\"{role}\"];\n", link.target, link.task),
        });
        format!(
            "digraph tasks {{\n  rankdir=LR;\n  node [shape=box];\n{}}}\n",
            nodes.chain(edges).collect::<String>()
        )
    }
}

impl DiagramLink {
    /// The word on an arrow from the target to the task. A need's arrow has none.
    fn role(&self) -> Option<&'static str> {
        match Field::from_key(self.kind)? {
            Field::Parent => Some("contains"),
            Field::DiscoveredFrom => Some("led to"),
            Field::Related => Some("related"),
            _ => None,
        }
    }
}

fn label(line: &TaskLine) -> String {
    format!("{} {} {}", line.id, line.display_status.glyph(), text::one_line(&text::shorten(&line.title, 60)))
}
