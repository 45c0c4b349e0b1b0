//! Talking to the server: deadlines, errors, and requests that are sent ahead of their answers.
//!
//! The server answers in order, so a request whose answer nobody needs yet can travel with the next one. A
//! transaction then costs one round trip for each thing that it must know, and none for what it writes.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;

use crate::model::{Error, Kind, Result};
use crate::store::{PATIENCE, locked};

type Answer<T> = std::result::Result<T, tokio_postgres::Error>;
type Request = Pin<Box<dyn Future<Output = Answer<()>> + Send>>;

/// With this many answers outstanding it waits for them, which bounds the memory of an import.
const AHEAD: usize = 128;

/// When a server last timed out. Connecting just after that fails at once, so that a command which makes many
/// calls does not wait for each.
#[derive(Clone, Default)]
pub struct Outage(Arc<Mutex<Option<(Instant, Error)>>>);

pub struct Wire {
    /// Each with how long it may take.
    ahead: RefCell<VecDeque<(Duration, Request)>>,
    /// Why a request that was sent ahead failed. Its sender took it for done, so only a rollback may follow it.
    failure: RefCell<Option<Error>>,
    is_lost: Cell<bool>,
    outage: Outage,
    /// The server's address, fit for a message.
    shown: String,
    pub runtime: Runtime,
}

impl Wire {
    pub fn new(shown: String, outage: &Outage) -> Result<Self> {
        if let Some((_, error)) = outage.0.lock().as_ref().filter(|(at, _)| at.elapsed() < PATIENCE / 2) {
            return Err(error.clone());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            ahead: RefCell::default(),
            failure: RefCell::default(),
            is_lost: Cell::new(false),
            outage: outage.clone(),
            shown,
            runtime: runtime.map_err(|error| Error::io("connect", &error))?,
        })
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.get()
    }

    pub fn awaits_answers(&self) -> bool {
        !self.ahead.borrow().is_empty()
    }

    /// Queues a request to leave with the next [`call`](Self::call), which fails if this does.
    pub fn send_ahead(
        &self,
        patience: Duration,
        request: impl Future<Output = Answer<()>> + Send + 'static,
    ) -> Result<()> {
        self.check()?;
        let mut request: Request = Box::pin(request);
        if let Poll::Ready(answer) = self.queue(request.as_mut()) {
            return answer.map_err(|error| self.translate(&error));
        }
        self.ahead.borrow_mut().push_back((patience, request));
        if self.ahead.borrow().len() < AHEAD { Ok(()) } else { self.settle() }
    }

    /// Sends a request behind those that are queued, and waits for all their answers.
    pub fn call<T>(&self, patience: Duration, request: impl Future<Output = Answer<T>>) -> Result<T> {
        self.check()?;
        let mut request = pin!(request);
        let early = self.queue(request.as_mut());
        self.settle()?;
        match early {
            Poll::Ready(answer) => answer.map_err(|error| self.translate(&error)),
            Poll::Pending => self.wait(patience, request),
        }
    }

    /// Waits for the answers to all that was sent ahead.
    pub fn settle(&self) -> Result<()> {
        self.check()?;
        let mut ahead = self.ahead.take().into_iter();
        let settled = ahead.try_for_each(|(patience, request)| self.wait(patience, request));
        settled.inspect_err(|error| drop(self.failure.replace(Some(error.clone()))))
    }

    /// Forgets what was sent ahead and how it went, when all of it is about to be taken back.
    pub fn forgive(&self) {
        self.ahead.take();
        self.failure.take();
    }

    /// Sends what is queued and takes in what has arrived, such as a hang-up, without waiting.
    pub fn exchange(&self) {
        // The first yield writes and asks the kernel for news; the second reads it.
        self.runtime.block_on(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
    }

    pub fn unreachable(&self, why: &str) -> Error {
        self.is_lost.set(true);
        let cause = format!("cannot reach {}: {why}", self.shown);
        Kind::Unavailable.because(cause, "check the server; a mount reconnects by itself")
    }

    fn check(&self) -> Result<()> {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    /// A request takes its place in the client's queue when it is first polled.
    fn queue<F: Future + ?Sized>(&self, request: Pin<&mut F>) -> Poll<F::Output> {
        let _runtime = self.runtime.enter();
        request.poll(&mut Context::from_waker(Waker::noop()))
    }

    fn wait<T>(&self, patience: Duration, request: impl Future<Output = Answer<T>>) -> Result<T> {
        match self.runtime.block_on(async { tokio::time::timeout(patience, request).await }) {
            Ok(answer) => answer.map_err(|error| self.translate(&error)),
            Err(_) => {
                let error = self.unreachable("it does not answer");
                *self.outage.0.lock() = Some((Instant::now(), error.clone()));
                Err(error)
            }
        }
    }

    fn translate(&self, error: &tokio_postgres::Error) -> Error {
        let Some(said) = error.as_db_error() else {
            let source = std::error::Error::source(error);
            return self
                .unreachable(&source.map_or(error.to_string(), |source| format!("{error}: {source}")));
        };
        match *said.code() {
            SqlState::LOCK_NOT_AVAILABLE => locked(),
            SqlState::DISK_FULL => {
                Kind::NoSpace.because("the server's disk is full", "free some space and save again")
            }
            SqlState::UNDEFINED_TABLE => Kind::NotFound.because(
                format!("there is no store at {}", self.shown),
                "make one with `crumbfs mount` or `crumbfs init`",
            ),
            _ if said.severity() != "ERROR" => self.unreachable(said.message()),
            _ => Kind::Unavailable.because(
                format!("the server refused: {}", said.message()),
                "check its log and your role's rights",
            ),
        }
    }
}
