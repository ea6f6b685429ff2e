//! Finds quotes in a text, however it is laid out and typeset.

use std::ops::Range;

use foldhash::HashMap;
use unicode_normalization::char::decompose_compatible;

use crate::text::boundary::{can_cut, is_inside_number, is_invisible, is_spaced_letter};
use crate::work;

pub(crate) fn is_quoted(quote: &str, text: &str) -> bool {
    let quote = quote.trim();
    // Most quotes are exact, and need no copy of the text.
    let is_exact = |(start, _)| can_cut(text, start) && can_cut(text, start + quote.len());
    !letters(quote).is_empty() && (text.match_indices(quote).any(is_exact) || !occurrences(&[quote], text).is_empty())
}

/// Each place of each quote, in the text's order, with the quote's index. One pass over the text finds them all.
pub(super) fn occurrences(quotes: &[&str], text: &str) -> Vec<(usize, Range<usize>)> {
    let quotes = Vec::from_iter(quotes.iter().map(|quote| letters(without_edges(quote))));
    let trie = Trie::new(&quotes);
    let letters = letters(text);
    // One character of the text can make several letters, and a quote takes all of them or none.
    let is_edge = |index: usize| match (index.checked_sub(1).map(|before| letters[before]), letters.get(index)) {
        (Some(before), Some(after)) => {
            before.offset != after.offset && (after.value == ' ' || can_cut(text, after.offset))
        }
        _ => true,
    };
    let mut found = Vec::new();
    for start in (0..letters.len()).filter(|start| trie.may_start(letters[*start]) && is_edge(*start)) {
        for (length, quote) in trie.prefixes(&letters[start..]) {
            let window = &letters[start..start + length];
            let has_same_hyphens = || window.iter().zip(&quotes[quote]).skip(1).all(|(a, b)| a.matches(*b));
            if is_edge(start + length) && has_same_hyphens() {
                found.push((quote, window[0].offset..text.ceil_char_boundary(window[length - 1].offset + 1)));
            }
        }
    }
    found
}

/// `quote` without the white space at its ends, or a hyphen there that joined it to a word outside it.
fn without_edges(quote: &str) -> &str {
    let is_hyphen = |character| plain(character) == '-';
    let quote = quote.trim();
    let quote = quote.strip_prefix(is_hyphen).filter(|rest| rest.starts_with(is_spaced_letter)).unwrap_or(quote);
    quote.strip_suffix(is_hyphen).filter(|rest| rest.ends_with(is_spaced_letter)).unwrap_or(quote)
}

/// The quotes, with their common starts shared. Node 0 is the root.
#[derive(Default)]
struct Trie {
    edges: HashMap<(usize, char), usize>,
    /// The quotes that end at a node.
    ends: HashMap<usize, Vec<usize>>,
}

impl Trie {
    fn new(quotes: &[Vec<Letter>]) -> Self {
        let mut trie = Self::default();
        for (index, quote) in quotes.iter().enumerate() {
            let end = quote.iter().fold(0, |node, letter| {
                let new = trie.edges.len() + 1;
                *trie.edges.entry((node, letter.value)).or_insert(new)
            });
            trie.ends.entry(end).or_default().push(index);
        }
        trie
    }

    fn may_start(&self, letter: Letter) -> bool {
        self.edges.contains_key(&(0, letter.value))
    }

    /// The length and the index of each quote that `letters` start with.
    fn prefixes(&self, letters: &[Letter]) -> impl Iterator<Item = (usize, usize)> {
        let nodes = letters.iter().scan(0, |node, letter| {
            *node = *self.edges.get(&(*node, letter.value))?;
            work::spend(1).then_some(*node)
        });
        (1..).zip(nodes).flat_map(|(length, node)| {
            let quotes = self.ends.get(&node).into_iter().flatten().take_while(move |_| work::spend(length));
            quotes.map(move |quote| (length, *quote))
        })
    }
}

/// A character in the form that is compared.
#[derive(Clone, Copy)]
struct Letter {
    value: char,
    /// Where in the text it comes from.
    offset: usize,
    /// What joins it to the letter before it, within a word.
    hyphen: Hyphen,
}

#[derive(Clone, Copy, PartialEq)]
enum Hyphen {
    Absent,
    Present,
    /// At the end of a line, where it may be part of the word or only of the layout.
    Optional,
}

impl Letter {
    fn matches(self, other: Self) -> bool {
        self.value == other.value
            && (self.hyphen == other.hyphen || [self.hyphen, other.hyphen].contains(&Hyphen::Optional))
    }
}

/// White space is dropped rather than collapsed, since Chinese and Japanese lines break where there is no space. It
/// stays where dropping it would make two numbers one.
fn letters(text: &str) -> Vec<Letter> {
    let mut letters = Vec::<Letter>::new();
    let mut hyphen = Hyphen::Absent;
    for (offset, character) in text.char_indices().filter(|(_, character)| !is_invisible(*character)) {
        if character.is_ascii_alphanumeric() {
            letters.push(Letter { value: character, offset, hyphen: std::mem::replace(&mut hyphen, Hyphen::Absent) });
            continue;
        }
        let before = &text[..offset];
        let after = &text[offset + character.len_utf8()..];
        if character.is_whitespace() {
            if !before.ends_with(char::is_whitespace) && is_inside_number(before, after.trim_start()) {
                letters.push(Letter { value: ' ', offset, hyphen: Hyphen::Absent });
            }
        } else if plain(character) == '-'
            && before.ends_with(is_spaced_letter)
            && after.trim_start().starts_with(is_spaced_letter)
        {
            let gap = &after[..after.len() - after.trim_start().len()];
            hyphen = if gap.contains(['\n', '\r']) { Hyphen::Optional } else { Hyphen::Present };
        } else {
            let mut push = |value| {
                letters.push(Letter { value: plain(value), offset, hyphen });
                hyphen = Hyphen::Absent;
            };
            // `²` and `½` would become digits of the number before them.
            let is_other_numeral = character.is_numeric() && !('０'..='９').contains(&character);
            if is_other_numeral { push(character) } else { decompose_compatible(character, push) }
        }
    }
    letters
}

/// The keyboard's form of a typographic quote or dash.
fn plain(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | '‛' | 'ʼ' | '′' => '\'',
        '“' | '”' | '„' | '‟' | '«' | '»' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        other => other,
    }
}
