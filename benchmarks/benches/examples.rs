//! Choosing 8 examples among many, against the `bm25` crate with the `peers` feature.

use std::time::Instant;

use fastrand::Rng;
use structured_benchmarks::{Contender, contender, race};
use structured_core::testing::Scripted;
use structured_core::{Examples, Labels, StructuredOutput};

/// Made-up words, with letters and words about as unevenly common as they are in English.
struct Language {
    words: Vec<String>,
    rng: Rng,
}

impl Language {
    fn new() -> Self {
        let mut rng = Rng::with_seed(1);
        let mut word = |rank: usize| {
            let letter = |_| char::from(b"etaoinshrdlucmfwypvbgkjqxz"[(26.0 * rng.f64().powi(2)) as usize]);
            (0..2 + (rank + 1).ilog(4)).map(letter).collect()
        };
        Self { words: (0..50_000).map(&mut word).collect(), rng }
    }

    fn text(&mut self, words: usize) -> String {
        let word = |_| self.words[(self.words.len() as f64).powf(self.rng.f64()) as usize - 1].as_str();
        Vec::from_iter((0..words).map(word)).join(" ")
    }
}

#[cfg(feature = "peers")]
fn peer<'a>(rows: &[String], inputs: &'a [String]) -> Option<Contender<'a>> {
    #[derive(Default)]
    struct Words;
    impl bm25::Tokenizer for Words {
        fn tokenize(&self, text: &str) -> Vec<String> {
            text.split(' ').map(String::from).collect()
        }
    }
    let engine = bm25::SearchEngineBuilder::<u32, u32, Words>::with_tokenizer_and_corpus(Words, rows.to_vec()).build();
    Some(contender(move || Vec::from_iter(inputs.iter().map(|input| engine.search(input, 8)))))
}

#[cfg(not(feature = "peers"))]
fn peer<'a>(_: &[String], _: &'a [String]) -> Option<Contender<'a>> {
    None
}

fn main() {
    let mut language = Language::new();
    let provider = Scripted::new([""; 0]);
    println!(
        "| Rows | Words in each | Checking and indexing, s | One choice, ms | bm25 ÷ ours |\n|--:|--:|--:|--:|--:|"
    );
    for (count, words) in [(500, 12), (100_000, 12), (100_000, 100)] {
        let rows = Vec::from_iter((0..count).map(|_| language.text(words)));
        let inputs = Vec::from_iter((0..5).map(|_| language.text(words)));
        let started = Instant::now();
        let mut labels = Labels::new(usize::contract().unwrap());
        for (row, prompt) in rows.iter().enumerate() {
            labels.add(row, prompt, row).unwrap();
        }
        let examples = Examples::new(&labels);
        let indexing = started.elapsed().as_secs_f64();

        let ours = contender(|| {
            Vec::from_iter(inputs.iter().map(|input| usize::complete(&provider, input).examples(&examples)))
        });
        // With long rows the peer takes seconds for each choice.
        let peer = (words < 100).then(|| peer(&rows, &inputs)).flatten();
        let times = race(&mut Vec::from_iter([ours].into_iter().chain(peer)));
        let ratio = times.get(1).map(|peer| format!("{:.0}", peer / times[0])).unwrap_or_default();
        println!("| {count} | {words} | {indexing:.2} | {:.3} | {ratio} |", 1000.0 * times[0] / inputs.len() as f64);
    }
}
