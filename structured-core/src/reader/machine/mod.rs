//! The one resumable pass over JSON text.
//!
//! The [`Machine`] is what lasts between two pieces of text. Each piece gets a [`scan::Scan`], which follows the
//! grammar and writes the tape, while [`fast_path`] checks each value against the contract.

mod fast_path;
mod scan;
mod string;
mod syntax_error;

use std::ops::Range;

pub(crate) use syntax_error::SyntaxError;

use super::Limits;
use crate::json::Tape;
use crate::json::lex::Halt;
use crate::schema::{Graph, NodeId};

/// The longest run of white space in a model's reply. Models in JSON mode can emit it without end.
pub(super) const MAX_BLANK_RUN: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ReadOptions {
    pub limits: Limits,
    /// The text is a model's reply.
    pub is_reply: bool,
    /// Look for violations at each pause, also in a string that has not ended.
    pub early_abort: bool,
}

/// What comes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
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

/// An open container, or the document around them all.
#[derive(Clone, Copy, Debug)]
struct Frame {
    /// The byte that ends it, or 0 for the document.
    closer: u8,
    /// Its node can only be checked from the tape, once it closes.
    is_deferred: bool,
    /// It has keys that `seen` does not track, so one may be a repeat.
    may_repeat: bool,
    token: u32,
    node: NodeId,
    count: u32,
    /// The field to try first for the next key.
    next_field: u32,
    required: u32,
    /// Which of the first 64 fields it has.
    seen: u64,
}

impl Frame {
    const DOCUMENT: Self = Self {
        closer: 0,
        is_deferred: false,
        may_repeat: false,
        token: u32::MAX,
        node: NodeId::ANY,
        count: 0,
        next_field: 0,
        required: 0,
        seen: 0,
    };
}

#[derive(Debug)]
pub(crate) struct Machine {
    pub tape: Tape,
    /// The next byte to read.
    pub position: usize,
    /// The value may be wrong or need normalising, so the inspector has to go over it.
    pub needs_review: bool,
    /// The value is wrong, whatever follows.
    pub is_invalid: bool,
    /// How long the tape was when a value was last left for review.
    last_unsettled: usize,
    /// The inspector's steps so far.
    steps_used: usize,
    options: ReadOptions,
    state: State,
    /// The innermost frame, and those around it.
    frame: Frame,
    outer: Vec<Frame>,
    /// The node of the next value, or of the string being read.
    expected: NodeId,
    /// How many open containers are deferred. Inside one, the fast path checks nothing.
    deferred: u32,
    string: string::OpenString,
    blank_run: Range<usize>,
}

impl Machine {
    pub fn new(options: ReadOptions) -> Self {
        Self {
            tape: Tape::default(),
            position: 0,
            needs_review: false,
            is_invalid: false,
            last_unsettled: 0,
            steps_used: 0,
            options,
            state: State::Value,
            frame: Frame::DOCUMENT,
            outer: Vec::new(),
            expected: NodeId::ANY,
            deferred: 0,
            string: string::OpenString::default(),
            blank_run: 0..0,
        }
    }

    /// Starts on a value for `root` at `position`, and keeps its buffers.
    #[inline]
    pub fn start(&mut self, root: NodeId, position: usize) {
        self.tape.clear();
        self.outer.clear();
        self.position = position;
        self.expected = root;
        self.state = State::Value;
        self.frame = Frame::DOCUMENT;
        self.needs_review = false;
        self.is_invalid = false;
        self.steps_used = 0;
        self.deferred = 0;
        self.last_unsettled = 0;
        self.blank_run = 0..0;
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }

    /// Reads on to the end of the value or of `text`, which is all the text so far.
    #[inline]
    pub fn read(&mut self, graph: &Graph, text: &str, is_final: bool) -> Result<(), SyntaxError> {
        match scan::run(self, graph, text, is_final) {
            Ok(()) => Ok(()),
            Err(Halt::EndOfText) if !is_final => {
                self.pause(graph, text);
                Ok(())
            }
            Err(halt) => Err(self.syntax_error(halt)),
        }
    }

    /// Reads `text` as one value and nothing else.
    #[inline]
    pub fn read_alone(&mut self, graph: &Graph, text: &str, is_final: bool) -> Result<(), SyntaxError> {
        if self.position == 0 && text.starts_with('\u{feff}') {
            self.position = '\u{feff}'.len_utf8();
        }
        self.read(graph, text, is_final)?;
        if !self.is_done() || self.position == text.len() {
            return Ok(());
        }
        self.position = self.skip_blank(text.as_bytes(), self.position).map_err(|halt| self.syntax_error(halt))?;
        if self.position == text.len() {
            Ok(())
        } else {
            Err(self.syntax_error(Halt::Expected(&"nothing after the value")))
        }
    }

    /// Where the white space at `start` ends.
    #[inline(always)]
    fn skip_blank(&mut self, bytes: &[u8], start: usize) -> Result<usize, Halt> {
        let mut end = start;
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(end) {
            end += 1;
        }
        if self.options.is_reply {
            self.blank_run = if self.blank_run.end == start { self.blank_run.start } else { start }..end;
            if self.blank_run.len() > MAX_BLANK_RUN {
                return Err(Halt::TooBlank);
            }
        }
        Ok(end)
    }

    /// Brings the tape up to date, so that it can be looked at before more text comes.
    #[inline]
    fn pause(&mut self, graph: &Graph, text: &str) {
        let mut is_hidden = self.state == State::Value;
        if self.state == State::RestOfString {
            is_hidden = !self.show_open_string(graph, text);
        }
        // The newest item is counted from its comma, but may have nothing to show yet.
        let awaited = usize::from(is_hidden && self.frame.closer == b']');
        self.tape.count(self.frame.token as usize, self.frame.count as usize - awaited);
    }

    fn syntax_error(&self, halt: Halt) -> SyntaxError {
        let at = if halt == Halt::TooBlank { self.blank_run.start } else { self.position };
        SyntaxError { halt, at, depth_limit: self.options.limits.depth() }
    }
}
