//! Lock requests that must wait. Each waits on a thread of its own, so that no number of them stops the mount.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fuser::{Errno, ReplyEmpty, RequestId};
use parking_lot::Mutex;

use super::errno::answer;
use crate::fuse::server::mount::Mount;
use crate::platform::Thread;
use crate::vfs::LockRequest;

/// Nothing tells of an unlock in another mount.
const POLL: Duration = Duration::from_millis(5);
/// The kernel reports a last close only after that call has returned. So a lock that is asked not to wait still
/// waits this long, for a holder that has already gone.
const LATE_RELEASE: Duration = Duration::from_millis(30);

/// For each request that waits, whether its caller has been signalled.
#[derive(Default)]
pub struct LockWaits(Arc<Mutex<HashMap<RequestId, bool>>>);

impl LockWaits {
    pub fn lock(
        &self,
        mount: &Arc<Mount>,
        (id, thread): (RequestId, Thread),
        request: LockRequest,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let (mount, waits, began) = (Arc::clone(mount), Arc::clone(&self.0), Instant::now());
        match answer(|| mount.vfs.try_lock(thread, &request)) {
            Ok(true) => return reply.ok(),
            Err(errno) => return reply.error(errno),
            Ok(false) => waits.lock().insert(id, false),
        };
        let wait = move || {
            let result = loop {
                mount.vfs.wait_for_unlock(POLL);
                match answer(|| mount.vfs.try_lock(thread, &request)) {
                    Ok(false) if !may_wait && began.elapsed() > LATE_RELEASE => break Err(Errno::EAGAIN),
                    Ok(false) if may_wait && waits.lock().get(&id) == Some(&true) => break Err(Errno::EINTR),
                    Ok(false) => {}
                    other => break other,
                }
            };
            waits.lock().remove(&id);
            match result {
                Ok(_) => reply.ok(),
                Err(errno) => reply.error(errno),
            }
        };
        // If there is no thread to be had, dropping the reply fails the request.
        if std::thread::Builder::new().spawn(wait).is_err() {
            self.0.lock().remove(&id);
        }
    }

    pub fn interrupt(&self, id: RequestId) {
        self.0.lock().entry(id).and_modify(|is_signalled| *is_signalled = true);
    }
}
