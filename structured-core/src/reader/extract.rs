//! Finds the JSON in a reply that has reasoning, fences or prose around it, as the reply arrives.
//!
//! A candidate is a top-level object whose first key has been read, or an array whose first item has. The
//! first one of the root's kind is the answer, so that a stream can follow it. A second, different one
//! makes the reply ambiguous, and nothing inside a broken one counts.
//!
//! All of that holds only for the text after the reasoning, whose end may come at any time. So a flaw does not stop
//! the search: the end of reasoning discards it, along with any answer so far.

use std::ops::Range;

use super::machine::{MAX_BLANK_RUN, Machine, ReadOptions, SyntaxError};
use super::reasoning::{Delimiter, delimiter, unframed};
use super::{Fit, Inspector};
use crate::issue::Defect;
use crate::json::{Identity, JsonType, Progress, Tag};
use crate::schema::{Graph, NodeId};

const FENCE: &str = "```";
/// How many brackets that never close may be passed over. Each costs another scan of the rest.
const MAX_STRAY_BRACKETS: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Phase {
    Start,
    Reasoning {
        close: &'static str,
        /// No prose or answer comes before it, so the reply starts afresh after it.
        is_leading: bool,
    },
    /// The reply starts with a quote, so all of it may be one string. Only its end can tell.
    Quoted,
    Prose,
    /// The answer's machine is reading what may be the answer.
    Answer {
        start: usize,
    },
    /// The spare machine is reading JSON that is not the answer, though it may be a second one.
    Other {
        start: usize,
        may_be_answer: bool,
    },
    /// Passing over brackets that are not JSON.
    Skipping {
        start: usize,
        depth: usize,
        in_string: bool,
        is_stray: bool,
    },
}

/// Why the text since the last reasoning has no answer. Its message takes a scan, so it is made only when needed.
#[derive(Clone, Copy, Debug)]
enum Flaw {
    Syntax(SyntaxError),
    Ambiguous(usize),
    StrayCloser(usize),
    /// Broken JSON has a delimiter in what may be a string, so it is not known where the reasoning ends.
    HiddenDelimiter(usize),
}

#[derive(Debug)]
pub(crate) struct Extractor {
    phase: Phase,
    position: usize,
    /// Where the reply starts, after any reasoning.
    body: usize,
    /// Where the answer is, once it is complete.
    pub answer: Option<Range<usize>>,
    flaw: Option<Flaw>,
    /// How many candidates have turned out to be part of the reasoning.
    pub discarded: usize,
    /// Prose came before the candidate, and no reasoning has ended yet, so both may be reasoning.
    pub may_be_reasoning: bool,
    has_reasoned: bool,
    spare: Machine,
    blank_run: usize,
    /// The prose has something like a key, so a closing bracket there means that the answer is a fragment.
    saw_member: bool,
    strays: usize,
}

impl Extractor {
    pub fn new(options: ReadOptions) -> Self {
        Self {
            phase: Phase::Start,
            position: 0,
            body: 0,
            answer: None,
            flaw: None,
            discarded: 0,
            may_be_reasoning: false,
            has_reasoned: false,
            spare: Machine::new(ReadOptions { early_abort: false, ..options }),
            blank_run: 0,
            saw_member: false,
            strays: 0,
        }
    }

    /// Whether `machine` holds the answer, or the start of it, rather than what may yet turn out to be prose.
    #[inline]
    pub fn is_committed(&self, machine: &Machine) -> bool {
        self.flaw.is_none()
            && (self.answer.is_some() || (matches!(self.phase, Phase::Answer { .. }) && is_candidate(machine)))
    }

    /// What is wrong with `text`, unless the end of some reasoning is yet to come.
    #[inline]
    pub fn flaw(&self, text: &str) -> Option<Defect> {
        self.flaw.map(|flaw| flaw.defect(text))
    }

    /// Reads on through `text`, which is the whole reply so far. If that `is_final`, success leaves the answer in `machine`.
    pub fn read(&mut self, machine: &mut Machine, graph: &Graph, text: &str, is_final: bool) -> Result<(), Defect> {
        while let Some(phase) = self.step(machine, graph, text, is_final).map_err(|error| error.defect(text))? {
            self.phase = phase;
        }
        if !is_final {
            return Ok(());
        }
        match (self.flaw(text), &self.answer, self.phase) {
            (Some(defect), ..) => Err(defect),
            (None, Some(_), _) => Ok(()),
            (None, None, Phase::Reasoning { .. }) => {
                Err(Defect::syntax("invalid_json", "the reasoning never ends, so there is no answer", None))
            }
            (None, None, _) => self.last_resort(machine, graph, text),
        }
    }

