use serde::Deserialize;
use structured_core::StructuredOutput;

fn read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
    u8::deserialize(deserializer)
}

#[derive(Deserialize, StructuredOutput)]
enum Note {
    Field(#[serde(deserialize_with = "read")] u8),
    #[serde(deserialize_with = "read")]
    Variant(u8),
}

#[derive(Deserialize, StructuredOutput)]
struct Borrowed<'a> {
    text: &'a str,
}

fn main() {}
