//! Control characters, which a model writes when an escape goes wrong: `\u0000f6` for `ö`, or `\frac` with one
//! backslash.

use std::collections::BTreeSet;

use crate::json::View;
use crate::message::Message;
use crate::schema::{Graph, Kind, NodeId};

fn is_suspect(character: char) -> bool {
    character.is_control() && !matches!(character, '\t' | '\n' | '\r')
}

/// The control characters that may be in `root`, and that no message holds or spells.
pub(super) fn suspects(root: View<'_>, messages: &[Message]) -> Vec<char> {
    // The first byte of such a character. With no early exit, this loop works on many bytes at once.
    let is_lead = |byte: u8| (byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r')) | (byte == 0x7f) | (byte == 0xc2);
    let texts = [root.text, &root.tape.decoded].into_iter();
    let doubtful = texts.filter(|text| text.bytes().fold(false, |found, byte| found | is_lead(byte)));
    let found: BTreeSet<_> = doubtful.flat_map(str::chars).filter(|character| is_suspect(*character)).collect();
    let is_in_messages = |control: &char| {
        let spellings =
            [control.to_string(), format!("\\u{:04x}", *control as u32), format!("\\u{:04X}", *control as u32)];
        messages.iter().any(|message| spellings.iter().any(|spelling| message.content.contains(spelling)))
    };
    found.into_iter().filter(|control| !is_in_messages(control)).collect()
}

/// Whether the node `id`, which a string fits, asks for `control` by name.
pub(super) fn is_named(graph: &Graph, id: NodeId, control: char) -> bool {
    let delegated = graph.notes(id).delegated.iter().filter(|(keyword, _)| keyword == "pattern");
    let mut patterns: Vec<_> = delegated.filter_map(|(_, source)| source.as_str()).collect();
    match graph.kind(id) {
        Kind::Enum(_) => return true,
        Kind::Text(text) => patterns.extend(text.patterns.iter().map(|pattern| pattern.source())),
        _ => {}
    }
    patterns.into_iter().map(unescape).any(|pattern| {
        let is_range =
            |three: &[char]| is_suspect(three[0]) && three[1] == '-' && (three[0]..=three[2]).contains(&control);
        pattern.contains(&control) || pattern.windows(3).any(is_range)
    })
}

/// The characters of a pattern, with each escape that can stand for a control character resolved.
fn unescape(pattern: &str) -> Vec<char> {
    let code = |digits: &str| u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
    let mut characters = Vec::new();
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        let escape = if next == '\\' { rest.next() } else { None };
        characters.extend(match escape {
            None => Some(next),
            Some('x') => code(&String::from_iter(rest.by_ref().take(2))),
            Some('u') if rest.as_str().starts_with('{') => {
                code(&String::from_iter(rest.by_ref().skip(1).take_while(|digit| *digit != '}')))
            }
            Some('u') => code(&String::from_iter(rest.by_ref().take(4))),
            Some('c') => rest.next().and_then(|letter| char::from_u32(letter as u32 % 32)),
            Some('0') => Some('\0'),
            Some('f') => Some('\u{c}'),
            Some('v') => Some('\u{b}'),
            other => other,
        });
    }
    characters
}

pub(super) fn message(control: char) -> String {
    format!(
        "this has the control character U+{:04X}, from an escape that went wrong; write each letter as itself (ö, not a \\u escape), and a backslash as \\\\",
        control as u32
    )
}
