//! The one resumable pass over JSON text. It follows the grammar and writes the tape; [`guide`] holds
//! each value against the contract as it goes by.

mod guide;

use std::ops::Range;

use super::lex::{self, Halt};
use super::{Limits, Progress, Tag, Tape, Token};
use crate::contract::{Graph, NodeId};
use crate::issue::Defect;

/// The longest run of white space in a model's reply. Models in JSON mode can emit it without end.
pub(super) const MAX_BLANK_RUN: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub limits: Limits,
    /// The text is a model's reply.
    pub is_reply: bool,
    /// Look for violations at each pause, also in a string that has not ended.
    pub watch: bool,
}

/// What comes next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Value,
    /// The first item or key, or the end of an empty container.
    First,
    Key,
    Colon,
    /// A comma, or the end of the container.
    Separator,
    RestOfKey,
    RestOfString,
    Done,
}

/// An open container.
#[derive(Clone, Copy, Debug)]
struct Frame {
    token: u32,
    node: NodeId,
    count: u32,
    is_object: bool,
    /// Its node can only be checked from the tape, once it closes.
    is_deferred: bool,
    /// It has keys that `seen` cannot vouch for.
    may_repeat: bool,
    /// The field to try first for the next key.
    next_field: u32,
    /// One past the highest field so far.
    furthest_field: u32,
    required: u32,
    /// Which of the first 64 fields it has.
    seen: u64,
}

/// The string being read.
#[derive(Clone, Copy, Debug, Default)]
struct OpenString {
    quote: usize,
    /// Where it starts in the tape's buffer, once it has had an escape.
    decoded: Option<usize>,
    /// Its token so far is the last on the tape.
    is_on_tape: bool,
    /// How long it must be before it is worth another look.
    look_again_at: usize,
}

#[derive(Debug)]
pub(crate) struct Machine {
    pub tape: Tape,
    /// The next byte to read.
    pub position: usize,
    /// The value may be wrong or need normalising, so the inspector has to go over it.
    pub needs_review: bool,
    /// The value is wrong, whatever follows.
    pub is_violated: bool,
    /// The inspector's steps so far.
    pub effort: usize,
    options: Options,
    state: State,
    frames: Vec<Frame>,
    /// The node of the next value, or of the string being read.
    expected: NodeId,
    /// How many open containers are deferred. Inside one, nothing is checked in passing.
    deferred: usize,
    string: OpenString,
    blank_run: Range<usize>,
}

impl Machine {
    pub fn new(options: Options) -> Self {
        let (tape, state, frames, string, blank_run) = Default::default();
        let (needs_review, is_violated, expected) = (false, false, NodeId::ANY);
        Self {
            tape,
            position: 0,
            needs_review,
            is_violated,
            effort: 0,
            options,
            state,
            frames,
            expected,
            deferred: 0,
            string,
            blank_run,
        }
    }

