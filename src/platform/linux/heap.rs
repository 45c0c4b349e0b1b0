//! The daemon's use of glibc's allocator.
//!
//! By default, glibc returns a large view's memory to the kernel as soon as it is freed. Generating the view
//! again then spends a quarter of its time on page faults. But glibc never returns small objects, such as
//! forgotten inodes. So freed memory is kept for reuse, and all of it is returned every few seconds.

use std::time::{Duration, Instant};

const TRIM_EVERY: Duration = Duration::from_secs(3);

pub struct Heap {
    trimmed: Instant,
}

impl Heap {
    pub fn tuned() -> Self {
        #[cfg(target_env = "gnu")]
        // The mmap threshold stays below the size of fuser's 16 MiB buffers. They must come from `mmap`, so
        // that their unused pages are never touched.
        for (option, value) in
            [(libc::M_MMAP_THRESHOLD, 15 << 20), (libc::M_TRIM_THRESHOLD, 128 << 20), (libc::M_ARENA_MAX, 1)]
        {
            // SAFETY: it takes no pointer, and sets the option under the allocator's own lock.
            unsafe { libc::mallopt(option, value) };
        }
        Self { trimmed: Instant::now() }
    }

    pub fn tick(&mut self) {
        if self.trimmed.elapsed() >= TRIM_EVERY {
            self.trimmed = Instant::now();
            #[cfg(target_env = "gnu")]
            // SAFETY: it takes no pointer, and locks each arena that it trims.
            unsafe {
                libc::malloc_trim(0);
            }
        }
    }
}
