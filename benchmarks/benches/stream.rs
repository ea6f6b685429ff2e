//! Streaming: its cost against one-shot serde_json, how that grows, and what early abort saves.

use futures_lite::future::block_on;
use serde_json::{Value, json};
use structured_benchmarks::inputs::Inputs;
use structured_benchmarks::types::{Cell, Document, Invoice};
use structured_benchmarks::{contender, is_wanted, race};
use structured_core::testing::Scripted;
use structured_core::{Dialect, StructuredOutput};

/// `text` in pieces of 4 to 16 bytes, which may end inside a character.
fn pieces(text: &str) -> Vec<&[u8]> {
    let (mut rest, mut rng) = (text.as_bytes(), Inputs::default().0);
    std::iter::from_fn(|| rest.split_off(..rng.usize(4..=16).min(rest.len())).filter(|piece| !piece.is_empty()))
        .collect()
}

fn streamed<T: StructuredOutput>(pieces: &[&[u8]]) -> T {
    let mut reader = T::reader().early_abort(true);
    for piece in pieces {
        reader.push(piece).unwrap();
        let partial = reader.partial();
        std::hint::black_box((partial.added_text(), partial.item_count()));
    }
    reader.finish().unwrap()
}

/// A row for an input of about 4 KB, 40 KB, 400 KB and 4 MB.
fn sizes<T: StructuredOutput>(name: &str, mut generate: impl FnMut(usize) -> Value) {
    if !is_wanted(name) {
        return;
    }
    let texts = [4_000, 40_000, 400_000, 4_000_000].map(|bytes| generate(bytes).to_string());
    let split = texts.each_ref().map(|text| pieces(text));
    let both = texts.iter().zip(&split).flat_map(|(text, pieces)| {
        [contender(|| streamed::<T>(pieces)), contender(|| serde_json::from_str::<T>(text).unwrap())]
    });
    let times = race(&mut both.collect::<Vec<_>>());
    let ratios: Vec<_> = times.chunks(2).map(|pair| format!("{:.1}", pair[0] / pair[1])).collect();
    let per_byte: Vec<_> = times.iter().step_by(2).zip(&texts).map(|(time, text)| time / text.len() as f64).collect();
    let growth = per_byte.windows(2).map(|pair| 10.0 * pair[1] / pair[0]).fold(0.0, f64::max);
    println!("| {name} | {} | {growth:.1} |", ratios.join(" | "));
}

/// The same through a call, which adds the provider's chunks, the events and the undoing of lowering.
fn through_a_call(inputs: &mut Inputs) {
    let lowered = Vec::<Invoice>::contract().unwrap().lower(&Dialect::OPENAI).unwrap();
    let texts = [40_000, 400_000].map(|bytes| lowered.encode(&inputs.invoices(bytes)).unwrap().to_string());
    let call = |text: &str| {
        let provider = Scripted::new([text]).dialect(Dialect::OPENAI).chunk_bytes(10);
        let mut stream = Vec::<Invoice>::complete(&provider, "x").stream();
        block_on(async { while std::hint::black_box(stream.next().await).is_some() {} });
        assert_eq!(provider.requests().len(), 1);
    };
    let times = race(&mut texts.each_ref().map(|text| contender(move || call(text))));
    let [small, large] = [0, 1].map(|index| times[index] * 1e9 / (texts[index].len() / 10) as f64);
    println!(
        "\nThrough `Call::stream` with lowering: a chunk costs {:.2} times as much at 400 KB as at 40 KB.",
        large / small
    );
}

fn early_abort(inputs: &mut Inputs) {
    let (mut written, mut read) = (0, 0);
    for _ in 0..1000 {
        let mut invoice = inputs.invoice(20);
        inputs.spoil(&mut invoice);
        let provider = Scripted::new([invoice.to_string()]).chunk_bytes(4);
        let mut stream = Invoice::complete(&provider, "x").max_attempts(1).stream();
        block_on(async { while stream.next().await.is_some() {} });
        (written, read) = (written + invoice.to_string().len(), read + provider.streamed_bytes());
    }
    println!(
        "Early abort saves {:.0}% of the output of 1,000 invoices with one violation each.",
        100.0 - 100.0 * read as f64 / written as f64
    );
}

fn main() {
    println!("| Streamed ÷ one-shot serde_json | 4 KB | 40 KB | 400 KB | 4 MB | Worst growth for 10 times the size |");
    println!("|---|--:|--:|--:|--:|--:|");
    let inputs = &mut Inputs::default();
    sizes::<Vec<Invoice>>("invoices", |bytes| inputs.invoices(bytes));
    sizes::<Vec<String>>("one long string", |bytes| json!([inputs.words(bytes / 7..bytes / 7 + 1)]));
    sizes::<Document>("CJK with escapes", |bytes| inputs.document(bytes / 600));
    sizes::<Vec<Cell>>("untagged unions", |bytes| inputs.list(bytes / 32, Inputs::cell));
    if is_wanted("call") {
        through_a_call(inputs);
        early_abort(inputs);
    }
}
