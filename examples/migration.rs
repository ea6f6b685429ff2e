//! A ticket that was stored under version 1, which had no priority, is loaded as version 2.
//!
//! `cargo run --example migration`

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use structured_core::{Error, StructuredOutput};

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 1)]
struct TicketV1 {
    summary: String,
}

#[derive(Debug, Serialize, Deserialize, StructuredOutput)]
#[structured(version = 2, previous = TicketV1)]
struct Ticket {
    summary: String,
    priority: Priority,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Priority {
    Normal,
    Urgent,
}

impl From<TicketV1> for Ticket {
    fn from(old: TicketV1) -> Self {
        Self { summary: old.summary, priority: Priority::Normal }
    }
}

const STORED: &str = r#"{"schemaVersion":1,"data":{"summary":"I was charged twice."}}"#;

fn run() -> Result<(), Error> {
    for change in TicketV1::contract()?.diff(Ticket::contract()?) {
        println!("changed: {change}");
    }

    let loaded = Ticket::from_stored(STORED)?;
    if let Some(version) = loaded.migrated_from {
        println!("migrated from {version}: {}", loaded.value.to_stored()?);
    }

    // A model's reply is never migrated: what it leaves out is an issue, and not a default.
    if let Err(error) = Ticket::from_reply(r#"{"summary":"I was charged twice."}"#) {
        println!("a fresh reply: {}", error.explain());
    }
    Ok(())
}

fn main() -> ExitCode {
    structured_examples::exit(run())
}

#[test]
fn version_1_gets_the_normal_priority() {
    run().unwrap();
    let loaded = Ticket::from_stored(STORED).unwrap();
    assert_eq!((loaded.value.priority, loaded.migrated_from), (Priority::Normal, Some(1)));
}
