use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
#[structured(open)]
struct Aliased {
    #[serde(alias = "amt")]
    amount: u8,
}

#[derive(Deserialize, StructuredOutput)]
#[serde(deny_unknown_fields)]
#[structured(open)]
struct Contradictory {
    amount: u8,
}

#[derive(Deserialize, StructuredOutput)]
#[structured(open)]
struct Pair(u8, u8);

fn main() {}
