//! Whole numbers in English words, such as "twenty-one" and "two hundred and five".

use super::tokens::{Token, TokenKind};

const UNITS: [[&str; 2]; 20] = [
    ["zero", "zeroth"],
    ["one", "first"],
    ["two", "second"],
    ["three", "third"],
    ["four", "fourth"],
    ["five", "fifth"],
    ["six", "sixth"],
    ["seven", "seventh"],
    ["eight", "eighth"],
    ["nine", "ninth"],
    ["ten", "tenth"],
    ["eleven", "eleventh"],
    ["twelve", "twelfth"],
    ["thirteen", "thirteenth"],
    ["fourteen", "fourteenth"],
    ["fifteen", "fifteenth"],
    ["sixteen", "sixteenth"],
    ["seventeen", "seventeenth"],
    ["eighteen", "eighteenth"],
    ["nineteen", "nineteenth"],
];

const TENS: [[&str; 2]; 8] = [
    ["twenty", "twentieth"],
    ["thirty", "thirtieth"],
    ["forty", "fortieth"],
    ["fifty", "fiftieth"],
    ["sixty", "sixtieth"],
    ["seventy", "seventieth"],
    ["eighty", "eightieth"],
    ["ninety", "ninetieth"],
];

/// The power of ten that a word such as "million" stands for.
pub(super) fn scale(word: &Token<'_>) -> Option<u32> {
    let scales = [("hundred", 2), ("thousand", 3), ("million", 6), ("billion", 9), ("trillion", 12)];
    scales.into_iter().find(|(name, _)| word.is_one_of(&[name])).map(|(_, power)| power)
}

/// The number that `tokens` start with, and how many of them it takes.
pub(super) fn number(tokens: &[Token<'_>]) -> Option<(u64, usize)> {
    let mut thousands = 0;
    let mut rest = 0;
    // What a next word must be under, so that "two three" is not five.
    let mut limit = 100;
    let mut last_power = u32::MAX;
    let mut length = 0;
    for (index, token) in tokens.iter().enumerate() {
        let is_joint = token.is_blank() || token.mark() == Some('-') || (limit == 100 && token.is_one_of(&["and"]));
        if is_joint && length > 0 && index < length + 3 {
            continue;
        }
        if token.kind != TokenKind::Word {
            break;
        }
        if let Some(value) = below_hundred(token).filter(|value| *value < limit) {
            rest += value;
            limit = if value >= 20 { 10 } else { 0 };
        } else {
            match scale(token) {
                Some(2) if (1..100).contains(&rest) => rest *= 100,
                Some(power) if (3..last_power).contains(&power) && rest > 0 => {
                    thousands += std::mem::take(&mut rest) * 10_u64.pow(power);
                    last_power = power;
                }
                _ => break,
            }
            limit = 100;
        }
        length = index + 1;
    }
    (length > 0).then_some((thousands + rest, length))
}

fn below_hundred(word: &Token<'_>) -> Option<u64> {
    let mut names = (0..).zip(&UNITS).chain((20..).step_by(10).zip(&TENS));
    names.find(|(_, names)| word.is_one_of(*names)).map(|(value, _)| value)
}
