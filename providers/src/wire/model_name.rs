//! What a model's name says about its generation.

/// The first version in a name: (5, 4) for `gpt-5.4-mini`, (4, 5) for `claude-haiku-4-5-20251001`.
pub(super) fn version(name: &str) -> Option<(u8, u8)> {
    // Dates and snapshot numbers have three digits or more.
    let number = |word: &str| word.parse().ok().filter(|_| word.len() <= 2);
    let mut words = name.split(['-', '.', '@', ':']).skip_while(|word| number(word).is_none());
    Some((number(words.next()?)?, words.next().and_then(number).unwrap_or(0)))
}
