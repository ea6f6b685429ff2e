//! Cuts a text at paragraphs, lines, sentences or words, whichever are the largest that fit.

use std::ops::Range;

use text_splitter::{ChunkConfig, TextSplitter};

use crate::field::Span;

/// A part starts with the end of the one before it, so that what a cut goes through is whole in one of the two.
const OVERLAP_DIVISOR: usize = 5;
const MAX_OVERLAP_CHARS: usize = 2000;
/// If a part this short is too much for a model, the text is not the cause.
const MIN_HALVED_CHARS: usize = 100;
const SPACES: [char; 3] = [' ', '\t', '\n'];
const SEPARATORS: [char; 3] = [',', ';', '|'];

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

    /// Its start, as far as an `earlier` part has that too. `None` if that is blank.
    pub fn shared_with(&self, earlier: &Self, text: &str) -> Option<Self> {
        let bytes = self.bytes.start..earlier.bytes.end.min(self.bytes.end);
        let span = Span { end: earlier.span.end.min(self.span.end), ..self.span };
        (!text.get(bytes.clone())?.trim().is_empty()).then_some(Self { bytes, span })
    }

    /// Its parts of at most `size` characters, apart from blank ones. `text` is the whole text.
    pub fn split(&self, text: &str, size: usize) -> Vec<Self> {
        let own = &text[self.bytes.clone()];
        let overlap = (size / OVERLAP_DIVISOR).min(MAX_OVERLAP_CHARS);
        let mut parts = Vec::new();
        let mut characters = self.span.start;
        let mut covered = 0;
        let mut cut = 0;
        while let Some(chunk) = first_chunk(&own[cut..], size - overlap) {
            let sentence = open_sentence(&own[..cut], chunk, overlap).unwrap_or(cut);
            let start = overlap_start(&own[..cut], overlap).min(sentence).min(covered);
            covered = cut + word_start(&own[cut..], tail(chunk, overlap)..chunk.len());
            let span_start = characters - own[start..cut].chars().count();
            let span = Span { start: span_start, end: characters + own[cut..covered].chars().count(), message: None };
            characters += chunk.chars().count();
            if !chunk.trim().is_empty() {
                parts.push(Self { bytes: self.bytes.start + start..self.bytes.start + covered, span });
            }
            cut += chunk.len();
        }
        parts
    }
}

/// The size at which to split a text of `length` characters that was too much, unless it is short already.
pub(super) fn smaller(length: usize) -> Option<usize> {
    // With the overlap taken off, this leaves a little over half.
    (length > MIN_HALVED_CHARS).then_some(length / 10 * 7)
}

/// The start of `text`, up to the largest kind of boundary within `size` characters.
fn first_chunk(text: &str, size: usize) -> Option<&str> {
    let size = size.max(1);
    // The splitter would search the whole rest of a text for a sentence's end, once for each chunk.
    let seen = text.char_indices().nth(size.saturating_mul(2)).map_or(text.len(), |(offset, _)| offset);
    TextSplitter::new(ChunkConfig::new(size).with_trim(false)).chunks(&text[..seen]).next()
}

/// Where the last `overlap` characters of `before` start with a line, or else with a sentence or a word. After a long
/// line there is no overlap, since half of one could pass for an item of its own.
fn overlap_start(before: &str, overlap: usize) -> usize {
    let start = tail(before, overlap);
    let window = &before[start..];
    let first_piece = || next_word(window, first_chunk(window, overlap / 3).map_or(0, str::len));
    start + window.find('\n').map_or_else(first_piece, |line_break| line_break + 1)
}

/// Where a sentence starts that runs from the last `overlap` characters of `before` into `after`, as over a page break.
fn open_sentence(before: &str, after: &str, overlap: usize) -> Option<usize> {
    let start = tail(before, overlap);
    let window = before[start..].trim_end();
    let runs_on = window.ends_with(char::is_lowercase) && after.trim_start().starts_with(char::is_lowercase);
    Some(start + window.rfind(". ").filter(|_| runs_on)? + 2)
}

/// Where the last `count` characters of `text` start.
fn tail(text: &str, count: usize) -> usize {
    text.char_indices().rev().take(count).last().map_or(text.len(), |(offset, _)| offset)
}

/// Whether `offset` may be inside a value. The splitter takes `2025-03-03` for several words, and `1001,1002` for one.
fn is_inside_word(text: &str, offset: usize) -> bool {
    let is_ink = |character: char| character.is_ascii_graphic();
    text[..offset].ends_with(is_ink) && text[offset..].starts_with(is_ink)
}

/// The end of `leeway`, moved back within it to a space or else a separator.
fn word_start(text: &str, leeway: Range<usize>) -> usize {
    let before = &text[leeway.clone()];
    let gap = before.rfind(SPACES).or_else(|| before.rfind(SEPARATORS));
    gap.filter(|_| is_inside_word(text, leeway.end)).map_or(leeway.end, |gap| leeway.start + gap + 1)
}

/// `offset`, moved on past a space or else a separator.
fn next_word(text: &str, offset: usize) -> usize {
    let after = &text[offset..];
    let gap = after.find(SPACES).or_else(|| after.find(SEPARATORS));
    gap.filter(|_| is_inside_word(text, offset)).map_or(offset, |gap| offset + gap + 1)
}