    /// The next phase, or `None` at the end of the text. Fails only past a limit.
    fn step(
        &mut self,
        machine: &mut Machine,
        graph: &Graph,
        text: &str,
        is_final: bool,
    ) -> Result<Option<Phase>, SyntaxError> {
        match self.phase {
            Phase::Start => self.start(text),
            Phase::Reasoning { close, is_leading } => Ok(self.reasoning(text, close, is_leading)),
            Phase::Quoted if !is_final => Ok(None),
            Phase::Quoted => {
                Ok(self.read_whole(machine, graph, text, self.body..text.len()).err().map(|_| Phase::Prose))
            }
            Phase::Prose => self.prose(machine, graph, text, is_final),
            Phase::Answer { start } => self.answer(machine, graph, text, start, is_final),
            Phase::Other { start, may_be_answer } => self.other(machine, graph, text, start, may_be_answer, is_final),
            Phase::Skipping { .. } => Ok(self.skip(text, is_final)),
        }
    }

    fn start(&mut self, text: &str) -> Result<Option<Phase>, SyntaxError> {
        let rest = text[self.position..].trim_start_matches([' ', '\n', '\r', '\t', '\u{feff}']);
        self.position = text.len() - rest.len();
        if self.position - self.body > MAX_BLANK_RUN {
            return Err(SyntaxError::too_blank(self.body));
        }
        if rest.is_empty() {
            return Ok(None);
        }
        self.body = self.position;
        Ok(Some(if rest.starts_with('"') { Phase::Quoted } else { Phase::Prose }))
    }

    fn reasoning(&mut self, text: &str, close: &str, is_leading: bool) -> Option<Phase> {
        let mut windows = text.as_bytes()[self.position..].windows(close.len());
        let Some(found) = windows.position(|window| window.eq_ignore_ascii_case(close.as_bytes())) else {
            self.position = self.position.max(text.len().saturating_sub(close.len()));
            return None;
        };
        let end = self.position + found + close.len();
        if is_leading {
            return Some(self.start_afresh(end));
        }
        self.position = end;
        Some(Phase::Prose)
    }

    /// Discards all that came before `position`, as reasoning.
    fn start_afresh(&mut self, position: usize) -> Phase {
        self.discarded += usize::from(self.answer.is_some() || self.flaw.is_some());
        self.position = position;
        self.body = position;
        self.answer = None;
        self.flaw = None;
        self.may_be_reasoning = false;
        self.has_reasoned = true;
        self.saw_member = false;
        self.blank_run = 0;
        Phase::Start
    }

    /// The phase after a delimiter at the current position. `None` while its end has not arrived.
    fn after(&mut self, delimiter: Delimiter) -> Option<Phase> {
        match delimiter {
            Delimiter::Unfinished => None,
            Delimiter::Close { length } => Some(self.start_afresh(self.position + length)),
            Delimiter::Open { length, close } => {
                self.position += length;
                Some(Phase::Reasoning { close, is_leading: self.answer.is_none() })
            }
        }
    }

