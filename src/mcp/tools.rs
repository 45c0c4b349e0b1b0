//! The tools. Each translates its arguments to ops, and answers with a view.

use std::io::Write;
use std::path::Path;

use serde_json::Value;

use super::arguments::Arguments;
use crate::exchange::{export, import};
use crate::model::change::Scope;
use crate::model::field::Field;
use crate::model::id::TaskRef;
use crate::model::lease::Claim;
use crate::model::plan::Item;
use crate::model::state::Status;
use crate::model::time::{Span, Time};
use crate::model::{Error, Kind, Result, TaskId, name, text};
use crate::ops::{Force, Mode, archive, claim, context, definition, memory, plan, status, task};
use crate::store::{Actor, Existing, Reader, Store, Tx, write_whole};
use crate::tree::{self, File};
use crate::view::View;
use crate::view::list::Filter;
use crate::view::search::Hits;
use crate::view::summary::{Summary, quoted};
use crate::view::task_line::TaskLines;

pub struct Tool {
    pub name: &'static str,
    /// See [`schema`](super::arguments::schema).
    pub takes: &'static str,
    pub about: &'static str,
    pub run: fn(&Call) -> Result<String>,
}

const fn tool(
    name: &'static str,
    takes: &'static str,
    about: &'static str,
    run: fn(&Call) -> Result<String>,
) -> Tool {
    Tool { name, takes, about, run }
}

