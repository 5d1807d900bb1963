//! Shows a process's standard error as it comes, and keeps a copy.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::ChildStderr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::foreground::{CHUNK_BYTES, LONGEST_WAIT_FOR_OUTPUT, PAUSE};

pub struct ErrorLog {
    relay: JoinHandle<io::Result<()>>,
    /// Whether the relay is busy with a chunk, as opposed to waiting on a pipe that some leftover process holds open.
    is_writing: Arc<AtomicBool>,
}

impl ErrorLog {
    pub fn start(mut pipe: ChildStderr, mut file: File) -> Self {
        let is_writing = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&is_writing);
        let relay = thread::spawn(move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            let mut saved = Ok(());
            // It reads on whatever fails, because the tests would die of a closed pipe.
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                flag.store(true, Ordering::Relaxed);
                saved = saved.and(file.write_all(&buffer[..length]));
                io::stderr().write_all(&buffer[..length]).ok();
                flag.store(false, Ordering::Relaxed);
            }
            saved
        });
        Self { relay, is_writing }
    }

    /// Waits for the rest, once the process has ended. A slow screen may take its time.
    pub fn finish(self) -> io::Result<()> {
        let start = Instant::now();
        while !self.relay.is_finished() {
            if start.elapsed() > LONGEST_WAIT_FOR_OUTPUT && !self.is_writing.load(Ordering::Relaxed) {
                return Ok(());
            }
            thread::sleep(PAUSE);
        }
        self.relay.join().unwrap_or(Ok(()))
    }
}
