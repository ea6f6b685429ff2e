//! A contract's pattern as a JavaScript literal with the `u` flag.

use super::syntax;

/// The Unicode properties that every engine knows by these names. Rust takes many looser spellings.
const PROPERTIES: &str = "L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So Z Zs Zl Zp C Cc Cf \
    Letter Mark Number Punctuation Symbol Separator Lowercase_Letter Uppercase_Letter Decimal_Number ASCII Alphabetic \
    Emoji Emoji_Presentation Extended_Pictographic Lowercase Uppercase White_Space";
const SCRIPTS: &str = "Arabic Cyrillic Devanagari Greek Han Hangul Hebrew Hiragana Katakana Latin Thai";

/// `None` if JavaScript may refuse `source`, or read it in another way.
pub(super) fn literal(source: &str) -> Option<String> {
    let mut body = String::new();
    let mut chars = source.chars();
    let mut in_class = false;
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            '\\' => match chars.next()? {
                'p' | 'P' if !is_portable_property(&rest[1..]) => return None,
                'p' | 'P' | 'u' if rest[1..].starts_with('{') => {
                    let (escape, after) = rest.split_at(rest.find('}')? + 1);
                    body.extend(["\\", escape]);
                    chars = after.chars();
                }
                // Word boundaries in Rust.
                '<' | '>' => return None,
                c if c.is_ascii_alphanumeric() || r"^$\.*+?()[]{}|/".contains(c) || (c == '-' && in_class) => {
                    body.extend(['\\', c]);
                }
                // The `u` flag forbids a needless escape.
                c => body.push(c),
            },
            // A POSIX class in Rust.
            '[' if in_class && rest.starts_with(':') => return None,
            '[' | ']' if in_class == (c == ']') => {
                in_class = !in_class;
                body.push(c);
            }
            '{' if !in_class && let Some(count) = repetition(rest) => {
                body.extend(["{", count]);
                chars = rest[count.len()..].chars();
            }
            ']' | '}' if !in_class => body.extend(['\\', c]),
            '/' if !in_class => body.push_str(r"\/"),
            // Flags inside a pattern are too new for many browsers.
            '(' if !in_class && rest.starts_with('?') && !rest[1..].starts_with([':', '=', '!', '<']) => return None,
            c => body.push(c),
        }
    }
    let body = syntax::visible(if body.is_empty() { "(?:)" } else { &body });
    jsonschema_regex::is_valid_ecma_regex(&body).then(|| format!("/{body}/u"))
}

/// The `2,5}` that `rest` starts with.
fn repetition(rest: &str) -> Option<&str> {
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != ',')?;
    rest[end..].starts_with('}').then(|| &rest[..=end])
}

fn is_portable_property(rest: &str) -> bool {
    let Some((name, _)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) else { return false };
    match name.split_once('=') {
        Some(("Script" | "sc" | "Script_Extensions" | "scx", script)) => {
            SCRIPTS.split(' ').any(|known| known == script)
        }
        _ => PROPERTIES.split(' ').any(|known| known == name),
    }
}
