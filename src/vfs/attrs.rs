//! Exact sizes and times.

use super::Vfs;
use super::resume::Git;
use crate::commands::Runner;
use crate::model::task::name::{IGNORE_ALL, TaskEntry};
use crate::model::time::Time;
use crate::model::{Kind, Result};
use crate::platform::Thread;
use crate::tree::{self, Dir, File, Node, Stat};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attr {
    pub size: u64,
    pub mtime: Time,
}

impl Vfs {
    /// `inode` is given where the caller may be asking about a file that it has open.
    pub fn attr(&self, thread: Thread, node: &Node, inode: Option<u64>) -> Result<Attr> {
        let now = self.now();
        match node {
            Node::File(file) => self.file_attr(thread, file, inode).inspect_err(|error| {
                if error.kind == Kind::NotFound && matches!(file, File::Task(_, TaskEntry::Notes)) {
                    self.remember_absent(thread, file);
                }
            }),
            Node::Link(id) => Ok(Attr { size: link_target(*id).len() as u64, mtime: now }),
            Node::Dir(dir) => match self.read_store(|reader| tree::stat_dir(reader, dir)) {
                // The root must stay readable when the store is unreachable, so that `errors` can be opened.
                Err(_) if *dir == Dir::Root => Ok(now),
                other => other,
            }
            .map(|mtime| Attr { size: 0, mtime }),
        }
    }

    /// The file as anyone who has not opened it sees it, but for git's part of `resume` and `summary`.
    pub fn current(&self, file: &File) -> Result<Attr> {
        self.current_for(&self.runner, file, Git::LastAnswers)
    }

    fn current_for(&self, runner: &Runner, file: &File, git: Git) -> Result<Attr> {
        let now = self.now();
        let stat = match file {
            File::View(view) => self.generate(runner, *view, git)?.stat,
            File::Task(dir, TaskEntry::Summary) => {
                self.views.summaries.generate(runner, dir, git).map(|(content, at)| Stat::of(&content, at))?
            }
            File::Format => Stat::of(&tree::format_file(), now),
            File::Ignore(_) => Stat::of(IGNORE_ALL.as_bytes(), now),
            File::Next => Stat::of(&self.views.next.lock(), now),
            File::Version(path) => self.read_store(|reader| {
                let known = self.views.versions.lock().find(reader, path)?;
                known.map_or_else(
                    || tree::stat(reader, file),
                    |(size, at)| Ok(Stat { size, at, version: size }),
                )
            })?,
            _ => self.read_store(|reader| tree::stat(reader, file))?,
        };
        // Each session's `resume` has its own content, and so its own time.
        let session = runner.caller().session.as_ref().map_or("", |session| &session.name);
        Ok(Attr { size: stat.size, mtime: self.mtimes.lock().mtime(&format!("{file}{session}"), stat, now) })
    }

    fn file_attr(&self, thread: Thread, file: &File, inode: Option<u64>) -> Result<Attr> {
        let path = file.to_string();
        let current = match self.is_hidden(thread, &path) {
            true => Err(Kind::NotFound.because(format!("{path} was just removed"), "create it again")),
            false if self.notifier.get() == Some(&thread) => self.current(file),
            false => {
                self.reader_of(thread, file).and_then(|runner| self.current_for(&runner, file, Git::Fresh))
            }
        };
        let mut handles = self
            .handles_where(|handle| *handle.path == path || Some(handle.identity.inode) == inode)
            .into_iter()
            .map(|(_, handle)| handle);
        let (attr, handle) = match current {
            Ok(attr) => {
                let pid = std::cell::LazyCell::new(|| self.processes.pid(thread));
                (
                    attr,
                    handles.find(|handle| {
                        handle.opener_holds && handle.opener.is_some() && handle.opener == *pid
                    }),
                )
            }
            Err(error) if error.kind == Kind::NotFound => {
                let held = || {
                    handles.find(|handle| Some(handle.identity.inode) == inode && self.holds(thread, handle))
                };
                let handle = self.pending(thread, file).or_else(held).ok_or(error)?;
                (Attr { size: 0, mtime: self.now() }, Some(handle))
            }
            Err(error) => return Err(error),
        };
        let size = handle.and_then(|handle| self.own_size(&handle.file, &mut handle.state.lock(), attr.size));
        Ok(Attr {
            size: size.or_else(|| self.written_size(thread, file, &path)).unwrap_or(attr.size),
            ..attr
        })
    }

    pub fn read_link(&self, node: &Node) -> Result<String> {
        match node {
            Node::Link(id) => Ok(link_target(*id)),
            _ => Err(Kind::Invalid.because("this is not a link", "read it as a file")),
        }
    }
}

fn link_target(id: crate::model::TaskId) -> String {
    format!("../../tasks/{id}")
}
