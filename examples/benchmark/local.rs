//! Measures the embedded model on the ticket example's own call. docs/local.md has the commands and the figures.
//!
//! The messages and their labels are model-written. The example's prompt was chosen on these same messages.

#[allow(dead_code, reason = "the example's `main` is not used")]
#[path = "../ticket.rs"]
mod ticket;

use std::error::Error;
use std::time::{Duration, Instant};

use structured_core::Provider;
use structured_providers::{Local, connect};

const SMALL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Category, amount in cents, message.
fn messages() -> Vec<[&'static str; 3]> {
    include_str!("messages.tsv").lines().filter_map(|line| Vec::from_iter(line.split('\t')).try_into().ok()).collect()
}

#[derive(Clone, Default)]
struct Score {
    time: Duration,
    tokens: u64,
    valid: u32,
    categories: u32,
    amounts: u32,
}

/// The providers take turns on each message, so that a change in the machine's load falls on all of them.
fn compare(providers: &[(&str, &dyn Provider)]) -> Result<(), Box<dyn Error>> {
    let draft = |provider, message| {
        ticket::draft(provider, message)
            .temperature(0.0)
            .max_attempts(1)
            .max_output_tokens(100)
            .with_report()
            .blocking()
    };
    // Loads each model, and fills its cache with the instructions.
    for (_, provider) in providers {
        if let Some(failure) = draft(*provider, "Hello.").err().as_ref().and_then(|error| error.provider_error()) {
            return Err(failure.clone().into());
        }
    }
    let (messages, mut scores) = (messages(), vec![Score::default(); providers.len()]);
    for [category, amount, message] in &messages {
        for ((_, provider), score) in providers.iter().zip(&mut scores) {
            let start = Instant::now();
            let result = draft(*provider, message);
            score.time += start.elapsed();
            match result {
                Ok((ticket, report)) => {
                    score.tokens += report.usage().output_tokens;
                    score.valid += 1;
                    score.categories += u32::from(format!("{:?}", ticket.category).to_lowercase() == *category);
                    score.amounts += u32::from(ticket.amount_cents == amount.parse().ok());
                }
                Err(error) => score.tokens += error.report().usage().output_tokens,
            }
        }
    }
    let count = messages.len();
    println!("|Model|ms per value|Time, relative|Tokens per value|Valid of {count}|Right category|Right amount|");
    for ((name, _), Score { time, tokens, valid, categories, amounts }) in providers.iter().zip(&scores) {
        let (each, relative) = (time.as_millis() / count as u128, time.div_duration_f64(scores[0].time));
        println!("|{name}|{each}|{relative:.2}|{}|{valid}|{categories}|{amounts}|", tokens / count as u64);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let (small, slow) = (Local::new(SMALL)?, Local::new(SMALL)?.token_by_token());
    let others = arguments.iter().map(|name| connect(name)).collect::<Result<Vec<_>, _>>()?;
    let mut providers: Vec<(&str, &dyn Provider)> = vec![(SMALL, &small), ("the same, token by token", &slow)];
    providers.extend(arguments.iter().zip(&others).map(|(name, provider)| (name.as_str(), &**provider)));
    compare(&providers)
}
