//! One text on its way to a value: extract, read, undo lowering, inspect, normalise, deserialise.

mod lowered;
mod review;
mod whole;

use std::ops::Range;
use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::{RawValue, to_raw_value};

pub use lowered::Lowered;
use review::review;
pub(crate) use whole::{any_json, from_json, from_reply};

use crate::issue::{Defect, MAX_ISSUES};
use crate::json::{AsWritten, View};
use crate::lowering::{Plan, Raiser};
use crate::path::{Path, Segment};
use crate::reader::locate::{self, Locations};
use crate::reader::{Extractor, Inspector, Machine, ReadOptions, ReplySource, deserialize, reply};
use crate::schema::{Finding, Graph, Schema};
use crate::work::Interrupt;

pub(crate) struct Pipeline {
    schema: Arc<Schema>,
    options: ReadOptions,
    /// Present when the value is also checked for a model's typical mistakes.
    pub source: Option<ReplySource>,
    /// What ends its checks early. They then give `too_complex`.
    pub interrupt: Interrupt,
    text: String,
    machine: Machine,
    extractor: Option<Extractor>,
    /// Present when the text is in a wire form that has to be undone.
    raiser: Option<Raiser>,
    /// What made the text unreadable. Later text changes nothing.
    failure: Option<Defect>,
    /// The offsets of the strings that were trimmed.
    trimmed: Vec<usize>,
}

impl Pipeline {
    pub fn new(schema: Arc<Schema>, plan: Option<Arc<Plan>>, options: ReadOptions) -> Self {
        let mut machine = Machine::new(options);
        machine.start(plan.as_ref().map_or(&schema.graph, |plan| &plan.graph).root, 0);
        let extractor = options.is_reply.then(|| Extractor::new(options));
        let raiser = plan.map(|plan| Raiser::new(plan, options.limits));
        Self {
            schema,
            options,
            source: None,
            interrupt: Interrupt::default(),
            text: String::new(),
            machine,
            extractor,
            raiser,
            failure: None,
            trimmed: Vec::new(),
        }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// Takes more text without reading it yet.
    #[inline]
    pub fn append(&mut self, piece: &str) {
        match self.options.limits.check_size(self.text.len() + piece.len()) {
            Ok(()) => self.text.push_str(piece),
            Err(defect) => self.failure = Some(defect),
        }
    }

    /// Takes the whole text, which continues any that it has, without reading on yet.
    pub fn complete(&mut self, text: String) {
        self.options.limits.check_size(text.len()).unwrap_or_else(|defect| self.fail(defect));
        self.text = text;
    }

    /// Takes more text and reads as far as it goes.
    #[inline]
    pub fn push(&mut self, piece: &str) {
        self.append(piece);
        self.read_on();
    }

    #[inline]
    pub fn read_on(&mut self) {
        self.read(false);
    }

    pub fn fail(&mut self, defect: Defect) {
        self.failure.get_or_insert(defect);
    }

    #[inline]
    pub fn failure(&self) -> Option<&Defect> {
        self.failure.as_ref()
    }

    #[inline]
    fn read(&mut self, is_final: bool) {
        if self.failure.is_some() {
            return;
        }
        let discarded = self.discarded();
        let graph = self.raiser.as_ref().map_or(&self.schema.graph, |raiser| &raiser.plan.graph);
        let result = match &mut self.extractor {
            Some(extractor) => extractor.read(&mut self.machine, graph, &self.text, is_final),
            None => self.machine.read_alone(graph, &self.text, is_final).map_err(|error| error.defect(&self.text)),
        };
        if self.discarded() != discarded {
            self.raiser = self.raiser.take().map(|raiser| Raiser::new(raiser.plan, self.options.limits));
        }
        let has_begun = self.has_begun();
        match (result, &mut self.raiser) {
            (Err(defect), _) => self.failure = Some(defect),
            (Ok(()), Some(raiser)) if has_begun => {
                self.failure = raiser.advance(self.machine.tape.root(&self.text)).err()
            }
            _ => {}
        }
    }

    /// How many values were begun and then turned out to be part of the reasoning.
    #[inline]
    pub fn discarded(&self) -> usize {
        self.extractor.as_ref().map_or(0, |extractor| extractor.discarded)
    }

    #[inline]
    fn has_begun(&self) -> bool {
        self.extractor.as_ref().is_none_or(|extractor| extractor.is_committed(&self.machine))
    }

    /// The value so far, in the contract's own form.
    #[inline]
    pub fn value(&self) -> View<'_> {
        let tape = self.raiser.as_ref().map_or(&self.machine.tape, |raiser| &raiser.tape);
        // Past the end of the tape, a view is of a value that has not begun.
        tape.root(&self.text).to(if self.has_begun() && self.failure.is_none() { 0 } else { tape.tokens.len() })
    }

    /// The value as the model wrote it, if that is in a wire form.
    pub fn wire(&self) -> Option<(&Graph, View<'_>)> {
        Some((&self.raiser.as_ref()?.plan.graph, self.machine.tape.root(&self.text)))
    }

