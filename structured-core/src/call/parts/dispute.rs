//! Chooses the passages from which a model can settle a field on which the parts disagree.

use std::ops::Range;

use foldhash::HashMap;

use super::answer::Said;
use super::join::Dispute;
use crate::evidence::{Occurrences, Wanted};
use crate::json::Tag;

/// How much text is shown on each side of a value, in bytes.
const MARGIN: usize = 400;
/// The most answers for one field that are shown.
const MAX_ANSWERS: usize = 16;
/// The most parts that are searched for one answer.
const MAX_PARTS: usize = 4;
const SEPARATOR: &str = "\n\n[…]\n\n";

/// Disputes that need the same passages, and so are asked about together.
pub(super) struct Question<'a> {
    pub disputes: Vec<Dispute<'a>>,
    passages: Vec<Range<usize>>,
}

impl Question<'_> {
    /// Its passages of the whole `text`.
    pub fn text(&self, text: &str) -> String {
        Vec::from_iter(self.passages.iter().map(|passage| &text[passage.clone()])).join(SEPARATOR)
    }
}

/// `budget` is the most bytes that one question's passages may have.
pub(super) fn questions<'a>(disputes: Vec<Dispute<'a>>, text: &str, budget: usize) -> Vec<Question<'a>> {
    let mut questions = Vec::<Question>::new();
    let mut positions = HashMap::default();
    for mut dispute in disputes {
        // A rare answer needs its passage most: one part states a thing, and all the others say `false`.
        dispute.answers.sort_by_key(|parts| (parts[0].view.token().tag == Tag::False, parts.len()));
        dispute.answers.truncate(MAX_ANSWERS);
        let passages = passages(&dispute, text, budget);
        let position = *positions.entry(passages.clone()).or_insert(questions.len());
        questions.resize_with(positions.len(), || Question { disputes: Vec::new(), passages: passages.clone() });
        questions[position].disputes.push(dispute);
    }
    questions
}

/// Each answer's first passage, then each one's second, and so on while they fit. They are in the text's order.
fn passages(dispute: &Dispute<'_>, text: &str, budget: usize) -> Vec<Range<usize>> {
    let margin = MARGIN.min(budget / (3 * dispute.answers.len()));
    let mut candidates = Vec::new();
    for parts in &dispute.answers {
        candidates.extend(parts.iter().take(MAX_PARTS).flat_map(|said| sources(*said, text, margin)).enumerate());
    }
    candidates.sort_by_key(|(rank, _)| *rank);
    let mut left = budget;
    let mut passages = Vec::from_iter(candidates.into_iter().filter_map(|(_, passage)| {
        left = left.checked_sub(passage.len())?;
        Some(passage)
    }));
    passages.sort_by_key(|passage| passage.start);
    passages.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    passages
}

/// The text around each place where its part has the value, or else that whole part.
fn sources(said: Said<'_>, text: &str, margin: usize) -> Vec<Range<usize>> {
    let Some(part) = said.answer.part.as_ref().map(|part| part.bytes.clone()) else { return Vec::new() };
    let own = &text[part.clone()];
    let wanted = Wanted::of(said.view);
    let occurrences = Occurrences::find(wanted, own);
    let around = |place: &Range<usize>| {
        let start = own.ceil_char_boundary(place.start.saturating_sub(margin));
        let end = own.floor_char_boundary(place.end + margin);
        // Half of a word or a number could pass for another.
        let start = own[start..place.start]
            .find(char::is_whitespace)
            .filter(|_| start > 0)
            .map_or(start, |space| start + space);
        let end = own[place.end..end]
            .rfind(char::is_whitespace)
            .filter(|_| end < own.len())
            .map_or(end, |space| place.end + space);
        part.start + start..part.start + end
    };
    let places = Vec::from_iter(wanted.iter().flat_map(|wanted| occurrences.of(wanted)).map(around));
    if places.is_empty() { vec![part] } else { places }
}