pub const TOOLS: &[Tool] = &[
    tool(
        "context_set",
        "key value agent?",
        "Save a key. task_#42_progress is task 42's breadcrumb",
        |call| {
            let (key, value) = (call.arguments.required("key")?, call.arguments.required("value")?);
            call.write(|tx| context::save(tx, &key, value.as_bytes(), Mode::Replace))
                .map(|()| format!("Saved {key}"))
        },
    ),
    tool("context_get", "key? pattern?", "Read a key, or those that match a glob", |call| {
        match call.arguments.text("key") {
            Some(key) => {
                call.read(|reader| Ok(text::decode(&tree::read(reader, &File::Key(key))?).into_owned()))
            }
            None => call.read(|reader| keys(reader, &call.arguments.required("pattern")?, Time::EARLIEST)),
        }
    }),
    tool("context_get_all", "pattern?", "Read all keys", |call| {
        call.read(|reader| {
            keys(reader, call.arguments.text("pattern").as_deref().unwrap_or("*"), Time::EARLIEST)
        })
    }),
    tool("context_delete", "key? pattern? agent?", "Delete a key, or those that match a glob", |call| {
        let deleted = call.write(|tx| match call.arguments.text("key") {
            Some(key) => context::delete(tx, &key).map(|()| 1),
            None => context::delete_matching(tx, &call.arguments.required("pattern")?).map(|keys| keys.len()),
        });
        Ok(format!("Deleted {}", text::count(deleted?, "key")))
    }),
    tool(
        "context_resume",
        "minutes_back#?",
        "Work under way and its next step, then recently saved keys",
        |call| {
            let back = Span::parse(call.arguments.text("minutes_back").as_deref().unwrap_or("60"))?;
            call.read(|reader| {
                let recent = keys(reader, "*", reader.now.minus(back))?;
                Ok(format!(
                    "{}\n## Keys saved in the last {back}\n{}",
                    View::Resume.generate(reader)?,
                    text::shorten(&recent, 10_000)
                ))
            })
        },
    ),
    tool("context_stats", "", "Count keys and their bytes", |call| {
        call.read(|reader| {
            let names = reader.names(Scope::Context, "")?;
            let sizes = names
                .iter()
                .map(|key| Ok(reader.stat(&Scope::Context.address(key))?.map_or(0, |stat| stat.size)));
            Ok(format!("{}, {} bytes", text::count(names.len(), "key"), sizes.sum::<Result<u64>>()?))
        })
    }),
    tool(
        "todo_create",
        "content description? estimate? priority? tags[]? needs[]? parent? discovered_from? alias?",
        "Make a task",
        |call| call.changing(|tx| plan::add(tx, &[item(tx, &call.arguments)?])),
    ),
    tool("todo_batch_create", "tasks{}", "Make tasks at once; each takes todo_create's arguments", |call| {
        let tasks = call.arguments.get("tasks").and_then(Value::as_array);
        let tasks = tasks
            .ok_or_else(|| Kind::Invalid.because("tasks is not an array", "give an array of objects"))?;
        let each = tasks.iter().map(|task| {
            Arguments::new(
                task.as_object()
                    .cloned()
                    .unwrap_or_else(|| [("content".to_owned(), task.clone())].into_iter().collect()),
            )
        });
        call.changing(|tx| {
            plan::add(tx, &each.map(|arguments| item(tx, &arguments)).collect::<Result<Vec<_>>>()?)
        })
    }),
    tool("todo_list", "status? tags[]? all!?", "List outstanding tasks, or those that match", |call| {
        let statuses: Vec<String> = call
            .arguments
            .text("status")
            .iter()
            .flat_map(|list| list.split(','))
            .map(str::to_owned)
            .collect();
        let all = call.arguments.flag("all") || statuses == ["all"];
        let filter = Filter {
            statuses: if statuses == ["all"] { Vec::new() } else { statuses },
            labels: call.arguments.words("tags"),
            all,
            ..Filter::default()
        };
        call.read(|reader| Ok(or_none(filter.apply(reader)?.to_string())))
    }),
    tool("todo_get", "task_id", "One task in full", |call| {
        call.read(|reader| {
            Ok(Summary::load(reader, &task::lookup(reader, &call.arguments.required("task_id")?)?)?
                .to_string())
        })
    }),
    tool("todo_next", "", "The first ready task", |call| {
        call.read(|reader| Ok(or_none(TaskLines::ready(reader, 1)?.to_string())))
    }),
    tool("todo_start", "task_id agent?", "Start a task", |call| call.act("start")),
    tool("todo_pause", "task_id reason? agent?", "Pause a task", |call| call.act("pause")),
    tool("todo_resume", "task_id agent?", "Go on with a paused task", |call| call.act("resume")),
    tool("todo_complete", "task_id agent?", "Mark a task done and delete its keys", |call| {
        call.act("complete")
    }),
    tool("todo_delete", "task_id agent?", "Cancel a task and archive it", |call| call.act("delete")),
    tool("todo_archive", "task_id? agent?", "Archive a task, or every closed one", |call| {
        match call.arguments.get("task_id") {
            Some(_) => call.act("archive"),
            None => call.changing(archive::remove_closed),
        }
    }),
    tool(
        "todo_update",
        "task_id content? status? note? estimate? priority? tags[]? needs[]? parent? agent?",
        "Change a task, or add a note",
        |call| call.act("update"),
    ),
    tool("todo_tag_add", "task_id tags[]", "Add labels", |call| call.act("tag_add")),
    tool("todo_tag_remove", "task_id tags[]", "Remove labels", |call| call.act("tag_remove")),
    tool(
        "todo_bulk",
        "task_ids[] action tags[]? agent?",
        "Apply start, pause, resume, complete, delete, archive, tag_add or tag_remove at once",
        |call| call.act(&call.arguments.required("action")?),
    ),
    tool(
        "todo_claim",
        "agent task_id? lease?",
        "Claim a task, or the first ready one. Claiming again renews",
        |call| {
            let name = call.actor.name.clone().map_or_else(|| call.arguments.required("agent"), Ok)?;
            let request =
                Claim::new(&name, call.arguments.text("lease").as_deref().map(Span::parse).transpose()?)?;
            call.changing(|tx| match call.arguments.text("task_id") {
                Some(name) => task::lookup(tx, &name)
                    .and_then(|task| claim::claim(tx, task.id, &request).map(|()| vec![task.id])),
                None => claim::claim_next(tx, &request).map(|id| vec![id]),
            })
        },
    ),
    tool("todo_heartbeat", "agent?", "Renew your leases", |call| {
        Ok(format!(
            "Renewed {}",
            text::count(call.store.renew(&call.actor, claim::heartbeat_all)?.len(), "lease")
        ))
    }),
    tool("todo_release", "task_id agent?", "Give up a claim", |call| call.act("release")),
    tool("roster", "", "The checklist", |call| call.read(|reader| View::Roster.generate(reader))),
    tool("project_status", "", "Counts by status, and the checklist", |call| {
        call.read(|reader| {
            Ok(format!("{}\n{}", View::Stats.generate(reader)?, View::Roster.generate(reader)?))
        })
    }),
    tool("project_dump", "path?", "Export everything to a new file", dump),
    tool("project_restore", "path", "Merge an export into the store", |call| {
        let source =
            import::Source::read(&Path::new(&call.actor.tree).join(call.arguments.required("path")?))?;
        call.write(|tx| Ok(source.apply(tx, false, &|| {})?.to_string()))
    }),
    tool("search", "query", "Find words in tasks, keys and memory", |call| {
        call.read(|reader| {
            Ok(or_none(
                text::shorten(&Hits::find(reader, &call.arguments.required("query")?)?.to_string(), 10_000)
                    .into_owned(),
            ))
        })
    }),
    tool("memory_save", "content name?", "Keep a lasting lesson", |call| {
        let (fact, name) = (call.arguments.required("content")?, call.arguments.text("name"));
        call.write(|tx| memory::remember(tx, &fact, name.as_deref(), None))
            .map(|file| format!("Saved {file}"))
    }),
    tool("memory_get", "name?", "Read a memory, or the index", |call| {
        let file = format!(
            "{}.md",
            call.arguments.text("name").as_deref().unwrap_or("MEMORY").trim_end_matches(".md")
        );
        name::check_permanent(&file)?;
        call.read(|reader| Ok(text::decode(&tree::read(reader, &File::Memory(file))?).into_owned()))
    }),
    tool("memory_delete", "name", "Forget a memory", |call| {
        call.write(|tx| memory::forget(tx, &call.arguments.required("name")?))
            .map(|file| format!("Deleted {file}"))
    }),
];

