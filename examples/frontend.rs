//! Writes a folder of TypeScript types, Zod schemas and JSON Schema for a frontend.
//!
//! `cargo run --example frontend -- web/src/contracts`
#![allow(dead_code, reason = "the types are only exported")]

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Deserialize;
use structured_core::{Error, Export, StructuredOutput, Violation};

/// A support ticket drafted from a customer's message.
#[derive(Deserialize, StructuredOutput)]
#[serde(rename_all = "camelCase")]
struct Ticket {
    /// The problem in one short sentence.
    #[structured(trim, length(min = 1, max = 120))]
    summary: String,
    priority: Priority,
    #[structured(rule = on_a_weekday)]
    call_back_on: Option<jiff::civil::Date>,
}

/// What to do with a ticket.
#[derive(Deserialize, StructuredOutput)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Decision {
    /// Pay the customer back.
    Refund {
        #[structured(range(min = 1, max = 1_000_000))]
        cents: u32,
    },
    /// Hand it to a person.
    Escalate { priority: Priority },
}

#[derive(Deserialize, StructuredOutput)]
#[serde(rename_all = "lowercase")]
enum Priority {
    Low,
    Normal,
    Urgent,
}

fn on_a_weekday(day: &jiff::civil::Date) -> Result<(), Violation> {
    match day.weekday().to_monday_one_offset() {
        1..=5 => Ok(()),
        _ => Err(Violation::new("weekend", "nobody calls back at the weekend")),
    }
}

/// In an application, a test keeps the folder fresh: `assert_exported(&contracts(), "web/src/contracts")`.
fn contracts() -> Export {
    Export::new().with::<Ticket>().with::<Decision>()
}

fn run(folder: &Path) -> Result<(), Error> {
    for omission in contracts().write(folder)? {
        println!("{omission}");
    }
    println!("wrote {}", folder.display());
    Ok(())
}

fn main() -> ExitCode {
    let folder = std::env::args_os().nth(1).map_or_else(|| "target/contracts".into(), PathBuf::from);
    structured_examples::exit(run(&folder))
}

#[test]
fn the_folder_is_written_and_up_to_date() {
    let folder = std::env::temp_dir().join(format!("structured-example-{}", std::process::id()));
    run(&folder).unwrap();
    structured_core::testing::assert_exported(&contracts(), &folder);
    std::fs::remove_dir_all(folder).unwrap();
}
