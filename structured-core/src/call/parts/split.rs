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
        let mut covered = 0;
        for (cut, chunk) in splitter(size - overlap).chunk_indices(own) {
            let start = overlap_start(&own[..cut], overlap).min(covered);
            covered = cut + word_start(&own[cut..], tail(chunk, overlap)..chunk.len());
            let span_start = characters - own[start..cut].chars().count();
            let span = Span { start: span_start, end: characters + own[cut..covered].chars().count(), message: None };
            characters += chunk.chars().count();
            if !chunk.trim().is_empty() {
                parts.push(Self { bytes: self.bytes.start + start..self.bytes.start + covered, span });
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
    let start = tail(before, overlap);
    let window = &before[start..];
    let first_piece = || word_start(window, 0..splitter(overlap / 3).chunks(window).next().map_or(0, str::len));
    start + window.find('\n').map_or_else(first_piece, |line_break| line_break + 1)
}

/// Where the last `count` characters of `text` start.
fn tail(text: &str, count: usize) -> usize {
    text.char_indices().rev().take(count).last().map_or(text.len(), |(offset, _)| offset)
}

/// The end of `leeway`, moved back within it to a space. The splitter takes `2025-03-03` and `-5` for several words.
fn word_start(text: &str, leeway: Range<usize>) -> usize {
    let is_inside = text[leeway.end..].starts_with(|next: char| next.is_ascii_graphic());
    let space = text[leeway.clone()].rfind(|last: char| last.is_ascii_whitespace()).filter(|_| is_inside);
    space.map_or(leeway.end, |space| leeway.start + space + 1)
}