    fn prose(
        &mut self,
        machine: &mut Machine,
        graph: &Graph,
        text: &str,
        is_final: bool,
    ) -> Result<Option<Phase>, SyntaxError> {
        let bytes = text.as_bytes();
        while let Some(&byte) = bytes.get(self.position) {
            let start = self.position;
            self.blank_run = if byte.is_ascii_whitespace() { self.blank_run + 1 } else { 0 };
            if self.blank_run > MAX_BLANK_RUN {
                return Err(SyntaxError::too_blank(start - MAX_BLANK_RUN));
            }
            if let Some(delimiter) = delimiter(&bytes[start..], is_final) {
                return Ok(self.after(delimiter));
            }
            match byte {
                b'{' => return Ok(Some(self.open(machine, graph, text, JsonType::Object))),
                b'[' => return Ok(Some(self.open(machine, graph, text, JsonType::Array))),
                // It may be a scalar answer, in which a delimiter is only text.
                b'"' if follows_fence(&text[..start]) && graph.allows(graph.root, JsonType::String) => {
                    self.spare.start(NodeId::ANY, start);
                    return Ok(Some(Phase::Other { start, may_be_answer: false }));
                }
                b':' => self.saw_member |= bytes[..start].ends_with(b"\""),
                b'}' | b']' => {
                    let is_fragment =
                        |answer: &Range<usize>| self.saw_member || (byte == b']' && bytes[answer.start] == b'[');
                    if self.answer.as_ref().is_some_and(is_fragment) {
                        self.flaw.get_or_insert(Flaw::StrayCloser(start));
                    }
                }
                _ => {}
            }
            self.position += 1;
        }
        Ok(None)
    }

    /// Starts on the object or the array at the current position.
    fn open(&mut self, machine: &mut Machine, graph: &Graph, text: &str, json: JsonType) -> Phase {
        let start = self.position;
        let may_be_answer = self.flaw.is_none() && graph.allows(graph.root, json);
        if may_be_answer && self.answer.is_none() {
            let before = &text[self.body..start];
            let is_fence = before.starts_with(FENCE) && before.len() <= "```json5\r\n".len();
            self.may_be_reasoning = !self.has_reasoned && !before.is_empty() && !is_fence;
            machine.start(graph.root, start);
            return Phase::Answer { start };
        }
        self.spare.start(NodeId::ANY, start);
        Phase::Other { start, may_be_answer }
    }

    fn answer(
        &mut self,
        machine: &mut Machine,
        graph: &Graph,
        text: &str,
        start: usize,
        is_final: bool,
    ) -> Result<Option<Phase>, SyntaxError> {
        match machine.read(graph, text, is_final) {
            Err(error) if error.is_past_limit() => Err(error),
            Err(error) => {
                self.flaw = is_candidate(machine).then_some(Flaw::Syntax(error));
                Ok(Some(self.start_skipping(start, self.flaw.is_none())))
            }
            Ok(()) if !machine.is_done() => Ok(None),
            Ok(()) => {
                self.position = machine.position;
                self.answer = is_candidate(machine).then_some(start..machine.position);
                Ok(Some(Phase::Prose))
            }
        }
    }

    fn other(
        &mut self,
        answer: &Machine,
        graph: &Graph,
        text: &str,
        start: usize,
        may_be_answer: bool,
        is_final: bool,
    ) -> Result<Option<Phase>, SyntaxError> {
        let result = self.spare.read(graph, text, is_final);
        match result {
            Err(error) if error.is_past_limit() => return Err(error),
            Ok(()) if !self.spare.is_done() => return Ok(None),
            _ => {}
        }
        // After the answer, a bare `{}` that fits could be the real one, with an example before it.
        let is_fitting = || Inspector::fit(graph, graph.root, self.spare.tape.root(text), &mut 0) != Some(Fit::No);
        let is_candidate = is_candidate(&self.spare) || (may_be_answer && self.spare.is_done() && is_fitting());
        let is_different =
            || result.is_err() || Identity::of(answer.tape.root(text)) != Identity::of(self.spare.tape.root(text));
        if may_be_answer && is_candidate && is_different() {
            self.flaw = Some(Flaw::Ambiguous(start));
        }
        if result.is_err() && text.as_bytes()[start] != b'"' {
            return Ok(Some(self.start_skipping(start, !is_candidate)));
        }
        self.position = if result.is_ok() { self.spare.position } else { start + 1 };
        Ok(Some(Phase::Prose))
    }

    fn start_skipping(&mut self, start: usize, is_stray: bool) -> Phase {
        self.position = start + 1;
        Phase::Skipping { start, depth: 1, in_string: false, is_stray }
    }

