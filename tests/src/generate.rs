//! Seeded generators for property tests.

use fastrand::Rng;
use serde_json::{Value, json};

/// One of `choices`.
pub fn pick<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

/// Any JSON value, mostly from the edges of what types allow.
pub fn value(rng: &mut Rng, depth: usize) -> Value {
    const STRINGS: &[&str] = &[
        "",
        "a",
        "ab",
        "abcdef",
        "low",
        "high",
        "茶",
        "😀😀😀",
        "a\"b\\c\n\u{1}",
        "2027-02-28",
        "2027-02-30",
        "ABC-1234",
        "{\"n\":1}",
        "```",
        "</think>",
        "0",
        "12",
        "true",
        "circle",
        "a string that is longer than sixteen bytes, and than forty-eight too",
    ];
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(-2..12).into(),
        3 => pick(
            rng,
            &[
                json!(0.5),
                json!(-0.25),
                json!(3.0),
                json!(255),
                json!(256),
                json!(1e39),
                json!(4_294_967_296_u64),
                json!(i64::MIN),
                json!(u64::MAX),
            ],
        )
        .clone(),
        4 | 5 => (*pick(rng, STRINGS)).into(),
        6 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (*pick(rng, STRINGS), value(rng, depth - 1))).collect(),
    }
}

/// Changes one thing somewhere in `target`.
pub fn mutate(rng: &mut Rng, target: &mut Value) {
    match target {
        Value::Object(members) if !members.is_empty() => {
            let key = members.keys().nth(rng.usize(..members.len())).unwrap().clone();
            match rng.u8(..10) {
                0 => drop(members.shift_remove(&key)),
                1 => drop(members.insert((*pick(rng, &["extra", "7", "kind", "n"])).into(), value(rng, 1))),
                2 => {
                    let mut entries: Vec<_> = std::mem::take(members).into_iter().collect();
                    rng.shuffle(&mut entries);
                    members.extend(entries);
                }
                3 if rng.bool() => *target = value(rng, 1),
                _ => mutate(rng, &mut members[&key]),
            }
        }
        Value::Array(items) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            match rng.u8(..8) {
                0 => drop(items.remove(index)),
                1 => items.push(items[index].clone()),
                2 if rng.bool() => *target = value(rng, 1),
                _ => mutate(rng, &mut items[index]),
            }
        }
        _ => *target = value(rng, 1),
    }
}

/// `value` as text: compact, pretty, or with every character outside ASCII escaped.
pub fn text(rng: &mut Rng, value: &Value) -> String {
    let escape = |c: char| {
        if c.is_ascii() {
            c.to_string()
        } else {
            c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        }
    };
    match rng.u8(..3) {
        0 => value.to_string(),
        1 => format!("{value:#}"),
        _ => value.to_string().chars().map(escape).collect(),
    }
}

/// `text` with a character removed, replaced or added, or cut short.
pub fn damage(rng: &mut Rng, text: &str) -> String {
    const PIECES: &[&str] = &[
        "{", "}", "[", "]", ",", ":", "\"", "\\", "\\u", "\\ud83d", "0", "1", "-", "+", ".", "e", " ", "\n", "\u{0}",
        "t", "null", "é",
    ];
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = text.ceil_char_boundary(start + rng.usize(..2));
    match rng.u8(..8) {
        0 => text[..start].into(),
        1 | 2 => format!("{}{}", &text[..start], &text[end..]),
        _ => format!("{}{}{}", &text[..start], pick(rng, PIECES), &text[end..]),
    }
}

/// `json` as a model might dress it up.
pub fn reply(rng: &mut Rng, json: &str) -> String {
    const BEFORE: &[&str] = &[
        "",
        "",
        "\n",
        "Sure! ",
        "```json\n",
        "<think>try {\"n\":1} or [2]</think>",
        "Using {defaults}: ",
        "See [a] and { this:\n",
        "\"Quote\" ",
        "Example: {\"n\":0} ",
    ];
    const AFTER: &[&str] = &["", "", "\n", " Done.", "\n```", " (see [1])", " {}", " {\"other\":", "}"];
    format!("{}{json}{}", pick(rng, BEFORE), pick(rng, AFTER))
}

/// `bytes` in pieces of random sizes, which may end inside a character.
pub fn split<'a>(rng: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let largest = *pick(rng, &[1, 3, 16, 200]);
    std::iter::from_fn(|| bytes.split_off(..rng.usize(1..=largest).min(bytes.len())).filter(|piece| !piece.is_empty()))
        .collect()
}
