//! Repair, and what happens when it cannot succeed. The replies are scripted, so this needs no model.

use serde::Deserialize;
use structured_core::testing::Scripted;
use structured_core::{Error, Outcome, Report, StructuredOutput};

/// A card for learning a word.
#[derive(Debug, Deserialize, StructuredOutput)]
struct WordCard {
    #[structured(length(min = 1))]
    word: String,
    #[structured(length(min = 1))]
    meaning: String,
    #[serde(default)]
    phonetic: String,
    #[serde(default)]
    example: String,
}

/// A contract that no reply will meet.
#[derive(Debug, Deserialize, StructuredOutput)]
struct Dictionary {
    #[structured(length(min = 999_999))]
    words: Vec<String>,
}

fn repaired_card() -> Result<(WordCard, Report), Error> {
    let provider =
        Scripted::new([r#"{"word": "petrichor"}"#, r#"{"word": "petrichor", "meaning": "the smell of rain"}"#]);
    WordCard::complete(&provider, "Make a card for petrichor.").with_report().blocking()
}

fn stubborn_model() -> Scripted {
    Scripted::new([r#"{"words": ["a", "b"]}"#; 3])
}

fn dictionary_or_fallback() -> Result<Outcome<Dictionary>, Error> {
    Dictionary::complete(&stubborn_model(), "List every word.").fallback(Dictionary { words: Vec::new() }).blocking()
}

fn dictionary() -> Result<Dictionary, Error> {
    Dictionary::complete(&stubborn_model(), "List every word.").blocking()
}

fn main() -> Result<(), Error> {
    let (card, report) = repaired_card()?;
    for (number, attempt) in (1..).zip(report.attempts()) {
        println!("attempt {number}: {} {}", attempt.outcome, attempt.raw);
        attempt.issues.iter().for_each(|issue| println!("  {issue}"));
    }
    println!("{}: {} (phonetic {:?}, example {:?})\n", card.word, card.meaning, card.phonetic, card.example);

    match dictionary_or_fallback()? {
        Outcome::Generated { value, .. } => println!("generated {} words", value.words.len()),
        Outcome::Degraded { fallback, cause, .. } => println!("degraded to {fallback:?}, because: {cause}\n"),
    }
    if let Err(error) = dictionary() {
        println!("without a fallback, an error: {}", error.explain());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_card_is_repaired_on_the_second_attempt() {
        let (card, report) = repaired_card().unwrap();
        assert_eq!((&*card.meaning, &*card.phonetic, &*card.example), ("the smell of rain", "", ""));
        assert_eq!(report.attempts().len(), 2);
    }

    #[test]
    fn the_impossible_list_ends_degraded_or_as_an_error_after_three_attempts() {
        let Outcome::Degraded { cause, .. } = dictionary_or_fallback().unwrap() else { panic!("it was generated") };
        for error in [cause, dictionary().unwrap_err()] {
            assert_eq!((error.issues()[0].code, error.report().attempts().len()), ("invalid_length", 3));
        }
    }
}
