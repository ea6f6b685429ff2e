use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
struct Note {
    #[structured(length(min = 5, max = 1), format = "phone")]
    a: String,
    #[structured(range(exclusive_min = 1, max = 1), multiple_of = 0)]
    b: u8,
    #[structured(pattern = "(", pattern = "^(?!admin)", schemes("HTTPS:"))]
    c: String,
    #[structured(each(each(trim)))]
    d: Vec<Vec<String>>,
}

fn main() {}
