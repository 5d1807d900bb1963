//! Keeps every core busy.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// With this many busy threads for each core, a test gets about a quarter of one.
const THREADS_PER_CORE: usize = 3;

/// The stress lasts until this is dropped. Threads do the work, so that nothing outlives this process.
pub struct Stress {
    is_over: Arc<AtomicBool>,
}

fn threads() -> usize {
    THREADS_PER_CORE * std::thread::available_parallelism().map_or(1, usize::from)
}

impl Stress {
    pub fn start() -> std::io::Result<Self> {
        let stress = Self { is_over: Arc::default() };
        for _ in 0..threads() {
            let is_over = Arc::clone(&stress.is_over);
            std::thread::Builder::new().spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::black_box(());
                }
            })?;
        }
        Ok(stress)
    }

    /// One shell command that runs `command` under the same stress, and exits as that does.
    pub fn around(command: &str) -> String {
        let start = format!(r#"for i in $(seq {}); do yes >/dev/null & set -- "$@" $!; done"#, threads());
        format!(r#"(set --; trap 'kill "$@"' EXIT; trap exit INT TERM; {start}; {command})"#)
    }
}

impl Drop for Stress {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}
