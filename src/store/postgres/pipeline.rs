//! Talking to the server: deadlines, errors, and pipelining (sending requests without waiting for replies).
//!
//! The server answers in order, so a request whose reply is not needed yet can be sent together with the next
//! one. A transaction then costs one round trip for each read, and none for its writes.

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
use crate::store::driver::{TIMEOUT, locked};

type ServerReply<T> = std::result::Result<T, tokio_postgres::Error>;
pub type ServerRequest = Pin<Box<dyn Future<Output = ServerReply<()>> + Send>>;

/// With this many replies pending, it waits for them. That bounds the memory of an import.
const MAX_PENDING: usize = 1024;

/// When a server last timed out. Connecting just after that fails at once, so that a command which makes many
/// calls does not wait for each.
#[derive(Clone, Default)]
pub struct Outage(Arc<Mutex<Option<(Instant, Error)>>>);

pub struct Pipeline {
    /// Each with how long it may take.
    pending: RefCell<VecDeque<(Duration, ServerRequest)>>,
    /// Why a pipelined request failed. Its sender assumed that it succeeded, so only a rollback may follow
    /// it.
    failure: RefCell<Option<Error>>,
    is_lost: Cell<bool>,
    outage: Outage,
    /// The server's address, fit for a message.
    display_url: String,
    pub runtime: Runtime,
}

impl Pipeline {
    pub fn new(display_url: String, outage: &Outage) -> Result<Self> {
        if let Some((_, error)) = outage.0.lock().as_ref().filter(|(at, _)| at.elapsed() < TIMEOUT / 2) {
            return Err(error.clone());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            pending: RefCell::default(),
            failure: RefCell::default(),
            is_lost: Cell::new(false),
            outage: outage.clone(),
            display_url,
            runtime: runtime.map_err(|error| Error::io("connect", &error))?,
        })
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.get()
    }

    /// Queues a request to be sent with the next [`call`](Self::call). If the request fails, so does that
    /// call.
    pub fn send_later(
        &self,
        timeout: Duration,
        request: impl Future<Output = ServerReply<()>> + Send + 'static,
    ) -> Result<()> {
        self.check()?;
        let mut request: ServerRequest = Box::pin(request);
        if let Poll::Ready(reply) = self.queue(request.as_mut()) {
            return reply.map_err(|error| self.translate(&error));
        }
        self.pending.borrow_mut().push_back((timeout, request));
        if self.pending.borrow().len() < MAX_PENDING { Ok(()) } else { self.wait_for_pending() }
    }

    /// Sends a request behind those that are queued, and waits for all their answers.
    pub fn call<T>(&self, timeout: Duration, request: impl Future<Output = ServerReply<T>>) -> Result<T> {
        self.check()?;
        let mut request = pin!(request);
        let early = self.queue(request.as_mut());
        self.wait_for_replies()?;
        tracing::trace!("round trip");
        match early {
            Poll::Ready(reply) => reply.map_err(|error| self.translate(&error)),
            Poll::Pending => self.wait(timeout, request),
        }
    }

    /// Waits for the replies to all pipelined requests.
    pub fn wait_for_pending(&self) -> Result<()> {
        if !self.pending.borrow().is_empty() {
            tracing::trace!("round trip");
        }
        self.wait_for_replies()
    }

    fn wait_for_replies(&self) -> Result<()> {
        self.check()?;
        let mut pending = self.pending.take().into_iter();
        let result = pending.try_for_each(|(timeout, request)| self.wait(timeout, request));
        result.inspect_err(|error| drop(self.failure.replace(Some(error.clone()))))
    }

    /// Forgets the pipelined requests and any failure among them. Call it just before rolling them back.
    pub fn discard_pending(&self) {
        self.pending.take();
        self.failure.take();
    }

    /// Sends what is queued and takes in what has arrived, such as a hang-up, without waiting.
    pub fn poll_socket(&self) {
        // The first yield writes and polls the socket; the second reads what has arrived.
        self.runtime.block_on(async {
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
        });
    }

    pub fn unreachable(&self, why: &str) -> Error {
        self.is_lost.set(true);
        let cause = format!("cannot reach {}: {why}", self.display_url);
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

    fn wait<T>(&self, timeout: Duration, request: impl Future<Output = ServerReply<T>>) -> Result<T> {
        match self.runtime.block_on(async { tokio::time::timeout(timeout, request).await }) {
            Ok(reply) => reply.map_err(|error| self.translate(&error)),
            Err(_) => {
                let error = self.unreachable("it does not answer");
                *self.outage.0.lock() = Some((Instant::now(), error.clone()));
                Err(error)
            }
        }
    }

    fn translate(&self, error: &tokio_postgres::Error) -> Error {
        let Some(refusal) = error.as_db_error() else { return self.unreachable(&describe(error)) };
        match *refusal.code() {
            SqlState::LOCK_NOT_AVAILABLE => locked(),
            SqlState::DISK_FULL => {
                Kind::NoSpace.because("the server's disk is full", "free some space and save again")
            }
            SqlState::UNDEFINED_TABLE => Kind::NotFound.because(
                format!("there is no store at {}", self.display_url),
                "make one with `crumbfs mount` or `crumbfs init`; if it is there, have its owner GRANT you USAGE ON its SCHEMA",
            ),
            SqlState::INSUFFICIENT_PRIVILEGE if refusal.message().contains("owner") => {
                Kind::Forbidden.because(refusal.message(), "use the role that owns the store")
            }
            _ if refusal.severity() != "ERROR" => self.unreachable(refusal.message()),
            _ => Kind::Unavailable.because(
                format!("the server refused: {}", refusal.message()),
                "check its log and your role's rights",
            ),
        }
    }
}

pub fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}
