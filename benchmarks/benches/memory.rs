//! The most memory that a 10 MB reply takes, beyond the value that it becomes.

use peak_alloc::PeakAlloc;
use serde_json::{Value, json};
use structured_benchmarks::inputs::Inputs;
use structured_benchmarks::is_wanted;
use structured_benchmarks::types::{Cell, Document, Invoice, Stock};
use structured_core::testing::Scripted;
use structured_core::{Dialect, StructuredOutput};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The peak of `work` above what it leaves behind, as a multiple of `text`.
fn peak<T>(text: &str, work: impl FnOnce() -> T) -> String {
    HEAP.reset_peak_usage();
    let _kept = work();
    format!("{:.1}", (HEAP.peak_usage() - HEAP.current_usage()) as f64 / text.len() as f64)
}

fn row<T: StructuredOutput + Send>(name: &str, value: impl FnOnce() -> Value) {
    if !is_wanted(name) {
        return;
    }
    let value = value();
    let text = value.to_string();
    let whole = peak(&text, || T::from_json(&text).unwrap());
    let streamed = peak(&text, || {
        let mut reader = T::reader();
        text.as_bytes().chunks(16).for_each(|piece| reader.push(piece).unwrap());
        reader.finish().unwrap()
    });
    let wire = T::contract().unwrap().lower(&Dialect::OPENAI).unwrap().encode(&value).unwrap().to_string();
    let call = peak(&wire, || {
        let provider = Scripted::new([&*wire]).dialect(Dialect::OPENAI);
        let limits = structured_core::Limits { max_bytes: 64 << 20, ..Default::default() };
        T::complete(&provider, "x").limits(limits).blocking().unwrap()
    });
    println!("| {name} | {whole} | {streamed} | {call} |");
}

fn main() {
    const BYTES: usize = 10_000_000;
    println!("| Peak memory ÷ text | `from_json` | `reader` | a call with lowering |\n|---|--:|--:|--:|");
    let inputs = &mut Inputs::default();
    row::<Vec<Invoice>>("invoices", || inputs.invoices(BYTES));
    row::<Document>("CJK with escapes", || inputs.document(BYTES / 600));
    row::<Vec<Cell>>("untagged unions", || inputs.list(BYTES / 32, Inputs::cell));
    row::<Stock>("maps", || inputs.stock(BYTES / 300));
    row::<Vec<u8>>("one-digit numbers", || json!(vec![7; BYTES / 2]));
}
