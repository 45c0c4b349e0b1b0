//! Making, finding and closing tasks.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::output::Output;
use super::session::{Session, read_input};
use crate::model::error::optional;
use crate::model::field::Field;
use crate::model::id::TaskRef;
use crate::model::name::TaskEntry;
use crate::model::plan::{self, Item};
use crate::model::record::TaskFile;
use crate::model::state::Status;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::{self, Mode, archive, definition, status, task};
use crate::tree::{self, File, TaskDir};
use crate::view::list::Filter;
use crate::view::search::Hits;
use crate::view::summary::Summary;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a task, or a whole plan, and print the number of each
    #[command(
        after_help = "Examples:\n  crumbfs add 'Test delivery' --estimate 45m --needs signing\n  crumbfs add --from plan.md"
    )]
    Add {
        /// The gist
        #[arg(required_unless_present = "from")]
        title: Vec<String>,
        /// A nested Markdown checklist, or - for standard input
        #[arg(long, value_name = "FILE", conflicts_with_all = ["title", "alias", "description"])]
        from: Option<PathBuf>,
        /// A name that works wherever the number does
        #[arg(long)]
        alias: Option<String>,
        /// The rest of task.md
        #[arg(long, short, value_name = "TEXT")]
        description: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Show a task on one page, archived or not
    #[command(after_help = "Example:\n  crumbfs show 42")]
    Show {
        /// A number, an alias, or @NAME for that name's last claim
        task: String,
    },
    /// List outstanding tasks, or those that match
    #[command(after_help = "Example:\n  crumbfs list --status waiting --label ui")]
    List(List),
    /// Find words in tasks, the archive, keys and memory
    #[command(after_help = "Example:\n  crumbfs search expired token")]
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Set a task's fields, or with none given open task.md in $EDITOR
    #[command(after_help = "Example:\n  crumbfs edit 42 --priority high --needs ''")]
    Edit {
        task: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Start tasks without claiming them
    #[command(after_help = "Example:\n  crumbfs start 42")]
    Start(Change),
    /// Mark tasks done, and delete their keys
    #[command(after_help = "Example:\n  crumbfs done 42 --reason 'shipped in 1.2'")]
    Done(Change),
    /// Mark tasks cancelled, and delete their keys
    #[command(after_help = "Example:\n  crumbfs cancel 42 --reason duplicate")]
    Cancel(Change),
    /// Finish tasks and move them to the archive, as rm -r does
    #[command(after_help = "Example:\n  crumbfs archive --closed")]
    Archive {
        #[arg(required_unless_present = "closed")]
        tasks: Vec<String>,
        /// Every task that is done or cancelled
        #[arg(long, conflicts_with = "tasks")]
        closed: bool,
        /// Even if it waits, has outstanding children or is held by another
        #[arg(long)]
        force: bool,
    },
    /// Bring tasks back from the archive, keys included
    #[command(after_help = "Example:\n  crumbfs restore 42")]
    Restore {
        #[arg(required = true)]
        tasks: Vec<String>,
    },
}

#[derive(Args)]
pub struct Change {
    #[arg(required = true)]
    tasks: Vec<String>,
    /// Kept after the status
    #[arg(long)]
    reason: Option<String>,
    /// Even if it waits, has outstanding children or is held by another
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct List {
    /// open, in_progress, waiting, blocked, paused, done or cancelled
    #[arg(long, value_delimiter = ',')]
    status: Vec<String>,
    /// Has this label; may be repeated
    #[arg(long, value_delimiter = ',')]
    label: Vec<String>,
    /// Has this type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Has this priority
    #[arg(long)]
    priority: Option<String>,
    /// Is held by this name
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Is a child of this task
    #[arg(long, value_name = "TASK")]
    parent: Option<String>,
    /// Closed and archived tasks too
    #[arg(long)]
    all: bool,
    /// Archived tasks only
    #[arg(long)]
    archived: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Fields (an empty value clears one)")]
pub struct Fields {
    /// Such as 45m or 1h 30m
    #[arg(long, short)]
    estimate: Vec<String>,
    /// 0 (most urgent) to 4
    #[arg(long, short)]
    priority: Vec<String>,
    /// The place in the roster
    #[arg(long, allow_negative_numbers = true)]
    sequence: Vec<String>,
    /// A word, such as bug or epic
    #[arg(long = "type", value_name = "TYPE")]
    kind: Vec<String>,
    /// Words
    #[arg(long, alias = "label")]
    labels: Vec<String>,
    /// A date or a time
    #[arg(long, value_name = "TIME")]
    defer_until: Vec<String>,
    /// Tasks that must close first
    #[arg(long, value_name = "TASKS")]
    needs: Vec<String>,
    /// The task that contains this one
    #[arg(long, value_name = "TASK")]
    parent: Vec<String>,
    /// Where it was found
    #[arg(long, value_name = "TASKS")]
    discovered_from: Vec<String>,
    /// Cross-references
    #[arg(long, value_name = "TASKS")]
    related: Vec<String>,
}

impl Fields {
    fn parse(self, session: &Session) -> Result<Vec<(Field, Vec<String>)>> {
        let Self {
            estimate,
            priority,
            sequence,
            kind,
            labels,
            defer_until,
            needs,
            parent,
            discovered_from,
            related,
        } = self;
        let given = [
            estimate,
            priority,
            sequence,
            kind,
            labels,
            defer_until,
            needs,
            parent,
            discovered_from,
            related,
        ];
        let given = Field::ALL.into_iter().zip(given).filter(|(_, values)| !values.is_empty());
        given
            .map(|(field, values)| {
                Ok((field, field.parse(&values.join(", "), session.store.clock().zone())?))
            })
            .collect()
    }
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<()> {
        let set = |Change { tasks, reason, force }: Change, status: Status| {
            let reason = reason
                .map(|reason| text::join(reason.split_whitespace(), " "))
                .filter(|reason| !reason.is_empty());
            session.each(&tasks, |tx, id| status::set(tx, id, status, reason.clone(), force.into()))
        };
        let changed = match self {
            Self::Add { title, from, alias, description, fields } => {
                let mut items = match from {
                    Some(path) => {
                        plan::parse(&text::decode(&read_input(&path)?), session.store.clock().zone())?
                    }
                    None => {
                        let name = alias.as_deref().map(TaskRef::parse).transpose()?;
                        vec![Item {
                            title: title.join(" "),
                            description: description.unwrap_or_default(),
                            name,
                            ..Item::default()
                        }]
                    }
                };
                let fields = fields.parse(session)?;
                for item in items.iter_mut().filter(|item| item.parent.is_none()) {
                    item.fields.splice(..0, fields.clone());
                }
                return output.list(&session.write(|tx| ops::plan::add(tx, &items))?);
            }
            Self::Show { task } => {
                return output
                    .view(&session.read(|reader| Summary::load(reader, &task::lookup(reader, &task)?))?);
            }
            Self::List(List { status, label, kind, priority, owner, parent, all, archived }) => {
                let filter =
                    Filter { statuses: status, labels: label, kind, priority, owner, parent, all, archived };
                return output.view(&session.read(|reader| filter.apply(reader))?);
            }
            Self::Search { words } => {
                return output.view(&session.read(|reader| Hits::find(reader, &words.join(" ")))?);
            }
            Self::Edit { task, fields } => match fields.parse(session)? {
                fields if fields.is_empty() => vec![edit(session, &task)?],
                fields => session.each(&[task], |tx, id| definition::edit(tx, id, fields.clone()))?,
            },
            Self::Start(change) => set(change, Status::InProgress)?,
            Self::Done(change) => set(change, Status::Done)?,
            Self::Cancel(change) => set(change, Status::Cancelled)?,
            Self::Archive { closed: true, .. } => session.write(archive::remove_closed)?,
            Self::Archive { tasks, force, .. } => {
                session.each(&tasks, |tx, id| archive::remove(tx, id, force.into()))?
            }
            Self::Restore { tasks } => session.each(&tasks, archive::restore)?,
        };
        super::views::show_tasks(session, &changed, output)
    }
}

/// Opens `task.md` in the user's editor. Text that cannot be saved stays in its temporary file.
fn edit(session: &Session, name: &str) -> Result<TaskId> {
    let id = session.read(|reader| task::live(reader, task::lookup(reader, name)?.id))?.id;
    let file = File::Task(TaskDir::live(id), TaskEntry::File(TaskFile::Definition));
    let before = session.read(|reader| optional(tree::read(reader, &file)))?.unwrap_or_default();
    let failed = |error| Error::io("run the editor", &error);
    let mut draft =
        tempfile::Builder::new().prefix(&format!("task-{id}-")).suffix(".md").tempfile().map_err(failed)?;
    draft.write_all(&before).map_err(failed)?;
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    let script = format!("{} \"$1\"", editor.as_deref().unwrap_or("vi"));
    if !std::process::Command::new("sh")
        .args(["-c", &script, "sh"])
        .arg(draft.path())
        .status()
        .map_err(failed)?
        .success()
    {
        return Err(
            Kind::Unavailable.because("the editor failed, so nothing was saved", "check $VISUAL and $EDITOR")
        );
    }
    let saved = read_input(draft.path()).and_then(|after| {
        session.write(|tx| match optional(tree::read(tx, &file))?.unwrap_or_default() {
            _ if after == before => Ok(()),
            current if current != before => {
                Err(Kind::Busy.because("task.md changed while you were editing it", "edit it again"))
            }
            _ => tree::save(tx, &file, &after, Mode::Replace).map(drop),
        })
    });
    saved.map(|()| id).map_err(|mut error| {
        draft.disable_cleanup(true);
        error.fix = format!("{}; your text is in {}", error.fix, Path::display(draft.path()));
        error
    })
}
