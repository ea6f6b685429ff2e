//! JSON's scalars, from bytes. Nothing here knows about contracts.

use wide::u8x16;

use super::number::{MAX_NUMBER_BYTES, number_literal};
use super::{Tag, Token};

/// Why reading stopped short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// The text ran out.
    EndOfText,
    /// The text is not JSON. Says what was expected.
    Expected(&'static &'static str),
    TooDeep,
    TooBlank,
}

/// A bit for each quote, backslash and control character.
#[inline(always)]
fn specials(block: &[u8; 16]) -> u32 {
    let block = u8x16::from_array(*block);
    let is = |byte| block.simd_eq(u8x16::splat(byte));
    (is(b'"') | is(b'\\') | block.min(u8x16::splat(0x1f)).simd_eq(block)).to_bitmask()
}

/// The index of the first quote, backslash or control character from `at` on, or the end of `bytes`.
#[inline(always)]
pub(crate) fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(<[u8]>::first_chunk).map(specials) {
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
    }
    // The last block overlaps bytes that are behind us. Only a very short text has none.
    let rest = bytes.get(at..).unwrap_or_default();
    let found = bytes.last_chunk().map(|block| (specials(block) | 1 << 16) >> (16 - rest.len()));
    at + found.map_or_else(
        || rest.iter().take_while(|byte| !matches!(byte, ..b' ' | b'"' | b'\\')).count(),
        |found| found.trailing_zeros() as usize,
    )
}

/// [`plain_end`] for a string with many escapes: it looks at 64 bytes once, however many of them are special.
#[derive(Default)]
pub(crate) struct Window {
    end: usize,
    found: u64,
}

impl Window {
    const BYTES: usize = 64;

    #[inline(always)]
    pub fn plain_end(&mut self, bytes: &[u8], mut at: usize) -> usize {
        loop {
            if at < self.end {
                let ahead = self.found >> (at + Self::BYTES - self.end);
                if ahead != 0 {
                    return at + ahead.trailing_zeros() as usize;
                }
                at = self.end;
            }
            let Some(window) = bytes.get(at..at + Self::BYTES) else { return plain_end(bytes, at) };
            self.found =
                window.as_chunks().0.iter().rev().fold(0, |found, block| found << 16 | u64::from(specials(block)));
            self.end = at + Self::BYTES;
        }
    }
}

/// Adds the character of the escape at the start of `bytes` to `decoded`, and gives the escape's length.
#[inline(always)]
pub(crate) fn unescape(bytes: &[u8], decoded: &mut String) -> Result<usize, Halt> {
    /// What follows the backslash, and what it stands for. A table spares a branch that cannot be predicted.
    const ESCAPES: [u8; 256] = {
        let mut all = [0; 256];
        all[b'"' as usize] = b'"';
        all[b'\\' as usize] = b'\\';
        all[b'/' as usize] = b'/';
        all[b'n' as usize] = b'\n';
        all[b't' as usize] = b'\t';
        all[b'r' as usize] = b'\r';
        all[b'b' as usize] = 0x08;
        all[b'f' as usize] = 0x0c;
        all
    };
    let letter = *bytes.get(1).ok_or(Halt::EndOfText)?;
    match ESCAPES[usize::from(letter)] {
        0 if letter == b'u' => unicode_escape(bytes).map(|(character, length)| {
            decoded.push(character);
            length
        }),
        0 => Err(Halt::Expected(&"a valid escape after the backslash")),
        ascii => {
            decoded.push(char::from(ascii & 0x7f));
            Ok(2)
        }
    }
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
        let mut digits = [-1; 256];
        let mut byte = 0;
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit as i8;
            }
            byte += 1;
        }
        digits
    };
    let digits: &[u8; 4] = bytes.get(start..).and_then(<[u8]>::first_chunk).ok_or(Halt::EndOfText)?;
    let unit = digits.iter().fold(0, |unit, byte| unit << 4 | i32::from(DIGITS[usize::from(*byte)]));
    u16::try_from(unit).map_err(|_| Halt::Expected(&"four hexadecimal digits after \\u"))
}

/// The `true`, `false` or `null` that `bytes` start with, and its length.
#[inline(always)]
pub(crate) fn literal(bytes: &[u8]) -> Result<(Tag, usize), Halt> {
    match bytes {
        [b't', b'r', b'u', b'e', ..] => Ok((Tag::True, 4)),
        [b'f', b'a', b'l', b's', b'e', ..] => Ok((Tag::False, 5)),
        [b'n', b'u', b'l', b'l', ..] => Ok((Tag::Null, 4)),
        _ if ["true", "false", "null"].iter().any(|word| word.as_bytes().starts_with(bytes)) => Err(Halt::EndOfText),
        _ => Err(Halt::Expected(&"a value")),
    }
}

/// The number at `start` and where it ends, if it is a short one with no exponent.
#[inline(always)]
pub(crate) fn plain_number(bytes: &[u8], start: usize) -> Option<(Token, usize)> {
    const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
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
        return None;
    }
    let signed = if is_negative { -(mantissa as i64) } else { mantissa as i64 };
    let token = match end - point {
        0 => Token::new(Tag::Int, start, signed as u64),
        decimals => Token::new(Tag::Float, start, (signed as f64 / POWERS[(decimals - 1) % POWERS.len()]).to_bits()),
    };
    Some((token, end))
}

#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut value: u64) -> (u64, usize) {
    while let Some(digit @ 0..=9) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    (value, at)
}

/// Any number at `start`, and where it ends. Unless the text `is_final`, more digits may follow its end.
#[inline(never)]
pub(crate) fn number(text: &str, start: usize, is_final: bool) -> Result<(Token, usize), Halt> {
    const MALFORMED: Halt = Halt::Expected(&"a valid number");
    let literal = number_literal(text, start);
    let end = start + literal.len();
    if literal.len() > MAX_NUMBER_BYTES {
        return Err(Halt::Expected(&"a number of at most 512 characters"));
    }
    if end == text.len() && !is_final {
        return Err(Halt::EndOfText);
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
