use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Note {
    text: String,
}

fn snapshot_is_not_the_value(snapshot: &structured_core::Snapshot<Note>) -> &Note {
    snapshot
}

fn outcome_is_not_the_value(outcome: &structured_core::Outcome<Note>) -> &Note {
    outcome
}

fn main() {}