pub struct Call<'a> {
    pub store: &'a Store,
    pub actor: Actor,
    pub arguments: Arguments,
}

impl Call<'_> {
    fn read<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.store.read(&self.actor, read)
    }

    fn write<T>(&self, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.store.write(&self.actor, write)
    }

    /// Answers with the tasks as they now stand.
    fn changing(&self, change: impl FnOnce(&mut Tx) -> Result<Vec<TaskId>>) -> Result<String> {
        self.write(|tx| change(tx).and_then(|ids| Ok(or_none(TaskLines::of_ids(tx, &ids)?.to_string()))))
    }

    /// Does one thing to `task_id`, or to each of `task_ids`.
    fn act(&self, action: &str) -> Result<String> {
        let names = if self.arguments.get("task_ids").is_some() {
            self.arguments.words("task_ids")
        } else {
            vec![self.arguments.required("task_id")?]
        };
        self.changing(|tx| {
            let ids: Vec<TaskId> =
                names.iter().map(|name| Ok(task::lookup(tx, name)?.id)).collect::<Result<_>>()?;
            ids.iter().try_for_each(|id| act(tx, *id, action, &self.arguments)).map(|()| ids)
        })
    }
}

fn act(tx: &mut Tx, id: TaskId, action: &str, arguments: &Arguments) -> Result<()> {
    let set = |tx: &mut Tx, to: Status| status::set(tx, id, to, arguments.text("reason"), Force::No);
    match action {
        "start" | "resume" => set(tx, Status::InProgress),
        "pause" => set(tx, Status::Paused),
        "complete" => set(tx, Status::Done),
        "delete" if !task::live(tx, id)?.is_outstanding() => archive::remove(tx, id, Force::No),
        "delete" => set(tx, Status::Cancelled).and_then(|()| archive::remove(tx, id, Force::No)),
        "archive" => archive::remove(tx, id, Force::No),
        "release" => claim::release(tx, id, Force::No),
        "tag_add" | "tag_remove" => {
            let (mut labels, named) =
                (task::live(tx, id)?.labels, Field::Labels.parse(&arguments.required("tags")?, tx.zone())?);
            labels.retain(|label| !named.contains(label));
            labels.extend(named.into_iter().filter(|_| action == "tag_add"));
            definition::edit(tx, id, vec![(Field::Labels, labels)])
        }
        "update" => {
            definition::edit(tx, id, fields(tx, arguments)?)?;
            arguments.text("content").map_or(Ok(()), |title| definition::retitle(tx, id, &title))?;
            arguments.text("note").map_or(Ok(()), |note| {
                task::save_notes(tx, id, text::ended(&note).as_bytes(), Mode::Append)
            })?;
            arguments.text("status").map_or(Ok(()), |written| {
                Status::parse(&written).and_then(|(to, why)| status::set(tx, id, to, why, Force::No))
            })
        }
        _ => Err(Kind::Invalid
            .because(format!("there is no action {}", text::quote(action)), "use one that todo_bulk lists")),
    }
}

