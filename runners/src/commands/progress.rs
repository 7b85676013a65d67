//! Showing how far a long command has come.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::outcome::complain;

/// How often a log, which cannot show a progress bar, gets a line instead.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A bar on a terminal, and a line now and then in a log. The bar is cleared on drop.
pub(super) struct Progress {
    pub bar: ProgressBar,
    /// What is counted, in the plural.
    unit: &'static str,
    logged: Mutex<Instant>,
}

impl Progress {
    pub(super) fn new(total: usize, unit: &'static str, message: &'static str) -> Self {
        let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(total as u64).with_style(style).with_message(message);
        bar.enable_steady_tick(Duration::from_millis(250));
        Self { bar, unit, logged: Mutex::new(Instant::now()) }
    }

    pub(super) fn advance(&self, steps: usize) {
        self.bar.inc(steps as u64);
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        if self.bar.is_hidden() && logged.elapsed() > LOG_INTERVAL {
            let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
            complain(format_args!("{done} of {total} {} done", self.unit));
            *logged = Instant::now();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