    /// What is wrong with the text so far, if no further text can put it right.
    ///
    /// Only the end of some reasoning could. That is not waited for when the reply opened with its JSON.
    #[inline]
    pub fn certain_failure(&self) -> Option<Vec<Defect>> {
        if let Some(defect) = &self.failure {
            return Some(vec![defect.clone()]);
        }
        if let Some(extractor) = &self.extractor {
            if extractor.may_be_reasoning {
                return None;
            }
            if let Some(defect) = extractor.flaw(&self.text) {
                return Some(vec![defect]);
            }
        }
        if self.machine.is_invalid && self.has_begun() { self.certain_defects() } else { None }
    }

    #[cold]
    fn certain_defects(&self) -> Option<Vec<Defect>> {
        let (graph, view) = self.wire().unwrap_or((&self.schema.graph, self.value()));
        let findings = Inspector::inspect(graph, graph.root, view).findings;
        (!findings.is_empty()).then(|| self.defects(findings))
    }

    pub fn finish<T: DeserializeOwned + 'static>(&mut self) -> Result<T, Vec<Defect>> {
        self.interrupt.clone().guard(|| self.conclude())
    }

    fn conclude<T: DeserializeOwned + 'static>(&mut self) -> Result<T, Vec<Defect>> {
        self.read(true);
        if let Some(defect) = &self.failure {
            return Err(vec![defect.clone()]);
        }
        let checked = self.review().and_then(|()| self.check_reply());
        let value = checked.and_then(|()| deserialize(self.value()).map_err(|finding| vec![*finding]));
        value.map_err(|findings| self.defects(findings))
    }

    /// [`finish`](Self::finish), giving JSON with each number as it was written.
    pub fn finish_as_written(&mut self) -> Result<Box<RawValue>, Vec<Defect>> {
        self.finish::<IgnoredAny>()?;
        to_raw_value(&AsWritten(self.value()))
            .map_err(|error| vec![Defect::syntax("invalid_json", error.to_string(), None)])
    }

    fn check_reply(&self) -> Result<(), Vec<Finding>> {
        let Some(source) = &self.source else { return Ok(()) };
        let findings = reply::check(&self.schema, self.value(), source);
        if findings.is_empty() { Ok(()) } else { Err(findings) }
    }

    fn review(&mut self) -> Result<(), Vec<Finding>> {
        let Some(raiser) = &mut self.raiser else {
            return review(
                &self.schema,
                &self.text,
                &mut self.machine.tape,
                self.machine.needs_review,
                &mut self.trimmed,
            );
        };
        let mut findings = std::mem::take(&mut raiser.findings);
        if self.machine.needs_review {
            let graph = &raiser.plan.graph;
            findings.extend(Inspector::inspect(graph, graph.root, self.machine.tape.root(&self.text)).findings);
        }
        if !findings.is_empty() {
            return Err(findings);
        }
        review(&self.schema, &self.text, &mut raiser.tape, true, &mut self.trimmed)
    }

    fn defects(&self, mut findings: Vec<Finding>) -> Vec<Defect> {
        findings.truncate(MAX_ISSUES);
        locate::defects(&self.schema.graph, findings, self.value(), self.wire().map(|(_, view)| view))
    }

    /// Gives each issue of a later stage its offset in the text, and its path on the wire.
    pub fn locate(&self, defects: &mut [Defect]) {
        let step = |view: Option<_>, segment: &Segment| match segment {
            Segment::Field(key) => View::get(view?, key),
            Segment::Key(key) => View::get(view?, key),
            Segment::Index(index) => View::items(view?).nth(*index),
        };
        for defect in defects.iter_mut() {
            defect.offset = defect.issue.path.0.iter().fold(Some(self.value()), step).map(View::offset);
        }
        if let Some((graph, wire)) = self.wire() {
            let locations = Locations::new(graph, wire, defects.iter().filter_map(|defect| defect.offset));
            for defect in defects {
                defect.wire_path = defect.offset.and_then(|offset| locations.path(offset));
            }
        }
    }

    /// The strings that were trimmed.
    pub fn trimmed(&self) -> Vec<Path> {
        if self.trimmed.is_empty() {
            return Vec::new();
        }
        let locations = Locations::new(&self.schema.graph, self.value(), self.trimmed.iter().copied());
        self.trimmed.iter().filter_map(|offset| locations.path(*offset)).collect()
    }

    /// Where the JSON stands in a finished reply.
    pub fn answer(&self) -> Option<Range<usize>> {
        self.extractor.as_ref()?.answer.clone()
    }

    /// Whether anything but white space stood around the JSON.
    pub fn was_extracted(&self) -> bool {
        let Some(answer) = self.answer() else { return false };
        [&self.text[..answer.start], &self.text[answer.end..]].iter().any(|around| !around.trim().is_empty())
    }
}
