//! Decides between null and a free-text string.
//!
//! One token is a poor basis for that. A small model opens a string out of habit and must then invent its content, or
//! writes null because the fields before it were null. So the string is written on trial, and then weighed against null:
//! one that is copied from the user's text counts for more, and any other for less.

use llguidance::toktrie::{SimpleVob, TokenId};
use structured_core::{Message, Role};

use super::cursor::Cursor;
use super::sampler::logprob;
use super::vocabulary::Vocabulary;

/// What is added to the log odds of a string that is copied.
const COPY_BONUS: f32 = 1.5;
/// What is taken from those of any other. A model that infers a value knows its first word, and one that invents it
/// does not, so the penalty grows with that word's surprise. Its ceiling spares prose, which can start in many ways.
const MIN_PENALTY: f32 = 0.5;
const MAX_PENALTY: f32 = 2.5;
const PENALTY_PER_SURPRISE: f32 = 8.0;

/// A place in the reply where the likeliest token starts either null or a string, and the grammar allows both.
pub(super) struct NullChoice {
    pub null: TokenId,
    pub string: TokenId,
    /// Of opening a string against null.
    log_odds: f32,
    first_word: Option<FirstWord>,
}

#[derive(Clone, Copy)]
struct FirstWord {
    /// Among all tokens, whatever the grammar allows. Later ones are left out, or a long string could never win.
    logprob: f32,
    /// The grammar allowed few others: the string is an enum's, has a format, or is grounded.
    is_limited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Winner {
    Null,
    String,
}

impl NullChoice {
    /// `None` if there is no such choice, or no string could win it. The reply must not be inside a string.
    pub fn new(logits: &[f32], allowed: &SimpleVob, likeliest: TokenId, vocabulary: &Vocabulary) -> Option<Self> {
        let logit = |token: TokenId| logits.get(token as usize).copied().unwrap_or(f32::NEG_INFINITY);
        // Outside a string, the first byte tells the type.
        let likeliest_starting = |first: u8| {
            let starts = |token: &TokenId| vocabulary.decode(&[*token]).trim_ascii_start().first() == Some(&first);
            allowed.iter().filter(starts).max_by(|a, b| logit(*a).total_cmp(&logit(*b)))
        };
        let null = likeliest_starting(b'n')?;
        let string = likeliest_starting(b'"')?;
        let log_odds = logit(string) - logit(null);
        let is_open = [null, string].contains(&likeliest) && log_odds + COPY_BONUS > 0.0;
        is_open.then_some(Self { null, string, log_odds, first_word: None })
    }

    /// Takes in the next `token` of the trial.
    pub fn observe(&mut self, logits: &[f32], allowed: &SimpleVob, token: TokenId) {
        self.first_word.get_or_insert_with(|| FirstWord {
            logprob: logprob(logits, None, token),
            is_limited: allowed.num_set() < logits.len() / 2,
        });
    }

    /// The winner, as soon as the rest of the string cannot change it. `trial` is its JSON so far, and `reply` what
    /// came before it.
    pub fn decide(&self, trial: &[u8], reply: &[u8], source: &Source) -> Option<Winner> {
        let (text, is_closed) = read_string(trial)?;
        let surprise = self.first_word.map_or(0.0, |word| -word.logprob);
        let log_odds = self.log_odds - surprise;
        let if_copied = winner(log_odds + COPY_BONUS);
        let if_invented = winner(log_odds - MAX_PENALTY.min(MIN_PENALTY + PENALTY_PER_SURPRISE * surprise));
        // An enum's value or a formatted one is not invented for being absent from the text.
        let is_limited = self.first_word.is_some_and(|word| word.is_limited);
        let if_absent = if is_limited { winner(self.log_odds) } else { if_invented };
        if is_closed {
            return Some(match source.count(&text) {
                0 => if_absent,
                mentions if mentions > uses_in_object(reply, &text) => if_copied,
                _ => if_invented,
            });
        }
        let is_decided = [if_copied, if_invented] == [if_absent; 2] || !source.0.contains(&text.to_lowercase());
        (self.first_word.is_some() && is_decided).then_some(if_absent)
    }
}

fn winner(log_odds: f32) -> Winner {
    if log_odds > 0.0 { Winner::String } else { Winner::Null }
}

/// The text of the string that `json` starts with, and whether it has ended. `None` inside an escape or a character.
fn read_string(json: &[u8]) -> Option<(String, bool)> {
    let first_value = |json: &[u8]| serde_json::Deserializer::from_slice(json).into_iter::<String>().next()?.ok();
    match first_value(json) {
        Some(text) => Some((text, true)),
        None => Some((first_value(&[json, b"\""].concat())?, false)),
    }
}

/// How many values of the innermost open object are `text` already. One mention seldom fills two fields.
fn uses_in_object(reply: &[u8], text: &str) -> usize {
    let text = text.to_lowercase();
    Cursor::at_end_of(reply).strings_in_object().iter().filter(|string| string.to_lowercase() == text).count()
}

/// What the user wrote, in lower case.
pub(super) struct Source(String);

impl Source {
    pub fn new(messages: &[Message]) -> Self {
        let texts = messages.iter().filter(|message| message.role == Role::User).map(|message| &*message.content);
        Self(Vec::from_iter(texts).join("\n").to_lowercase())
    }