fn fields(reader: &Reader, arguments: &Arguments) -> Result<Vec<(Field, Vec<String>)>> {
    let given = |field: Field| {
        Some((
            field,
            arguments.text(&if field == Field::Labels {
                "tags".to_owned()
            } else {
                field.name().replace('-', "_")
            })?,
        ))
    };
    Field::ALL
        .into_iter()
        .filter_map(given)
        .map(|(field, written)| Ok((field, field.parse(&written, reader.zone())?)))
        .collect()
}

fn item(reader: &Reader, arguments: &Arguments) -> Result<Item> {
    Ok(Item {
        title: arguments.required("content")?,
        description: arguments.text("description").unwrap_or_default(),
        name: arguments.text("alias").as_deref().map(TaskRef::parse).transpose()?,
        fields: fields(reader, arguments)?,
        ..Item::default()
    })
}

fn keys(reader: &Reader, pattern: &str, since: Time) -> Result<String> {
    let mut page = String::new();
    for address in context::matching(reader, pattern)?.into_iter().map(|key| Scope::Context.address(key)) {
        if reader.stat(&address)?.is_some_and(|stat| stat.at >= since) {
            page.push_str(&format!(
                "{}:\n{}",
                address.name,
                quoted(&text::decode(&reader.value(&address)?.unwrap_or_default()))
            ));
        }
    }
    Ok(or_none(page))
}

fn or_none(page: String) -> String {
    if page.is_empty() { "None\n".to_owned() } else { page }
}

/// Never overwrites a file, since the path comes from a model.
fn dump(call: &Call) -> Result<String> {
    let stamp = call.store.clock().now().format("%Y%m%d-%H%M%S", call.store.clock().zone());
    let folder = call.store.location().file().and_then(Path::parent).unwrap_or(Path::new(&call.actor.tree));
    let path = call.arguments.text("path").map_or_else(
        || folder.join(format!("crumbfs-{stamp}.jsonl")),
        |path| Path::new(&call.actor.tree).join(path),
    );
    write_whole(&path, Existing::Refuse, |draft| {
        let mut out = std::io::BufWriter::new(draft);
        call.read(|reader| export::log(reader, &mut out))?;
        out.flush().map_err(|error| Error::io(format_args!("write {}", path.display()), &error))
    })?;
    Ok(format!("Wrote {}", path.display()))
}
