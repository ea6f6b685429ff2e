//! Keeps a costly schema from holding up other requests, at no cost to a cheap one.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use futures_lite::{Stream, StreamExt, stream};

/// A poll that takes longer than this counts as slow.
const MAX_QUICK_POLL: Duration = Duration::from_millis(2);

/// Decides whether a contract's calls are polled inside `block_in_place`. The flag says that the latest call was quick.
///
/// A poll may check a reply against a client's schema, which can be slow. `block_in_place` lets another thread serve
/// this thread's connections meanwhile. It costs more than an ordinary check, so it is skipped after a call with only
/// quick polls, until a poll is slow again.
#[derive(Default)]
pub(super) struct BlockingPolicy(Arc<AtomicBool>);

impl BlockingPolicy {
    pub async fn run<F: Future>(&self, call: F) -> F::Output {
        let mut call = pin!(call);
        let mut polls = self.polls();
        let output = poll_fn(|context| polls.step(|| call.as_mut().poll(context))).await;
        polls.end();
        output
    }

    /// The same for a call that is streamed.
    pub fn watch<S: Stream + Unpin>(&self, mut events: S) -> impl Stream<Item = S::Item> + use<S> {
        let mut polls = self.polls();
        stream::poll_fn(move |context| {
            let event = ready!(polls.step(|| events.poll_next(context)));
            if event.is_none() {
                polls.end();
            }
            Poll::Ready(event)
        })
    }

    fn polls(&self) -> Polls {
        Polls { was_last_quick: Arc::clone(&self.0), is_quick: true }
    }
}

/// The polls of one call.
struct Polls {
    was_last_quick: Arc<AtomicBool>,
    is_quick: bool,
}

impl Polls {
    fn step<T>(&mut self, poll: impl FnOnce() -> T) -> T {
        let may_stay = self.was_last_quick.load(Relaxed);
        let timed = || {
            let started = Instant::now();
            let result = poll();
            if started.elapsed() > MAX_QUICK_POLL {
                self.is_quick = false;
                self.was_last_quick.store(false, Relaxed);
            }
            result
        };
        if may_stay { timed() } else { tokio::task::block_in_place(timed) }
    }

    fn end(&self) {
        self.was_last_quick.store(self.is_quick, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_new_or_slow_contracts_step_leaves_the_only_worker_free() {
        let slow = BlockingPolicy(Arc::new(true.into()));
        slow.run(async { std::thread::sleep(MAX_QUICK_POLL * 2) }).await;
        for policy in [BlockingPolicy::default(), slow] {
            let step = async {
                let (sender, receiver) = mpsc::channel();
                tokio::spawn(async move { sender.send(()) });
                receiver.recv_timeout(Duration::from_secs(30))
            };
            assert_eq!(tokio::spawn(async move { policy.run(step).await }).await.unwrap(), Ok(()));
        }
    }
}