    fn skip(&mut self, text: &str, is_final: bool) -> Option<Phase> {
        let Phase::Skipping { start, depth, in_string, is_stray } = &mut self.phase else { return None };
        let bytes = text.as_bytes();
        while let Some(&byte) = bytes.get(self.position) {
            match delimiter(&bytes[self.position..], is_final) {
                Some(Delimiter::Unfinished) => return None,
                // A JSON string holds no line break, so a delimiter that starts a line is in none.
                Some(delimiter) if !*in_string || bytes[self.position - 1] == b'\n' => return self.after(delimiter),
                Some(_) => {
                    self.may_be_reasoning = true;
                    self.flaw.get_or_insert(Flaw::HiddenDelimiter(self.position));
                }
                None => {}
            }
            self.position += 1;
            match (byte, *in_string) {
                (b'\\', true) => self.position += 1,
                (b'"', _) => *in_string ^= true,
                (b'{' | b'[', false) => *depth += 1,
                (b'}' | b']', false) if *depth == 1 => return Some(Phase::Prose),
                (b'}' | b']', false) => *depth -= 1,
                _ => {}
            }
        }
        // It never closed. If it was only a bracket in the prose, what follows it is at the top level after all.
        if !is_final || !*is_stray || looks_like_json(&text[*start + 1..]) {
            return None;
        }
        self.strays += 1;
        self.position = *start + 1;
        (self.strays <= MAX_STRAY_BRACKETS).then_some(Phase::Prose)
    }

    /// With no candidate, the answer can only be the whole body or its one fenced block: a scalar, `{}`,
    /// or JSON of the wrong kind.
    fn last_resort(&mut self, machine: &mut Machine, graph: &Graph, text: &str) -> Result<(), Defect> {
        let body = &text[self.body..];
        let mut fences = body.match_indices(FENCE).map(|(at, _)| self.body + at);
        let range = match (fences.next(), fences.next(), fences.next()) {
            (Some(open), Some(close), None) => {
                text[open..close].find('\n').map_or(open + FENCE.len(), |line| open + line)..close
            }
            _ => {
                let inner = unframed(body);
                self.body + inner.start..self.body + inner.end
            }
        };
        match self.read_whole(machine, graph, text, range.clone()) {
            Ok(()) => Ok(()),
            Err(error) if text[range.clone()].trim_start().starts_with(['{', '[']) => {
                Err(error.defect(&text[..range.end]))
            }
            Err(_) => {
                let kinds =
                    [JsonType::Object, JsonType::Array].into_iter().filter(|json| graph.allows(graph.root, *json));
                let kind = kinds.map(JsonType::name).next().unwrap_or("value");
                Err(Defect::syntax("invalid_json", format!("the reply holds no JSON {kind}"), None))
            }
        }
    }

    fn read_whole(
        &mut self,
        machine: &mut Machine,
        graph: &Graph,
        text: &str,
        range: Range<usize>,
    ) -> Result<(), SyntaxError> {
        machine.start(graph.root, range.start);
        machine.read_alone(graph, &text[..range.end], true)?;
        self.answer = Some(range);
        Ok(())
    }
}

impl Flaw {
    #[cold]
    fn defect(self, text: &str) -> Defect {
        let (code, message, offset) = match self {
            Self::Syntax(error) => return error.defect(text),
            Self::Ambiguous(at) => (
                "ambiguous_json",
                "the reply holds two different JSON values, so the answer is ambiguous; expected exactly one",
                at,
            ),
            Self::StrayCloser(at) => ("invalid_json", "the brackets do not match: one closes nothing", at),
            Self::HiddenDelimiter(at) => ("invalid_json", "the reasoning cannot be told from the answer", at),
        };
        Defect::syntax(code, message, Some(offset))
    }
}

/// Whether enough has been read to tell JSON from a bracket in the prose. A bare `{}` never is.
fn is_candidate(machine: &Machine) -> bool {
    match &machine.tape.tokens[..] {
        [only] => only.tag == Tag::Array && only.progress == Progress::Done,
        tokens => tokens.iter().any(|token| token.progress == Progress::Done),
    }
}

/// Whether the line that ends `before` is a fence.
fn follows_fence(before: &str) -> bool {
    before.strip_suffix('\n').and_then(|lines| lines.rsplit('\n').next()).is_some_and(|line| line.starts_with(FENCE))
}

/// Whether what follows a bracket is an attempt at JSON: anything but words, or a word with a colon.
fn looks_like_json(rest: &str) -> bool {
    let rest = rest.trim_start();
    let after_word = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    rest.starts_with(['"', '\'', '{', '[', '/', ',']) || after_word.trim_start().starts_with(':')
}
