//! Strings that have escapes, or are cut by the end of the text.

use super::Machine;
use crate::json::lex::{self, Halt};
use crate::json::{Tag, Token};

/// The string being read. While the machine is paused in a value, its token so far is the last on the tape.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct OpenString {
    quote: usize,
    /// Where it starts in the tape's buffer, once it has had an escape.
    decoded: Option<usize>,
    /// How many bytes it must have before it is checked again for an early abort.
    pub next_check_at: usize,
}

impl Machine {
    #[inline(always)]
    pub(super) fn open_string(&mut self, quote: usize) {
        self.string = OpenString { quote, decoded: None, next_check_at: 0 };
    }

    /// Reads on from `at`. It leaves `position` at the closing quote, or where it halted.
    #[inline(never)]
    pub(super) fn read_string(&mut self, text: &str, mut at: usize) -> Result<(), Halt> {
        let bytes = text.as_bytes();
        let decoded = &mut self.tape.decoded;
        let mut window = lex::Window::default();
        loop {
            let end = window.plain_end(bytes, at);
            if self.string.decoded.is_some() && end > at {
                decoded.push_str(text.get(at..end).unwrap_or_default());
            }
            self.position = end;
            match *bytes.get(end).ok_or(Halt::EndOfText)? {
                b'"' => return Ok(()),
                b'\\' => {}
                _ => return Err(Halt::Expected(&"a line break or other control character in a string to be escaped")),
            }
            if self.string.decoded.is_none() {
                self.string.decoded = Some(decoded.len());
                decoded.push_str(text.get(self.string.quote + 1..end).unwrap_or_default());
            }
            at = end;
            while bytes.get(at) == Some(&b'\\') {
                self.position = at;
                at += lex::unescape(bytes.get(at..).unwrap_or_default(), decoded)?;
            }
        }
    }

    #[inline(always)]
    pub(super) fn string_so_far(&self) -> Token {
        let OpenString { quote, decoded, .. } = self.string;
        match decoded {
            Some(start) => Token::pair(Tag::Decoded, quote, start, self.tape.decoded.len()),
            None => Token::pair(Tag::Text, quote, quote + 1, self.position),
        }
    }
}
