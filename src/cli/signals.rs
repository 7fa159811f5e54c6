//! Holds off Ctrl-C while files are being put in place.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// Does `work` to its end, so that it can clear up after itself, and only then obeys a signal to stop.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let (is_over, received) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
    for signal in [SIGINT, SIGTERM] {
        // Where a handler cannot be set, the signal acts at once as it did before.
        _ = flag::register_conditional_default(signal, is_over.clone())
            .and_then(|_| flag::register_usize(signal, received.clone(), signal as usize));
    }
    let outcome = work();
    is_over.store(true, Ordering::SeqCst);
    if let signal @ 1.. = received.load(Ordering::SeqCst) {
        _ = low_level::emulate_default_handler(signal as i32);
    }
    outcome
}
