//! Cuts a text at paragraphs, lines, sentences or words, whichever are the largest that fit.

use std::ops::Range;

use text_splitter::{ChunkConfig, TextSplitter};

use crate::field::Span;

/// A part starts with the end of the one before it, so that what a cut goes through is whole in one of the two.
const OVERLAP_DIVISOR: usize = 5;
const MAX_OVERLAP_CHARS: usize = 2000;
/// If a part this short is too much for a model, the text is not the cause.
const MIN_HALVED_CHARS: usize = 100;

#[derive(Clone)]
pub(super) struct Part {
    pub bytes: Range<usize>,
    /// The same in characters.
    pub span: Span,
}

impl Part {
    pub fn whole(text: &str) -> Self {
        Self { bytes: 0..text.len(), span: Span { start: 0, end: text.chars().count(), message: None } }
    }

    pub fn characters(&self) -> usize {
        self.span.end - self.span.start
    }

    /// Its parts of at most `size` characters, apart from blank ones. `text` is the whole text.
    pub fn split(&self, text: &str, size: usize) -> Vec<Self> {
        let own = &text[self.bytes.clone()];
        let overlap = (size / OVERLAP_DIVISOR).min(MAX_OVERLAP_CHARS);
        let mut parts = Vec::new();
        let mut characters = self.span.start;
        for (cut, chunk) in splitter(size - overlap).chunk_indices(own) {
            let start = overlap_start(&own[..cut], overlap);
            let span_start = characters - own[start..cut].chars().count();
            characters += chunk.chars().count();
            if !chunk.trim().is_empty() {
                let bytes = self.bytes.start + start..self.bytes.start + cut + chunk.len();
                parts.push(Self { bytes, span: Span { start: span_start, end: characters, message: None } });
            }
        }
        parts
    }
}

/// The size at which to split a text of `length` characters that was too much, unless it is short already.
pub(super) fn smaller(length: usize) -> Option<usize> {
    // With the overlap taken off, this leaves a little over half.
    (length > MIN_HALVED_CHARS).then_some(length / 10 * 7)
}

fn splitter(size: usize) -> TextSplitter<text_splitter::Characters> {
    TextSplitter::new(ChunkConfig::new(size.max(1)).with_trim(false))
}

/// Where the last `overlap` characters of `before` start with a line, or else with a sentence or a word. After a long
/// line there is no overlap, since half of one could pass for an item of its own.
fn overlap_start(before: &str, overlap: usize) -> usize {
    let start = before.char_indices().rev().take(overlap).last().map_or(before.len(), |(offset, _)| offset);
    let window = &before[start..];
    let first_piece = || splitter(overlap / 3).chunks(window).next().map_or(0, str::len);
    start + window.find('\n').map_or_else(first_piece, |line_break| line_break + 1)
}
