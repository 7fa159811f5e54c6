//! Runs guest code without the GIL, and stops it when a signal handler raises, as that of Ctrl-C does.
//!
//! Python runs handlers only on its main thread, and only when asked. So the calling thread must ask:
//! between turns if it runs the tile itself, or while it waits for the threads that run many.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use ipujit::Job;
use pyo3::prelude::*;

use crate::error::OrRaise;

/// Asking takes the GIL, for which a busy Python thread can make us wait 5 ms.
const POLL_PERIOD: Duration = Duration::from_millis(25);

thread_local! {
    static LAST_POLL: Cell<Instant> = Cell::new(Instant::now());
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// How the runs of one job hear of signals.
pub(crate) enum Signals {
    /// One tile runs on the calling thread. Starting another would cost more than a small launch.
    BetweenTurns,
    /// The flag tells the other threads to stop.
    WhileWaiting(Arc<AtomicBool>),
}

impl Signals {
    pub(crate) fn watch(job: Job) -> (Job, Self) {
        if job.tile_count() == 1 {
            return (job.cancel_when(|| LAST_POLL.get().elapsed() > POLL_PERIOD && poll()), Self::BetweenTurns);
        }
        let stop = Arc::new(AtomicBool::new(false));
        let signals = Self::WhileWaiting(stop.clone());
        (job.cancel_when(move || stop.load(Ordering::Relaxed)), signals)
    }

    /// Does `work`, which runs the watched job. What a signal handler raises replaces its result.
    pub(crate) fn run<T: Send>(&self, py: Python, work: impl FnOnce() -> ipujit::Result<T> + Send) -> PyResult<T> {
        LAST_POLL.set(Instant::now());
        let outcome = py.detach(|| match self {
            Self::BetweenTurns => work(),
            Self::WhileWaiting(stop) => wait_for(work, stop),
        });
        RAISED.take().map_or_else(|| outcome.or_raise(), Err)
    }
}

fn wait_for<T: Send>(work: impl FnOnce() -> T + Send, stop: &AtomicBool) -> T {
    stop.store(false, Ordering::Relaxed);
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _running = running;
            work()
        });
        while ended.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) && !stop.load(Ordering::Relaxed) {
            stop.store(poll(), Ordering::Relaxed);
        }
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Runs the handlers of pending signals, and says whether one raised.
fn poll() -> bool {
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    LAST_POLL.set(Instant::now());
    raised.map(|error| RAISED.set(Some(error))).is_some()
}