    /// Starts on a value for `root` at `position`, and keeps its buffers.
    #[inline]
    pub fn start(&mut self, root: NodeId, position: usize) {
        self.tape.clear();
        self.frames.clear();
        (self.position, self.expected, self.state) = (position, root, State::Value);
        (self.needs_review, self.is_violated, self.effort, self.deferred) = (false, false, 0, 0);
        (self.string.is_on_tape, self.blank_run) = (false, 0..0);
    }

    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }

    /// Reads on to the end of the value or of `text`, which is all the text so far.
    #[inline]
    pub fn read(&mut self, graph: &Graph, text: &str, is_final: bool) -> Result<(), Broken> {
        let mut cursor = Cursor { graph, text, at: self.position, is_final };
        let halt = self.run(&mut cursor);
        self.position = cursor.at;
        match halt {
            Ok(()) => Ok(()),
            Err(Halt::Starved) if !is_final => {
                self.pause(graph, text);
                Ok(())
            }
            Err(halt) => Err(self.broken(halt)),
        }
    }

    /// Reads `text` as one value and nothing else.
    #[inline]
    pub fn read_alone(&mut self, graph: &Graph, text: &str, is_final: bool) -> Result<(), Broken> {
        if self.position == 0 && text.starts_with('\u{feff}') {
            self.position = '\u{feff}'.len_utf8();
        }
        self.read(graph, text, is_final)?;
        if !self.is_done() || self.position == text.len() {
            return Ok(());
        }
        let mut cursor = Cursor { graph, text, at: self.position, is_final };
        let next = self.peek(&mut cursor);
        self.position = cursor.at;
        match next {
            Err(Halt::Starved) => Ok(()),
            Err(halt) => Err(self.broken(halt)),
            Ok(_) => Err(self.broken(Halt::Expected(&"nothing after the value"))),
        }
    }

    #[inline(never)]
    fn run(&mut self, outer: &mut Cursor<'_>) -> Result<(), Halt> {
        // Locals, so that they can live in registers.
        let (mut cursor, mut state) = (*outer, self.state);
        let result = self.steps(&mut cursor, &mut state);
        (outer.at, self.state) = (cursor.at, state);
        result
    }

    #[inline(always)]
    fn steps(&mut self, cursor: &mut Cursor<'_>, state: &mut State) -> Result<(), Halt> {
        if matches!(state, State::RestOfKey | State::RestOfString) {
            if std::mem::take(&mut self.string.is_on_tape) {
                self.tape.tokens.pop();
            }
            let (token, end) =
                self.rest_of_string(cursor.text, cursor.at).map_err(|halt| self.stop_in_string(cursor, halt))?;
            cursor.at = end;
            *state =
                if *state == State::RestOfKey { self.end_key(*cursor, token) } else { self.end_string(*cursor, token) };
        }
        // In the order that they follow each other in a document, so that the usual path falls through.
        loop {
            if *state == State::First {
                let byte = self.peek(cursor)?;
                *state = self.first(cursor, byte);
            }
            if *state == State::Key {
                self.key(cursor, state)?;
            }
            if *state == State::Colon {
                if self.peek(cursor)? != b':' {
                    return Err(Halt::Expected(&"`:` after the key"));
                }
                (cursor.at, *state) = (cursor.at + 1, State::Value);
            }
            if *state == State::Value {
                self.value(cursor, state)?;
            }
            while *state == State::Separator {
                *state = self.separator(cursor)?;
            }
            if *state == State::Done {
                return Ok(());
            }
        }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self, cursor: &mut Cursor<'_>) -> Result<u8, Halt> {
        let bytes = cursor.text.as_bytes();
        if let Some(&byte) = bytes.get(cursor.at).filter(|byte| **byte > b' ') {
            return Ok(byte);
        }
        let start = cursor.at;
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(cursor.at) {
            cursor.at += 1;
        }
        if self.options.is_reply {
            self.blank_run = if self.blank_run.end == start { self.blank_run.start } else { start }..cursor.at;
            if self.blank_run.len() > MAX_BLANK_RUN {
                cursor.at = self.blank_run.start;
                return Err(Halt::TooBlank);
            }
        }
        bytes.get(cursor.at).copied().ok_or(Halt::Starved)
    }

    #[inline(always)]
    fn first(&mut self, cursor: &mut Cursor<'_>, byte: u8) -> State {
        match (self.frames.last().is_some_and(|frame| frame.is_object), byte) {
            (true, b'}') | (false, b']') => self.close(cursor),
            (true, _) => State::Key,
            (false, _) => self.next_item(cursor.graph),
        }
    }

    #[inline(always)]
    fn separator(&mut self, cursor: &mut Cursor<'_>) -> Result<State, Halt> {
        let Some(is_object) = self.frames.last().map(|frame| frame.is_object) else { return Ok(State::Done) };
        match (is_object, self.peek(cursor)?) {
            (_, b',') => {
                cursor.at += 1;
                Ok(if is_object { State::Key } else { self.next_item(cursor.graph) })
            }
            (true, b'}') | (false, b']') => Ok(self.close(cursor)),
            (true, _) => Err(Halt::Expected(&"`,` or `}`")),
            (false, _) => Err(Halt::Expected(&"`,` or `]`")),
        }
    }

    #[inline(always)]
    fn key(&mut self, cursor: &mut Cursor<'_>, state: &mut State) -> Result<(), Halt> {
        if self.peek(cursor)? != b'"' {
            return Err(Halt::Expected(&"a key in double quotes"));
        }
        let start = cursor.at + 1;
        if let Some(length) = self.guess_key(cursor.graph, cursor.text.as_bytes().get(start..).unwrap_or_default()) {
            self.tape.tokens.push(Token::pair(Tag::Text, cursor.at, start, start + length));
            (cursor.at, *state) = (start + length + 2, State::Value);
            return Ok(());
        }
        *state = State::RestOfKey;
        let token = self.string(cursor)?;
        *state = self.end_key(*cursor, token);
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, cursor: &mut Cursor<'_>, state: &mut State) -> Result<(), Halt> {
        let byte = self.peek(cursor)?;
        let (at, rest) = (cursor.at, cursor.text.as_bytes().get(cursor.at..).unwrap_or_default());
        let (word, tag): (&[u8], _) = match byte {
            b'"' => {
                *state = State::RestOfString;
                let token = self.string(cursor)?;
                *state = self.end_string(*cursor, token);
                return Ok(());
            }
            b'0'..=b'9' | b'-' => {
                let (token, end) = lex::number(cursor.text, at, cursor.is_final)?;
                self.tape.tokens.push(token);
                self.check_number(*cursor, token);
                (cursor.at, *state) = (end, State::Separator);
                return Ok(());
            }
            b'{' | b'[' => {
                if self.frames.len() >= self.options.limits.depth() {
                    return Err(Halt::TooDeep);
                }
                self.open(cursor.graph, byte == b'{');
                self.tape.tokens.push(Token::open(if byte == b'{' { Tag::Object } else { Tag::Array }, at));
                (cursor.at, *state) = (at + 1, State::First);
                return Ok(());
            }
            b't' => (b"true", Tag::True),
            b'f' => (b"false", Tag::False),
            _ => (b"null", Tag::Null),
        };
        lex::literal(rest, word)?;
        self.tape.tokens.push(Token::new(tag, at, 0));
        self.check_literal(*cursor, tag);
        (cursor.at, *state) = (at + word.len(), State::Separator);
        Ok(())
    }

    /// Reads the string whose opening quote is next.
    #[inline(always)]
    fn string(&mut self, cursor: &mut Cursor<'_>) -> Result<Token, Halt> {
        let quote = cursor.at;
        let end = lex::plain_end(cursor.text.as_bytes(), quote + 1);
        if cursor.text.as_bytes().get(end) == Some(&b'"') {
            cursor.at = end + 1;
            return Ok(Token::pair(Tag::Text, quote, quote + 1, end));
        }
        self.string = OpenString { quote, ..OpenString::default() };
        let (token, end) = self.rest_of_string(cursor.text, end).map_err(|halt| self.stop_in_string(cursor, halt))?;
        cursor.at = end;
        Ok(token)
    }

    #[inline(always)]
    fn stop_in_string(&self, cursor: &mut Cursor<'_>, halt: Halt) -> Halt {
        cursor.at = self.position;
        halt
    }

    /// Reads on inside the open string. If it halts, `position` is where to go on.
    #[inline(never)]
    fn rest_of_string(&mut self, text: &str, mut at: usize) -> Result<(Token, usize), Halt> {
        let bytes = text.as_bytes();
        loop {
            let end = if bytes.get(at) == Some(&b'\\') { at } else { lex::plain_end(bytes, at) };
            if self.string.decoded.is_some() && end > at {
                self.tape.decoded.push_str(text.get(at..end).unwrap_or_default());
            }
            self.position = end;
            match bytes.get(end) {
                Some(b'\\') => {}
                Some(b'"') => return Ok((self.string_so_far(), end + 1)),
                Some(_) => {
                    return Err(Halt::Expected(&"a line break or other control character in a string to be escaped"));
                }
                None => return Err(Halt::Starved),
            }
            let (character, length) = lex::escape(bytes.get(end..).unwrap_or_default())?;
            if self.string.decoded.is_none() {
                self.string.decoded = Some(self.tape.decoded.len());
                self.tape.decoded.push_str(text.get(self.string.quote + 1..end).unwrap_or_default());
            }
            self.tape.decoded.push(character);
            at = end + length;
        }
    }

    fn string_so_far(&self) -> Token {
        let OpenString { quote, decoded, .. } = self.string;
        match decoded {
            Some(start) => Token::pair(Tag::Decoded, quote, start, self.tape.decoded.len()),
            None => Token::pair(Tag::Text, quote, quote + 1, self.position),
        }
    }

    #[inline(always)]
    fn end_key(&mut self, cursor: Cursor<'_>, token: Token) -> State {
        self.tape.tokens.push(token);
        self.look_up_key(cursor.graph, cursor.text, token);
        State::Colon
    }

    #[inline(always)]
    fn end_string(&mut self, cursor: Cursor<'_>, token: Token) -> State {
        self.tape.tokens.push(token);
        self.check_string(cursor, token);
        State::Separator
    }

    #[inline(always)]
    fn close(&mut self, cursor: &mut Cursor<'_>) -> State {
        cursor.at += 1;
        if let Some(frame) = self.frames.pop() {
            self.tape.close(frame.token as usize, frame.count as usize);
            self.check_container(*cursor, &frame);
        }
        State::Separator
    }

    /// Brings the tape up to date, so that it can be looked at before more text comes.
    fn pause(&mut self, graph: &Graph, text: &str) {
        let is_held = self.state == State::RestOfString && !self.is_free_text(graph);
        let is_in_array = self.frames.last().is_some_and(|frame| !frame.is_object);
        // The newest item is counted from its comma, but may have nothing to show yet.
        let mut awaited = usize::from(is_in_array && (is_held || self.state == State::Value));
        for frame in self.frames.iter().rev() {
            self.tape.count(frame.token as usize, frame.count as usize - std::mem::take(&mut awaited));
        }
        if self.state == State::RestOfString {
            let progress = if is_held { Progress::Held } else { Progress::Open };
            self.tape.tokens.push(Token { progress, ..self.string_so_far() });
            self.string.is_on_tape = true;
            self.check_open_string(graph, text);
        }
    }

    fn broken(&self, halt: Halt) -> Broken {
        Broken { halt, at: self.position, depth_limit: self.options.limits.depth() }
    }
}

