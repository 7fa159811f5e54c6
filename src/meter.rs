//! Shows how far a long run has come, on a terminal.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// A run that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(900);
const REDRAW: Duration = Duration::from_millis(100);

/// The progress of whichever run of a job is under way. It counts the steps that tiles have finished.
#[derive(Debug, Default)]
pub(crate) struct Meter(Mutex<Option<Reading>>);

#[derive(Debug)]
struct Reading {
    started: Instant,
    next_draw: Duration,
    /// How often the job is run from its start.
    rounds: u64,
    tiles: u64,
    done: u64,
    total: Option<u64>,
    bar: Option<ProgressBar>,
}

/// Clears the display when the outermost of nested runs ends.
pub(crate) struct Measuring(Option<Arc<Meter>>);

impl Meter {
    /// Starts to measure so many `rounds` of a job, unless they are part of a longer run.
    pub(crate) fn begin(self: &Arc<Self>, rounds: u64) -> Measuring {
        let mut reading = self.lock();
        let is_outermost = reading.is_none();
        let started = Instant::now();
        reading.get_or_insert(Reading { started, next_draw: DELAY, rounds, tiles: 1, done: 0, total: None, bar: None });
        Measuring(is_outermost.then(|| self.clone()))
    }

    /// Says how many steps each tile takes in a round, if that is known.
    pub(crate) fn expect(&self, steps: Option<u64>, tiles: usize) {
        if let Some(reading) = &mut *self.lock() {
            reading.tiles = tiles as u64;
            reading.total = steps.and_then(|steps| steps.checked_mul(reading.tiles)?.checked_mul(reading.rounds));
        }
    }

    pub(crate) fn advance(&self, done: usize) {
        let Some(reading) = &mut *self.lock() else { return };
        reading.done += done as u64;
        let elapsed = reading.started.elapsed();
        if elapsed >= reading.next_draw {
            reading.next_draw = elapsed + REDRAW;
            reading.draw(elapsed);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Reading>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Reading {
    fn draw(&mut self, elapsed: Duration) {
        let total = self.total.filter(|&total| total > 1);
        let template = match total {
            Some(_) => "{spinner} {wide_bar} {percent}%, {elapsed} so far, {eta} left",
            None => "{spinner} running for {elapsed}, in step {human_pos}",
        };
        let bar = self.bar.get_or_insert_with(|| ProgressBar::no_length().with_elapsed(elapsed));
        bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        total.into_iter().for_each(|total| bar.set_length(total));
        bar.set_position(if total.is_some() { self.done } else { self.done / self.tiles + 1 });
        bar.tick();
    }
}

impl Drop for Measuring {
    fn drop(&mut self) {
        if let Some(bar) = self.0.as_ref().and_then(|meter| meter.lock().take()?.bar) {
            bar.finish_and_clear();
        }
    }
}
