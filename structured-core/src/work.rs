//! The one meter for work whose cost a schema or a value can choose.
//!
//! A step is about 20 ns, or 16 bytes of memory. Costly code [`spend`]s steps and winds down once they run out, and
//! whoever set the allowance turns that into an error. The meter belongs to the thread, since it has to reach into
//! the `jsonschema` crate's callbacks.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::Value;

/// What any job may take, however small its input.
pub(crate) const BASE: usize = 4_000_000;
pub(crate) const BYTES_PER_STEP: usize = 16;
/// What writing out a node takes, apart from what is in it.
pub(crate) const WRITE_NODE: usize = 30;
/// What copying a node and going over it a few times takes, and the same for each field of an object.
pub(crate) const REWRITE_NODE: usize = 120;
pub(crate) const REWRITE_FIELD: usize = 60;
/// How often the [`Interrupt`] is checked.
const STEPS_BETWEEN_CHECKS: u64 = 1 << 14;

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
    static LIMIT: Cell<u64> = const { Cell::new(u64::MAX) };
    static NEXT_CHECK: Cell<u64> = const { Cell::new(0) };
    static INTERRUPT: RefCell<Interrupt> = const { RefCell::new(Interrupt::NEVER) };
}

/// Counts `steps`, and says whether the work may go on.
#[inline]
pub(crate) fn spend(steps: usize) -> bool {
    let spent = SPENT.get().wrapping_add(steps as u64);
    SPENT.set(spent);
    spent < NEXT_CHECK.get() || check_interrupt()
}

#[cold]
fn check_interrupt() -> bool {
    // This fails only while the thread is ending.
    if INTERRUPT.try_with(|interrupt| interrupt.borrow().is_triggered()).unwrap_or(false) {
        give_up();
    }
    NEXT_CHECK.set(LIMIT.get().min(SPENT.get() + STEPS_BETWEEN_CHECKS));
    !is_exhausted()
}

#[inline]
pub(crate) fn is_exhausted() -> bool {
    SPENT.get() >= LIMIT.get()
}

/// Ends the innermost allowance, if there is one.
pub(crate) fn give_up() {
    if LIMIT.get() < u64::MAX {
        LIMIT.set(0);
        NEXT_CHECK.set(0);
    }
}

/// All the steps that this thread has taken.
pub(crate) fn spent() -> u64 {
    SPENT.get()
}

/// Runs `job`, which may take `allowance` steps. `None` if it needed more, and so did less than the whole job.
#[inline]
pub(crate) fn within<T>(allowance: usize, job: impl FnOnce() -> T) -> Option<T> {
    struct Outer(u64);
    impl Drop for Outer {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let outer = Outer(LIMIT.get());
    LIMIT.set(outer.0.min(SPENT.get().saturating_add(allowance as u64)));
    NEXT_CHECK.set(NEXT_CHECK.get().min(LIMIT.get()));
    let result = job();
    (!is_exhausted()).then_some(result)
}

/// [`within`], for an allowance that several jobs share. `used` carries their steps from one to the next.
#[inline]
pub(crate) fn within_shared<T>(allowance: usize, used: &mut usize, job: impl FnOnce() -> T) -> Option<T> {
    let before = spent();
    let result = within(allowance.saturating_sub(*used), job);
    *used = used.saturating_add((spent() - before) as usize);
    result
}

/// What makes work pointless before its allowance is spent.
#[derive(Clone, Default)]
pub(crate) struct Interrupt {
    pub deadline: Option<Instant>,
    pub is_cancelled: Option<Arc<AtomicBool>>,
}

impl Interrupt {
    const NEVER: Self = Self { deadline: None, is_cancelled: None };

    pub fn is_triggered(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= Instant::now())
            || self.is_cancelled.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Runs `job`, whose allowances all end when the interrupt comes.
    pub fn guard<T>(&self, job: impl FnOnce() -> T) -> T {
        struct Outer(Interrupt);
        impl Drop for Outer {
            fn drop(&mut self) {
                INTERRUPT.set(std::mem::take(&mut self.0));
            }
        }
        let _outer = Outer(INTERRUPT.replace(self.clone()));
        job()
    }
}

/// What it takes to write `text` out. On its way to a provider it is copied several times.
pub(crate) fn of_text(text: &str) -> usize {
    text.len() / 4
}

/// What it takes to hash or compare `text`.
pub(crate) fn of_reading(text: &str) -> usize {
    text.len() / 64
}

/// What it takes to copy `value`.
pub(crate) fn of_value(value: &Value) -> usize {
    5 + match value {
        Value::String(text) => 2 + of_text(text),
        Value::Array(items) => items.iter().map(of_value).sum(),
        Value::Object(members) => members.iter().map(|(key, member)| 6 + of_text(key) + of_value(member)).sum(),
        _ => 0,
    }
}
