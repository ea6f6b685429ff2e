use serde::{Deserialize, Serialize};
use structured_core::StructuredOutput;

#[derive(Serialize, Deserialize, StructuredOutput)]
struct Unversioned;

#[derive(Deserialize, StructuredOutput)]
#[structured(version = 2, previous = Unversioned)]
struct NoConversion;

fn main() {
    let _ = Unversioned::from_stored("");
}