    /// How often it holds `text` as whole words.
    fn count(&self, text: &str) -> usize {
        // Thai, Chinese and the scripts near them put no spaces between words.
        let is_spaced =
            |letter: char| letter.is_alphanumeric() && matches!(letter, ..'\u{e00}' | '\u{1e00}'..'\u{2e80}');
        let splits_word = |at: usize| self.0[..at].ends_with(is_spaced) && self.0[at..].starts_with(is_spaced);
        let text = text.trim().to_lowercase();
        let found = self.0.match_indices(&text).filter(|(at, _)| !splits_word(*at) && !splits_word(at + text.len()));
        if text.is_empty() { 0 } else { found.count() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubtful_string_wins_only_if_it_is_copied_and_not_used_yet() {
        let source =
            Source::new(&[Message::system("Rome"), Message::user("From Oslo to \"Leeds\", via Leeds and 東京都.")]);
        let decide = |log_odds: f32, trial: &str, reply: &str| {
            let first_word = Some(FirstWord { logprob: -1.0, is_limited: false });
            let choice = NullChoice { null: 0, string: 1, log_odds: log_odds + 1.0, first_word };
            choice.decide(trial.as_bytes(), reply.as_bytes(), &source)
        };
        for (log_odds, trial, reply, expected) in [
            (-1.0, r#" "oslo","#, "", Some(Winner::String)),
            (-1.0, r#" "東京"}"#, "", Some(Winner::String)),
            (-1.0, r#" "\"Leeds\"""#, "", Some(Winner::String)),
            (-2.0, r#" "Oslo""#, "", Some(Winner::Null)),
            (2.0, r#" "Osl"#, "", None),
            (2.0, r#" "to \"#, "", None),
            (2.0, r#" "Osl""#, "", Some(Winner::Null)),
            (2.0, r#" "Rome"#, "", Some(Winner::Null)),
            (2.0, r#" "","#, "", Some(Winner::Null)),
            (3.0, r#" "Nor"#, "", Some(Winner::String)),
            (2.0, r#" "Oslo""#, r#"{"from": "Oslo", "to":"#, Some(Winner::Null)),
            (2.0, r#" "Oslo""#, r#"[{"from": "Oslo"}, {"from":"#, Some(Winner::String)),
            (2.0, r#" "Oslo""#, r#"{"from": "Oslo", "when": {"day": "{"}, "to":"#, Some(Winner::Null)),
            (2.0, r#" "Oslo""#, r#"{"oslo": {"city": "Oslo"}, "to":"#, Some(Winner::String)),
            (2.0, r#" "Leeds""#, r#"{"to": "Leeds", "via":"#, Some(Winner::String)),
        ] {
            assert_eq!(decide(log_odds, trial, reply), expected, "{trial} after {reply}");
        }
    }

    #[test]
    fn a_string_that_is_not_copied_wins_if_the_model_is_sure_of_its_first_word() {
        for (logprob, expected) in [(-0.01, Winner::String), (-0.3, Winner::Null)] {
            let first_word = Some(FirstWord { logprob, is_limited: false });
            let choice = NullChoice { null: 0, string: 1, log_odds: 1.0, first_word };
            assert_eq!(choice.decide(br#" "Peru""#, b"", &Source::new(&[Message::user("Lima")])), Some(expected));
        }
    }
}
