//! The supervisor's worker processes.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use super::protocol::{Order, WorkerReport};
use crate::model::run::ATTEMPT_VARIABLE;
use crate::model::{Error, Result, TaskId};
use crate::platform::programs;

pub struct Crew<'c> {
    pub workers: BTreeMap<TaskId, WorkerProcess>,
    /// Gives the command that starts a worker.
    command: &'c dyn Fn() -> io::Result<Command>,
    sender: Sender<(TaskId, Option<WorkerReport>)>,
    reports: Receiver<(TaskId, Option<WorkerReport>)>,
}

pub struct WorkerProcess {
    pub order: Order,
    pub title: String,
    /// The place of its agent among the run's.
    pub agent: usize,
    pub tokens: u64,
    /// Whether it has made its last report.
    pub has_reported: bool,
    child: Child,
}

impl<'c> Crew<'c> {
    pub fn new(command: &'c dyn Fn() -> io::Result<Command>) -> Self {
        let (sender, reports) = mpsc::channel();
        Self { workers: BTreeMap::new(), command, sender, reports }
    }

    pub fn start(&mut self, order: Order, title: String, agent: usize) -> Result<()> {
        let start = || {
            let mut command = (self.command)()?;
            command
                .env(ATTEMPT_VARIABLE, &order.job.id)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            programs::without_terminal(&mut command).spawn()
        };
        let mut child = start().map_err(|error| Error::io("start a worker", &error))?;
        let task = order.job.task;
        // If it has died, the end of its output shows that.
        let line = serde_json::to_string(&order).unwrap_or_default();
        let _ = child.stdin.as_mut().map(|pipe| writeln!(pipe, "{line}"));
        let output = child.stdout.take();
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            for line in
                output.into_iter().flat_map(|pipe| BufReader::new(pipe).lines()).map_while(io::Result::ok)
            {
                if let Ok(report) = serde_json::from_str(&line) {
                    let _ = sender.send((task, Some(report)));
                }
            }
            let _ = sender.send((task, None));
        });
        self.workers
            .insert(task, WorkerProcess { order, title, agent, tokens: 0, has_reported: false, child });
        Ok(())
    }

    /// The next report of a task's worker, if one comes in time. The report is `None` once that worker has ended.
    pub fn listen(&self, patience: Duration) -> Option<(TaskId, Option<WorkerReport>)> {
        self.reports.recv_timeout(patience).ok()
    }

    pub fn dismiss(&mut self, task: TaskId) -> Option<WorkerProcess> {
        let mut worker = self.workers.remove(&task)?;
        let _ = worker.child.wait();
        Some(worker)
    }

    /// Work that is finished is still tested and landed.
    pub fn stop_agents(&mut self) {
        for pipe in self.workers.values_mut().filter_map(|worker| worker.child.stdin.as_mut()) {
            let _ = writeln!(pipe);
        }
    }

    pub fn stop_all(&mut self) {
        for worker in self.workers.values_mut() {
            worker.child.stdin = None;
        }
    }
}
