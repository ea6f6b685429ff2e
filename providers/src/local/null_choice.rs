//! Decides between null and a free-text string.
//!
//! One token is a poor basis for that. A small model opens a string out of habit and must then invent its content, or
//! writes null because the fields before it were null. So the string is written on trial, and then weighed against null:
//! one that is copied from the user's text counts for more, and any other for less.

use llguidance::toktrie::{SimpleVob, TokenId};
use structured_core::{Message, Role};

use super::vocabulary::Vocabulary;

/// What is added to the log odds of a string that is copied, and taken from those of any other. A larger penalty also
/// removes good values that the model has to infer or reword.
const COPY_BONUS: f32 = 1.5;
const INVENTION_PENALTY: f32 = 2.5;

/// A place in the reply where the likeliest token starts either null or a string, and the grammar allows both.
pub(super) struct NullChoice {
    pub null: TokenId,
    pub string: TokenId,
    /// Of the string against null. It comes to include the probability of the string's first word.
    log_odds: f32,
    has_first_word: bool,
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
        is_open.then_some(Self { null, string, log_odds, has_first_word: false })
    }

    /// Takes in the next `token` of the trial. An enum or a format is no free text, so the first token decides it.
    pub fn observe(&mut self, logits: &[f32], allowed: &SimpleVob, token: TokenId) -> Option<Winner> {
        if std::mem::replace(&mut self.has_first_word, true) {
            return None;
        }
        if allowed.num_set() < logits.len() / 2 {
            return Some(winner(self.log_odds));
        }
        // The later tokens are left out, or a long string could never win.
        let logit = logits.get(token as usize)?;
        self.log_odds -= logits.iter().map(|other| (other - logit).exp()).sum::<f32>().ln();
        None
    }

    /// The winner, as soon as the rest of the string cannot change it. `trial` is its JSON so far, and `reply` what
    /// came before it.
    pub fn decide(&self, trial: &[u8], reply: &[u8], source: &Source) -> Option<Winner> {
        let (text, is_closed) = read_string(trial)?;
        let if_invented = winner(self.log_odds - INVENTION_PENALTY);
        let if_copied = winner(self.log_odds + COPY_BONUS);
        if is_closed {
            let is_copied = source.count(&text) > uses_in_object(reply, &text);
            return Some(if is_copied { if_copied } else { if_invented });
        }
        let is_decided = if_copied == if_invented || !source.0.contains(&text.to_lowercase());
        (self.has_first_word && is_decided).then_some(if_invented)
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
fn uses_in_object(mut reply: &[u8], text: &str) -> usize {
    let text = text.to_lowercase();
    // A count for each object that is open.
    let mut uses = vec![0];
    while let Some(byte) = reply.first() {
        let mut length = 1;
        match byte {
            b'{' => uses.push(0),
            b'}' => drop(uses.pop()),
            b'"' => {
                let mut strings = serde_json::Deserializer::from_slice(reply).into_iter::<String>();
                let is_same = matches!(strings.next(), Some(Ok(string)) if string.to_lowercase() == text);
                length = strings.byte_offset().max(1);
                let is_key = reply.get(length) == Some(&b':');
                if let Some(count) = uses.last_mut().filter(|_| is_same && !is_key) {
                    *count += 1;
                }
            }
            _ => {}
        }
        reply = &reply[length..];
    }
    uses.pop().unwrap_or(0)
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
        let decide = |log_odds, trial: &str, reply: &str| {
            let choice = NullChoice { null: 0, string: 1, log_odds, has_first_word: true };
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
            (2.0, r#" "Rom"#, "", Some(Winner::Null)),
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
}
