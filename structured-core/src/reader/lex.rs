//! JSON's scalars, from bytes. Nothing here knows about contracts.

use super::{Tag, Token};

/// The longest number. An unfinished number is read again from its start, so this also bounds that work.
const MAX_NUMBER_BYTES: usize = 512;

/// Why reading stopped short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    /// The text ran out.
    Starved,
    /// The text is not JSON. Says what was expected.
    Expected(&'static &'static str),
    TooDeep,
    TooBlank,
}

/// The index of the first quote, backslash or control character from `start` on, or the end of `bytes`.
#[inline(always)]
pub(super) fn plain_end(bytes: &[u8], start: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let is_special = |byte: u8| byte < b' ' || byte == b'"' || byte == b'\\';
    let mut at = start;
    while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*word);
        // Flipping one bit puts the quote right above the control characters, so one comparison finds both.
        let low = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (low | backslash) & !word & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
        if at == start + 16 {
            // A long string. With no early exit, this test compiles to vector instructions.
            while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk::<32>)
                && !block.iter().fold(false, |found, byte| found | is_special(*byte))
            {
                at += 32;
            }
        }
    }
    while bytes.get(at).is_some_and(|byte| !is_special(*byte)) {
        at += 1;
    }
    at
}

/// The character that the escape at the start of `bytes` stands for, and the escape's length.
#[inline]
pub(super) fn escape(bytes: &[u8]) -> Result<(char, usize), Halt> {
    let character = match *bytes.get(1).ok_or(Halt::Starved)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'u' => return unicode_escape(bytes),
        _ => return Err(Halt::Expected(&"a valid escape after the backslash")),
    };
    Ok((character, 2))
}

#[inline]
fn unicode_escape(bytes: &[u8]) -> Result<(char, usize), Halt> {
    const LONE: Halt = Halt::Expected(&"a whole surrogate pair in the \\u escape");
    let first = hex(bytes, 2)?;
    if let Some(character) = char::from_u32(first.into()) {
        return Ok((character, 6));
    }
    let rest = bytes.get(6..).unwrap_or_default();
    if first >= 0xdc00 || !rest.iter().zip(b"\\u").all(|(byte, expected)| byte == expected) {
        return Err(LONE);
    }
    let pair = char::decode_utf16([first, hex(bytes, 8)?]).next();
    Ok((pair.and_then(Result::ok).ok_or(LONE)?, 12))
}

#[inline]
fn hex(bytes: &[u8], start: usize) -> Result<u16, Halt> {
    /// Each byte's value as a digit, or -1, which spreads to the sign of the whole.
    const DIGITS: [i8; 256] = {
        let (mut digits, mut byte) = ([-1; 256], 0);
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as i8;
            }
            byte += 1;
        }
        digits
    };
    let digits: &[u8; 4] = bytes.get(start..).and_then(<[u8]>::first_chunk).ok_or(Halt::Starved)?;
    let unit = digits.iter().fold(0, |unit, byte| unit << 4 | i32::from(DIGITS[usize::from(*byte)]));
    u16::try_from(unit).map_err(|_| Halt::Expected(&"four hexadecimal digits after \\u"))
}

/// Checks that `bytes` start with `word`.
#[inline]
pub(super) fn literal(bytes: &[u8], word: &[u8]) -> Result<(), Halt> {
    match bytes.starts_with(word) {
        true => Ok(()),
        false if word.starts_with(bytes) => Err(Halt::Starved),
        false => Err(Halt::Expected(&"a value")),
    }
}

/// The number at `start`, and where it ends. Unless the text `is_final`, more digits may follow its end.
#[inline(always)]
pub(super) fn number(text: &str, start: usize, is_final: bool) -> Result<(Token, usize), Halt> {
    const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let bytes = text.as_bytes();
    let is_negative = bytes.get(start) == Some(&b'-');
    let first = start + usize::from(is_negative);
    let (mut mantissa, point) = digits(bytes, first, 0);
    let mut end = point;
    if bytes.get(point) == Some(&b'.') {
        (mantissa, end) = digits(bytes, point + 1, mantissa);
    }
    // Up to 15 digits, the mantissa and the power of ten are exact, so their quotient is correctly rounded.
    let is_plain = point > first
        && end != point + 1
        && end - first < POWERS.len()
        && (point == first + 1 || bytes.get(first) != Some(&b'0'))
        && bytes.get(end).is_some_and(|next| next | 0x20 != b'e');
    if !is_plain || (is_negative && mantissa == 0) {
        return unusual_number(text, start, is_final);
    }
    let signed = if is_negative { -(mantissa as i64) } else { mantissa as i64 };
    let token = match end - point {
        0 => Token::new(Tag::Int, start, signed as u64),
        decimals => Token::new(Tag::Float, start, (signed as f64 / POWERS[(decimals - 1) % POWERS.len()]).to_bits()),
    };
    Ok((token, end))
}

#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut value: u64) -> (u64, usize) {
    while let Some(digit @ 0..=9) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    (value, at)
}

/// The run of characters at `start` that can be part of a number.
pub(super) fn number_literal(text: &str, start: usize) -> &str {
    let rest = text.get(start..).unwrap_or_default();
    let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
    &rest[..rest.bytes().take(MAX_NUMBER_BYTES + 1).take_while(is_numeric).count()]
}

#[inline(never)]
fn unusual_number(text: &str, start: usize, is_final: bool) -> Result<(Token, usize), Halt> {
    const MALFORMED: Halt = Halt::Expected(&"a valid number");
    let literal = number_literal(text, start);
    let end = start + literal.len();
    if literal.len() > MAX_NUMBER_BYTES {
        return Err(Halt::Expected(&"a number of at most 512 characters"));
    }
    if end == text.len() && !is_final {
        return Err(Halt::Starved);
    }
    // Rust's grammar is wider than JSON's only around the first digit and the point.
    let unsigned = literal.strip_prefix('-').unwrap_or(literal).as_bytes();
    let (_, whole) = digits(unsigned, 0, 0);
    let has_bare_point = unsigned.get(whole) == Some(&b'.') && !unsigned.get(whole + 1).is_some_and(u8::is_ascii_digit);
    if whole == 0 || (whole > 1 && unsigned.starts_with(b"0")) || has_bare_point {
        return Err(MALFORMED);
    }
    let is_integer = whole == unsigned.len() && literal != "-0";
    if is_integer && let Some(token) = literal.parse().ok().and_then(|int| Token::integer(start, int)) {
        return Ok((token, end));
    }
    let float: f64 = literal.parse().map_err(|_| MALFORMED)?;
    Ok((Token::new(if is_integer { Tag::Huge } else { Tag::Float }, start, float.to_bits()), end))
}
