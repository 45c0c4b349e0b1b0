//! Views: what is generated from the store and never kept in it. Each view is one serde struct and its text,
//! so the mount, `--json` and MCP show the same facts. Users' text passes through `text::one_line`.

pub mod board;
pub mod claim;
pub mod code;
pub mod errors;
pub mod graph;
pub mod history;
mod layout;
pub mod protocol;
pub mod quoting;
pub mod reach;
pub mod resume;
pub mod run;
pub mod session;
pub mod task;
pub mod trail;
pub mod work;

use std::hash::{DefaultHasher, Hash, Hasher};

use strum::{EnumIter, EnumString, IntoStaticStr};

use self::claim::agents::Agents;
use self::claim::inbox::Inbox;
use self::history::log::Log;
use self::task::roster::Roster;
use self::task::stats::Stats;
use self::task::task_line::{self, TaskLines};
use crate::model::Result;
use crate::model::task::filter::Filter;
use crate::ops::graph::queue;
use crate::store::Reader;

/// The views at the top of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum View {
    #[strum(serialize = "README.md")]
    Readme,
    Resume,
    Roster,
    Ready,
    Agents,
    Inbox,
    Stats,
    #[strum(serialize = "graph.md")]
    Graph,
    Log,
    Errors,
}

impl View {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// For a view that grows with the store: a hash of all that it shows, which is much cheaper than generating it.
    pub fn inputs(self, reader: &Reader) -> Result<Option<u64>> {
        if !matches!(self, Self::Roster | Self::Ready | Self::Graph) {
            return Ok(None);
        }
        let mut hasher = DefaultHasher::new();
        reader.queue_version()?.hash(&mut hasher);
        let with_subtasks = match self {
            Self::Roster => reader.watched_tasks()?,
            Self::Ready => queue::lapsed(reader)?.into_iter().map(|lapsed| lapsed.task).collect(),
            _ => Vec::new(),
        };
        for task in with_subtasks {
            (task.id, task_line::subtasks(reader, &task)?).hash(&mut hasher);
        }
        Ok(Some(hasher.finish()))
    }

    pub fn generate(self, reader: &Reader) -> Result<String> {
        Ok(match self {
            Self::Readme => protocol::readme(reach::Reach::of(reader)),
            Self::Resume => resume::Resume::load(reader, resume::Addressee::MainAgent)?.to_string(),
            Self::Roster => Roster::load(reader)?.to_string(),
            Self::Ready => TaskLines::ready(reader, &Filter::default(), usize::MAX)?.to_string(),
            Self::Agents => Agents::for_caller(reader)?.to_string(),
            Self::Inbox => Inbox::load(reader)?.to_string(),
            Self::Stats => Stats::load(reader)?.to_string(),
            Self::Graph => graph::GraphView::load(reader, graph::TASKS)?.markdown(),
            Self::Log => Log::recent(reader)?.to_string(),
            Self::Errors => errors::Errors::load(reader)?.to_string(),
        })
    }
}
