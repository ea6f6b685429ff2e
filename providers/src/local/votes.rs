//! Leans the choice among an enum's values towards those that the nearest examples have.
//!
//! A small model reads its examples, but hardly notices which are most like the input, or how many agree. So each
//! example also casts a vote, of 1 for the nearest, 1/2 for the next, and so on.

use std::collections::{HashMap, HashSet};

use llguidance::toktrie::SimpleVob;
use serde_json::Value;

use super::cursor::Cursor;
use super::vocabulary::Vocabulary;

/// The votes that every value starts with, so that one which no example has can still win.
const BASE_VOTES: f32 = 0.3;
/// How much the logarithm of the votes counts, beside the model's own log probability.
const WEIGHT: f32 = 2.0;

/// By the keys that lead to a field, each value that got a vote.
#[derive(Default)]
pub(super) struct Votes<'a>(HashMap<Vec<&'a str>, Vec<(&'a str, f32)>>);

impl<'a> Votes<'a> {
    /// `answers` has the nearest first.
    pub fn new(schema: &Value, answers: &'a [Value]) -> Self {
        let mut choices = HashSet::new();
        add_choices(schema, &mut choices);
        let mut votes = Self::default();
        for (rank, answer) in (1_u16..=u16::MAX).zip(answers) {
            votes.cast(answer, &mut Vec::new(), 1.0 / f32::from(rank), &choices);
        }
        votes
    }

    fn cast(&mut self, value: &'a Value, keys: &mut Vec<&'a str>, vote: f32, choices: &HashSet<&str>) {
        match value {
            Value::String(text) if choices.contains(text.as_str()) => {
                self.0.entry(keys.clone()).or_default().push((text, vote));
            }
            // The objects in another input's list say little about those in this one's.
            Value::Array(items) => {
                for item in items.iter().filter(|item| item.is_string()) {
                    self.cast(item, keys, vote, choices);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    keys.push(key);
                    self.cast(member, keys, vote, choices);
                    keys.pop();
                }
            }
            _ => {}
        }
    }

    /// Raises the logit of each allowed token that continues `reply` with a value that has votes.
    pub fn apply(&self, logits: &mut [f32], allowed: &SimpleVob, reply: &[u8], vocabulary: &Vocabulary) {
        if self.0.is_empty() {
            return;
        }
        let cursor = Cursor::at_end_of(reply);
        let Some((written, votes)) = cursor.open_value.zip(self.0.get(&cursor.keys())) else { return };
        let is_unused = |value: &str| cursor.strings_in_member().iter().all(|used| used != value);
        // What is left to write of each value, up to its closing quote.
        let rests = Vec::from_iter(votes.iter().filter(|(value, _)| is_unused(value)).filter_map(|(value, vote)| {
            let json = Value::from(*value).to_string();
            Some((json.as_bytes()[1..].strip_prefix(written)?.to_vec(), vote))
        }));
        if rests.is_empty() {
            return;
        }
        for token in allowed.iter() {
            let text = vocabulary.decode(&[token]);
            let continued = rests.iter().filter(|(rest, _)| rest.starts_with(&text) || text.starts_with(rest));
            let votes: f32 = continued.map(|(_, vote)| **vote).sum();
            if let Some(logit) = logits.get_mut(token as usize) {
                *logit += WEIGHT * (votes / BASE_VOTES).ln_1p();
            }
        }
    }
}

/// Adds the strings that any `enum` or `const` of `schema` has.
fn add_choices<'s>(schema: &'s Value, choices: &mut HashSet<&'s str>) {
    let listed = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
    choices.extend(listed.filter_map(Value::as_str));
    let members = schema.as_object().into_iter().flat_map(|members| members.values());
    for inner in members.chain(schema.as_array().into_iter().flatten()) {
        add_choices(inner, choices);
    }
}
