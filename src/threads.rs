//! The threads that all machines of a process share.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{mem, process, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// About what it costs to wake a thread and wait for it.
const WAKING: Duration = Duration::from_micros(40);

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// The pool, and the process that made it.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// Remembers whether a piece of work was last over too soon to be worth sharing.
#[derive(Debug, Default)]
pub(crate) struct Pace {
    is_brief: AtomicBool,
}

/// The position of the first item on which some work failed, and the reason.
pub(crate) type Failure<E> = (usize, E);

/// Does `work` on each item, on so many `threads` or on one for each core. After a failure, no more items are begun.
pub(crate) fn spread<I, E: Send>(
    threads: usize,
    pace: &Pace,
    items: I,
    work: impl Fn(I::Item) -> Result<(), E> + Sync,
) -> Result<(), Failure<E>>
where
    I: ExactSizeIterator + Send,
{
    spread_with(threads, pace, items, (&mut (), || ()), |(), item| work(item))
}

/// Like [`spread`], with some equipment for each thread: the caller's `own`, and a `fresh` one for each helper.
#[inline]
pub(crate) fn spread_with<I, S, E: Send>(
    threads: usize,
    pace: &Pace,
    items: I,
    (own, fresh): (&mut S, impl Fn() -> S + Sync),
    work: impl Fn(&mut S, I::Item) -> Result<(), E> + Sync,
) -> Result<(), Failure<E>>
where
    I: ExactSizeIterator + Send,
{
    let alone = |own: &mut S, items: I| {
        items.enumerate().try_for_each(|(position, item)| work(own, item).map_err(|cause| (position, cause)))
    };
    if threads == 1 || items.len() <= 1 {
        return alone(own, items);
    }
    let helpers = thread_count(threads).min(items.len()) - 1;
    let is_worth_sharing = helpers > 0 && !pace.is_brief.load(Ordering::Relaxed);
    let Some(pool) = is_worth_sharing.then(|| pool(helpers)).flatten() else {
        return pace.time(|| alone(own, items));
    };
    // Items are handed out in order, so all that come before a failure are finished.
    let queue = Mutex::new((items.enumerate(), None::<Failure<E>>));
    let lock = || queue.lock().expect("nothing panics under this lock");
    let next = || Some(lock()).filter(|queue| queue.1.is_none())?.0.next();
    let drain = |equipment: &mut S| {
        while let Some((position, item)) = next() {
            if let Err(cause) = work(equipment, item) {
                let failure = &mut lock().1;
                *failure = failure.take().filter(|&(earlier, _)| earlier < position).or(Some((position, cause)));
            }
        }
    };
    pool.in_place_scope(|scope| {
        (0..helpers).for_each(|_| scope.spawn(|_| drain(&mut fresh())));
        pace.time(|| drain(own));
    });
    lock().1.take().map_or(Ok(()), Err)
}

/// What a job's setting stands for: zero means one for each core.
pub(crate) fn thread_count(setting: usize) -> usize {
    if setting == 0 { *CORES } else { setting }
}

impl Pace {
    fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), work());
        self.is_brief.store(start.elapsed() < WAKING, Ordering::Relaxed);
        result
    }
}

/// A pool of at least `size` threads. Without one the caller works alone, which gives the same results.
fn pool(size: usize) -> Option<Arc<ThreadPool>> {
    // The child of a `fork` may have inherited this lock from a thread that it does not have.
    let mut slot = POOL.try_lock().ok()?;
    let process = process::id();
    // The child has none of its parent's threads either, so it must not wait for them or tell them to end.
    mem::forget(slot.take_if(|(owner, _)| *owner != process));
    if slot.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() < size) {
        let builder = ThreadPoolBuilder::new().num_threads(size).thread_name(|index| format!("ipujit-{index}"));
        *slot = Some((process, Arc::new(builder.build().ok()?)));
    }
    slot.as_ref().map(|(_, pool)| pool.clone())
}
