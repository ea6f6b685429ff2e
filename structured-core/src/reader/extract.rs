//! Finds the JSON in a reply that has reasoning, fences or prose around it, as the reply arrives.
//!
//! A candidate is a top-level object whose first key has been read, or an array whose first item has. The
//! first one of the root's kind is the answer, so that a stream can follow it. A second, different one
//! makes the reply ambiguous, and nothing inside a broken one counts.

use std::ops::Range;

use super::machine::{Broken, MAX_BLANK_RUN, Machine, Options};
use super::{Fit, Identity, Inspector, Progress, Tag};
use crate::contract::{Graph, JsonType, NodeId};
use crate::issue::Defect;

const REASONING_TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<reasoning>", "</reasoning>")];
const FENCE: &str = "```";
/// How many brackets that never close may be passed over. Each costs another scan of the rest.
const MAX_STRAY_BRACKETS: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Phase {
    Start,
    Reasoning {
        close: &'static str,
    },
    /// The reply starts with a quote, so all of it may be one string. Only its end can tell.
    Quoted,
    Prose,
    /// The answer's machine is reading what may be the answer.
    Answer {
        start: usize,
    },
    /// The spare machine is reading anything else.
    Other {
        start: usize,
        is_rival: bool,
    },
    /// Passing over brackets that are not JSON.
    Broken {
        start: usize,
        depth: usize,
        in_string: bool,
        is_stray: bool,
    },
}

#[derive(Debug)]
pub(super) struct Extractor {
    phase: Phase,
    position: usize,
    /// Where the reply starts, after any reasoning.
    body: usize,
    /// Where the answer is, once it is complete.
    pub answer: Option<Range<usize>>,
    spare: Machine,
    blank_run: usize,
    /// The prose has something like a key, so a closing bracket there means that the answer is a fragment.
    saw_member: bool,
    strays: usize,
}

impl Extractor {
    pub fn new(options: Options) -> Self {
        let spare = Machine::new(Options { watch: false, ..options });
        Self {
            phase: Phase::Start,
            position: 0,
            body: 0,
            answer: None,
            spare,
            blank_run: 0,
            saw_member: false,
            strays: 0,
        }
    }

    /// Whether `machine` holds the answer, or the start of it, rather than what may yet turn out to be prose.
    pub fn is_committed(&self, machine: &Machine) -> bool {
        self.answer.is_some() || (matches!(self.phase, Phase::Answer { .. }) && is_candidate(machine))
    }

    /// Reads on through `text`, which is the whole reply so far. If that `is_final`, success leaves the answer in `machine`.
    pub fn read(&mut self, machine: &mut Machine, graph: &Graph, text: &str, is_final: bool) -> Result<(), Defect> {
        loop {
            let next = match self.phase {
                Phase::Start => self.start(text, is_final).map_err(|broken| broken.defect(text))?,
                Phase::Reasoning { close } => self.reasoning(text, close, is_final)?,
                Phase::Quoted if !is_final => None,
                Phase::Quoted => {
                    self.read_whole(machine, graph, text, self.body..text.len()).err().map(|_| Phase::Prose)
                }
                Phase::Prose => self.prose(machine, graph, text)?,
                Phase::Answer { start } => self.answer(machine, graph, text, start, is_final)?,
                Phase::Other { start, is_rival } => self.other(machine, graph, text, start, is_rival, is_final)?,
                Phase::Broken { .. } => self.pass_over(text, is_final),
            };
            match next {
                Some(phase) => self.phase = phase,
                None if is_final && self.answer.is_none() => return self.last_resort(machine, graph, text),
                None => return Ok(()),
            }
        }
    }

    fn start(&mut self, text: &str, is_final: bool) -> Result<Option<Phase>, Broken> {
        let rest = text[self.position..].trim_start_matches([' ', '\n', '\r', '\t', '\u{feff}']);
        self.position = text.len() - rest.len();
        if self.position - self.body > MAX_BLANK_RUN {
            return Err(Broken::too_blank(self.body));
        }
        for (open, close) in REASONING_TAGS {
            let shared = rest.len().min(open.len());
            if rest.as_bytes()[..shared].eq_ignore_ascii_case(&open.as_bytes()[..shared]) {
                if shared == open.len() {
                    return Ok(Some(Phase::Reasoning { close }));
                } else if !is_final {
                    return Ok(None);
                }
            }
        }
        self.body = self.position;
        Ok(Some(if rest.starts_with('"') { Phase::Quoted } else { Phase::Prose }))
    }

    fn reasoning(&mut self, text: &str, close: &str, is_final: bool) -> Result<Option<Phase>, Defect> {
        let mut windows = text.as_bytes()[self.position..].windows(close.len());
        if let Some(found) = windows.position(|window| window.eq_ignore_ascii_case(close.as_bytes())) {
            self.position += found + close.len();
            self.body = self.position;
            return Ok(Some(Phase::Start));
        }
        self.position = self.position.max(text.len().saturating_sub(close.len()));
        if is_final {
            Err(Defect::syntax("invalid_json", "the reasoning never ends, so there is no answer", None))
        } else {
            Ok(None)
        }
    }

