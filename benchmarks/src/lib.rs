//! Generated inputs, and a stopwatch that gives ratios from one run.

pub mod inputs;
pub mod types;

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Something to time. What it returns is dropped inside the timing.
pub type Contender<'a> = Box<dyn FnMut() + 'a>;

/// Wraps `work` so that the compiler cannot skip it.
pub fn contender<'a, T>(mut work: impl FnMut() -> T + 'a) -> Contender<'a> {
    Box::new(move || drop(black_box(work())))
}

/// The seconds that each contender takes: its best of many short batches, run in turns so that all see the same machine.
pub fn race(contenders: &mut [Contender<'_>]) -> Vec<f64> {
    const BATCH: Duration = Duration::from_micros(300);
    let time = |contender: &mut Contender<'_>, runs: u32| {
        let started = Instant::now();
        (0..runs).for_each(|_| contender());
        started.elapsed() / runs
    };
    let warm = contenders.iter_mut().map(|contender| time(contender, 1).min(time(contender, 1)));
    let runs: Vec<_> = warm.map(|once| BATCH.div_duration_f64(once).clamp(1.0, 10_000.0) as u32).collect();
    let (mut best, started, mut rounds) = (vec![f64::MAX; runs.len()], Instant::now(), 0);
    while rounds < 8 || started.elapsed() < Duration::from_millis(700) {
        for ((contender, runs), best) in contenders.iter_mut().zip(&runs).zip(&mut best) {
            let started = Instant::now();
            (0..*runs).for_each(|_| contender());
            *best = best.min(started.elapsed().as_secs_f64() / f64::from(*runs));
        }
        rounds += 1;
    }
    best
}

/// Whether the command line asks for the row `name`. With no filter, it asks for all.
pub fn is_wanted(name: &str) -> bool {
    let mut filters = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).peekable();
    filters.peek().is_none() || filters.any(|filter| name.contains(&filter))
}
