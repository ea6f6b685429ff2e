//! What grounding, confidence and reading in parts add to a call, whose model answers at once.

use serde::Deserialize;
use serde_json::{Value, json};
use structured_benchmarks::{contender, race};
use structured_core::provider::{Profile, Reply, ReplyFuture, Request, Stop, Token};
use structured_core::{Contract, Provider, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
#[allow(dead_code)]
struct Payment {
    #[structured(grounded)]
    payee: String,
    #[structured(grounded)]
    amount: u32,
    #[structured(grounded, format = "date")]
    date: String,
}

const FILLER: &str = "The parties met on 3 May 2019 and, under clause 4.2, agreed that 1,500 units would do. ";

/// A line for each payment, with about 3,000 characters of other text after it.
fn ledger(payments: usize) -> String {
    let line = |row| format!("#{row}# Firm {row} Ltd was paid ${row}000.00 on March {}, 2025.\n", 1 + row % 28);
    (1..=payments).map(|row| format!("{}{}\n\n", line(row), FILLER.repeat(34))).collect()
}

/// Answers with the payments of the text that it is given.
struct Clerk(Profile);

impl Provider for Clerk {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        let text = &request.original_messages()[0].content;
        let payments = text.split('#').filter_map(|row| row.parse().ok()).map(|row: u32| {
            let date = format!("2025-03-{:02}", 1 + row % 28);
            json!({ "payee": format!("Firm {row} Ltd"), "amount": 1000 * row, "date": date })
        });
        let mut reply = Reply::new(Stop::Complete, Value::from_iter(payments).to_string());
        if request.logprobs {
            reply.tokens = reply.text.as_bytes().chunks(3).map(|bytes| Token::new(bytes, -0.1)).collect();
        }
        Box::pin(std::future::ready(Ok(reply)))
    }
}

fn main() {
    let mut profile = Profile::new("clerk", "clerk");
    profile.has_logprobs = true;
    let clerk = Clerk(profile);
    let grounded = Vec::<Payment>::contract().unwrap();
    let plain = grounded.schema().to_string().replace(r#""x-grounded":true"#, r#""x-grounded":false"#);
    let plain = Contract::from_schema(serde_json::from_str(&plain).unwrap()).unwrap();
    println!("| Fields | Text, MB | Plain, ms | Grounded, ms | With confidence, ms | In parts, ms |");
    println!("|--:|--:|--:|--:|--:|--:|");
    for payments in [4, 334, 3334] {
        let text = ledger(payments);
        let times = race(&mut [
            contender(|| plain.complete(&clerk, &*text).blocking().unwrap()),
            contender(|| grounded.complete(&clerk, &*text).blocking().unwrap()),
            contender(|| plain.complete(&clerk, &*text).confidence(true).blocking().unwrap()),
            contender(|| plain.complete(&clerk, &*text).in_parts(8000).blocking().unwrap()),
        ]);
        let times = Vec::from_iter(times.iter().map(|seconds| format!("{:.2}", 1000.0 * seconds)));
        println!("| {} | {:.2} | {} |", 3 * payments, text.len() as f64 / 1e6, times.join(" | "));
    }
}
