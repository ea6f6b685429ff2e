use serde::Deserialize;
use structured_core::StructuredOutput;

fn wrong_value(_: &u8) -> bool {
    true
}

fn wrong_result(_: &str) -> Result<(), String> {
    Ok(())
}

#[derive(Deserialize, StructuredOutput)]
struct Note {
    #[structured(rule = wrong_value, rule = wrong_result)]
    text: String,
}

fn main() {}
