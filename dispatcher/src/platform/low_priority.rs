//! The threads for all requests but warnings. However busy they are, the lanes' own threads are
//! free, and the system gives those the processors first.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

pub(crate) struct LowPriority {
    pub handle: Handle,
    runtime: Option<Runtime>,
}

impl LowPriority {
    pub fn start() -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        // Only Linux has a priority for each thread. At 5 a thread gets a third of the usual share,
        // so it is never starved while it holds a lock that a warning needs.
        if cfg!(target_os = "linux") {
            let nice = rustix::process::getpriority_process(None)? + 5;
            builder.on_thread_start(move || _ = rustix::process::setpriority_process(None, nice));
        }
        let runtime = builder.thread_name("low-priority").enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }
}

impl Drop for LowPriority {
    fn drop(&mut self) {
        // A plain drop would block, which Tokio forbids inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