    fn prose(&mut self, machine: &mut Machine, graph: &Graph, text: &str) -> Result<Option<Phase>, Defect> {
        let bytes = text.as_bytes();
        while let Some(&byte) = bytes.get(self.position) {
            let start = self.position;
            self.blank_run = if byte.is_ascii_whitespace() { self.blank_run + 1 } else { 0 };
            match byte {
                _ if self.blank_run > MAX_BLANK_RUN => {
                    return Err(Broken::too_blank(start - MAX_BLANK_RUN).defect(text));
                }
                b'{' | b'[' => {
                    let is_rival =
                        graph.allows(graph.root, if byte == b'{' { JsonType::Object } else { JsonType::Array });
                    if is_rival && self.answer.is_none() {
                        machine.start(graph.root, start);
                        return Ok(Some(Phase::Answer { start }));
                    }
                    self.spare.start(NodeId::ANY, start);
                    return Ok(Some(Phase::Other { start, is_rival }));
                }
                b':' => self.saw_member |= bytes[..start].ends_with(b"\""),
                b'}' | b']'
                    if self
                        .answer
                        .as_ref()
                        .is_some_and(|answer| self.saw_member || (byte == b']' && bytes[answer.start] == b'[')) =>
                {
                    return Err(Defect::syntax(
                        "invalid_json",
                        "the brackets do not match: one closes nothing",
                        Some(start),
                    ));
                }
                _ => {}
            }
            self.position += 1;
        }
        Ok(None)
    }

    fn answer(
        &mut self,
        machine: &mut Machine,
        graph: &Graph,
        text: &str,
        start: usize,
        is_final: bool,
    ) -> Result<Option<Phase>, Defect> {
        match machine.read(graph, text, is_final) {
            Err(broken) if broken.is_past_limit() || is_candidate(machine) => Err(broken.defect(text)),
            Err(_) => Ok(Some(self.broken(start, true))),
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
        is_rival: bool,
        is_final: bool,
    ) -> Result<Option<Phase>, Defect> {
        let result = self.spare.read(graph, text, is_final);
        // After the answer, a bare `{}` that fits could be the real one, with an example before it.
        let is_fitting = || Inspector::fit(graph, graph.root, self.spare.tape.root(text), &mut 0) != Fit::No;
        let is_candidate = is_candidate(&self.spare) || (is_rival && self.spare.is_done() && is_fitting());
        let is_different =
            || result.is_err() || Identity::of(answer.tape.root(text)) != Identity::of(self.spare.tape.root(text));
        match result {
            Err(broken) if broken.is_past_limit() => Err(broken.defect(text)),
            Ok(()) if !self.spare.is_done() => Ok(None),
            _ if is_rival && is_candidate && is_different() => {
                let message =
                    "the reply holds two different JSON values, so the answer is ambiguous; expected exactly one";
                Err(Defect::syntax("ambiguous_json", message, Some(start)))
            }
            Err(_) => Ok(Some(self.broken(start, !is_candidate))),
            Ok(()) => {
                self.position = self.spare.position;
                Ok(Some(Phase::Prose))
            }
        }
    }

    fn broken(&mut self, start: usize, is_stray: bool) -> Phase {
        self.position = start + 1;
        Phase::Broken { start, depth: 1, in_string: false, is_stray }
    }

    fn pass_over(&mut self, text: &str, is_final: bool) -> Option<Phase> {
        let Phase::Broken { start, depth, in_string, is_stray } = &mut self.phase else { return None };
        while let Some(&byte) = text.as_bytes().get(self.position) {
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
            _ => self.body..text.len(),
        };
        match self.read_whole(machine, graph, text, range.clone()) {
            Ok(()) => Ok(()),
            Err(broken) if text[range.clone()].trim_start().starts_with(['{', '[']) => {
                Err(broken.defect(&text[..range.end]))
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
    ) -> Result<(), Broken> {
        machine.start(graph.root, range.start);
        machine.read_alone(graph, &text[..range.end], true)?;
        self.answer = Some(range);
        Ok(())
    }
}

/// Whether enough has been read to tell JSON from a bracket in the prose. A bare `{}` never is.
fn is_candidate(machine: &Machine) -> bool {
    match &machine.tape.tokens[..] {
        [only] => only.tag == Tag::Array && only.progress == Progress::Done,
        tokens => tokens.iter().any(|token| token.progress == Progress::Done),
    }
}

/// Whether what follows a bracket is an attempt at JSON: anything but words, or a word with a colon.
fn looks_like_json(rest: &str) -> bool {
    let rest = rest.trim_start();
    let after_word = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    rest.starts_with(['"', '\'', '{', '[', '/', ',']) || after_word.trim_start().starts_with(':')
}
