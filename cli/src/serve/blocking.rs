//! Keeps a costly schema from holding up other requests, at no cost to a cheap one.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A poll that takes longer than this counts as slow.
const MAX_QUICK_POLL: Duration = Duration::from_millis(2);

/// Decides whether a contract's calls are polled inside `block_in_place`. The flag says that the latest call was quick.
///
/// A poll may check a reply against a client's schema, which can be slow. `block_in_place` lets another thread serve
/// this thread's connections meanwhile. It costs more than an ordinary check, so it is skipped after a call with only
/// quick polls, until a poll is slow again.
#[derive(Default)]
pub(super) struct BlockingPolicy(AtomicBool);

impl BlockingPolicy {
    pub async fn run<F: Future>(&self, call: F) -> F::Output {
        let mut call = pin!(call);
        let mut was_quick = true;
        let output = poll_fn(|context| {
            let mut step = || {
                let started = Instant::now();
                let poll = call.as_mut().poll(context);
                if started.elapsed() > MAX_QUICK_POLL {
                    was_quick = false;
                    self.0.store(false, Relaxed);
                }
                poll
            };
            if self.0.load(Relaxed) { step() } else { tokio::task::block_in_place(step) }
        })
        .await;
        self.0.store(was_quick, Relaxed);
        output
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn a_new_or_slow_contracts_step_leaves_the_only_worker_free() {
        let slow = BlockingPolicy(true.into());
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
