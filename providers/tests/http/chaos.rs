//! Many calls against a server that fails at random.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use structured_core::provider::Fault;
use structured_core::{AttemptOutcome, ErrorKind, Event, Provider, StructuredOutput};
use tokio::task::JoinSet;

use crate::apis::{APIS, Api, Says};
use crate::calls::{BAD, GOOD, Rating};
use crate::server::{Answer, Seen, Server, Then};

const CALLS: usize = 10_000;
const AT_ONCE: usize = 50;
const MAX_CALLS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Luck {
    Good,
    Invalid,
    Truncated,
    Reset,
    Cut,
    Stall,
    RateLimit,
    ServerError,
    Garbage,
    BadKey,
}

use Luck::*;

/// What each request of a call meets.
fn script(call: usize) -> [Luck; MAX_CALLS] {
    let mut random = fastrand::Rng::with_seed(call as u64);
    let common = [Good, Good, Invalid, Invalid, Invalid, Reset, Cut, Cut, RateLimit, ServerError];
    let rare = [Truncated, Stall, Garbage, BadKey];
    [(); MAX_CALLS].map(|()| if random.u8(..12) == 0 { rare[random.usize(..4)] } else { common[random.usize(..10)] })
}

fn answer(api: Api, seen: &Seen, luck: Luck) -> Answer {
    let says = |text, reason| api.answer(seen, Says::Text(text), reason);
    match luck {
        Good => says(GOOD, api.finished()),
        Invalid => says(BAD, api.finished()),
        Truncated => says(GOOD, api.limited()),
        Reset => Answer::nothing(Then::Reset),
        Cut => says(GOOD, api.finished()).shortened().then(Then::Close),
        Stall => says(GOOD, api.finished()).shortened().then(Then::Stall),
        RateLimit => Answer::json(429, json!({})).header("retry-after-ms", "1"),
        ServerError => Answer::json(200, api.error("overloaded")),
        Garbage => Answer::new(200, "text/html", "<html>"),
        BadKey => Answer::json(401, json!({})),
    }
}

/// How the call must end and after how many requests, by the documented policy and its defaults.
fn expected(script: &[Luck]) -> (Option<ErrorKind>, usize) {
    let mut invalid = 0;
    let mut outages_in_a_row = 0;
    for (requests, &luck) in (1..).zip(script) {
        invalid += usize::from(luck == Invalid);
        outages_in_a_row = if luck == Invalid { 0 } else { outages_in_a_row + 1 };
        let kind = match luck {
            Good => None,
            Truncated => Some(ErrorKind::Truncated),
            Invalid if invalid == 3 => Some(ErrorKind::Invalid),
            Garbage | BadKey => Some(ErrorKind::Provider),
            Stall if outages_in_a_row == 4 => Some(ErrorKind::Timeout),
            _ => {
                if outages_in_a_row < 4 {
                    continue;
                }
                Some(ErrorKind::Provider)
            }
        };
        return (kind, requests);
    }
    (Some(ErrorKind::Budget), script.len())
}

/// Runs one call, checks it against its script, and gives the number of its requests.
async fn check(provider: &dyn Provider, number: usize) -> usize {
    let call = Rating::complete(provider, format!("<<{number}>>"));
    let call = call.max_calls(MAX_CALLS as u32).backoff(Duration::from_millis(1)).with_report();
    let result = if number.is_multiple_of(2) {
        call.await
    } else {
        let mut stream = call.stream();
        loop {
            if let Event::End(result) = stream.next().await.expect("an end") {
                break result;
            }
        }
    };

    let (kind, report) = match &result {
        Ok((rating, report)) => {
            assert_eq!(rating.stars, 4);
            (None, report)
        }
        Err(error) => (Some(error.kind()), error.report()),
    };
    let script = script(number);
    assert_eq!((kind, report.attempts().len()), expected(&script), "{number}: {script:?} {result:?}");
    for (attempt, luck) in report.attempts().iter().zip(script) {
        let seen = attempt.error.as_ref().map_or(Ok(attempt.outcome), |error| Err(error.fault));
        let wanted = match luck {
            Good => Ok(AttemptOutcome::Accepted),
            Invalid => Ok(AttemptOutcome::Invalid),
            Truncated => Ok(AttemptOutcome::Truncated),
            Reset | Cut | ServerError => Err(Fault::Unavailable),
            Stall => Err(Fault::Timeout),
            RateLimit => Err(Fault::RateLimited),
            Garbage => Err(Fault::BadResponse),
            BadKey => Err(Fault::Credentials),
        };
        assert_eq!(seen, wanted, "{number}: {script:?}");
    }
    report.attempts().len()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "slow: waits out some hundreds of stalls"]
async fn ten_thousand_calls_each_end_in_their_right_state() {
    let received: Arc<Vec<AtomicUsize>> = Arc::new((0..CALLS).map(|_| AtomicUsize::new(0)).collect());
    let servers = APIS.map(|api| {
        let received = received.clone();
        Server::new(move |seen| {
            let body = seen.body.to_string();
            let number: usize = body.split_once("<<").unwrap().1.split_once(">>").unwrap().0.parse().unwrap();
            answer(api, seen, script(number)[received[number].fetch_add(1, SeqCst)])
        })
    });
    // Long enough that a busy machine is not taken for a stall.
    let connect =
        |(server, api): (&Server, Api)| server.builder(api.model()).timeout(Duration::from_secs(3)).connect().unwrap();
    let providers: Vec<_> = servers.iter().zip(APIS).map(connect).collect();

    let mut callers = JoinSet::new();
    for first in 0..AT_ONCE {
        let provider = providers[first % APIS.len()].clone();
        let received = received.clone();
        callers.spawn(async move {
            for number in (first..CALLS).step_by(AT_ONCE) {
                assert_eq!(check(&provider, number).await, received[number].load(SeqCst));
            }
        });
    }
    callers.join_all().await;
}