/// Where the text stopped being JSON. Cheap to make, since prose can hold any number of false starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Broken {
    halt: Halt,
    at: usize,
    depth_limit: usize,
}

impl Broken {
    pub fn too_blank(at: usize) -> Self {
        Self { halt: Halt::TooBlank, at, depth_limit: 0 }
    }

    /// Whether the text passed a limit, rather than just not being JSON.
    pub fn is_past_limit(self) -> bool {
        matches!(self.halt, Halt::TooDeep | Halt::TooBlank)
    }

    #[cold]
    pub fn defect(self, text: &str) -> Defect {
        let (code, problem, offset) = match self.halt {
            Halt::Starved => ("invalid_json", "the text ends before the JSON does".into(), text.len()),
            Halt::Expected(expected) => ("invalid_json", format!("expected {expected}"), self.at),
            Halt::TooDeep => ("too_deep", format!("nested over {} deep", self.depth_limit), self.at),
            Halt::TooBlank => ("invalid_json", format!("over {MAX_BLANK_RUN} characters of white space"), self.at),
        };
        let before = text.get(..offset).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}').chars().count() + 1;
        Defect::syntax(code, format!("{problem} at line {line}, column {column}"), Some(offset))
    }
}

/// What one run of the machine reads, and how far it is.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    graph: &'a Graph,
    text: &'a str,
    at: usize,
    /// No more text will come.
    is_final: bool,
}
