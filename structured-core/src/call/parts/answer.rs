//! What a model said about one part, or about a dispute.

use foldhash::HashMap;

use super::split::Part;
use crate::field::Evidence;
use crate::json::{AsWritten, View};
use crate::path::{Path, Segment};
use crate::pipeline::Pipeline;
use crate::reader::locate;
use crate::schema::Graph;

pub(super) struct Answer {
    /// `None` for a dispute.
    pub part: Option<Part>,
    pipeline: Pipeline,
    /// By the value's place on the tape.
    evidence: HashMap<usize, Evidence>,
}

impl Answer {
    /// `pipeline` has finished. The places in `fields` become places in the whole text.
    pub fn new(part: Option<Part>, pipeline: Pipeline, mut fields: Vec<Evidence>) -> Self {
        for field in &mut fields {
            // A dispute's passages are no piece of the text.
            field.source.take_if(|span| span.message.is_none() && part.is_none());
            if let Some((span, part)) = field.source.as_mut().filter(|span| span.message.is_none()).zip(part.as_ref()) {
                span.start += part.span.start;
                span.end += part.span.start;
            }
        }
        let mut by_path = HashMap::from_iter(fields.into_iter().map(|field| (field.path.clone(), field)));
        let mut evidence = HashMap::default();
        if !by_path.is_empty() {
            each_value(&pipeline.schema().graph, pipeline.value(), Path::default(), &mut |view, path| {
                evidence.extend(by_path.remove(path).map(|field| (view.index, field)));
            });
        }
        Self { part, pipeline, evidence }
    }

    pub fn root(&self) -> Said<'_> {
        Said { answer: self, view: self.pipeline.value() }
    }
}

/// One value in an answer.
#[derive(Clone, Copy)]
pub(super) struct Said<'a> {
    pub answer: &'a Answer,
    pub view: View<'a>,
}

impl<'a> Said<'a> {
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.view.items().map(move |view| Self { view, ..self })
    }

    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.view.members().map(move |(key, view)| (key, Self { view, ..self }))
    }

    pub fn get(self, key: &str) -> Option<Self> {
        Some(Self { view: self.view.get(key)?, ..self })
    }

    /// The evidence for it and for all that is in it, once it stands at `path`.
    pub fn evidence(self, path: Path) -> Vec<Evidence> {
        let Answer { pipeline, evidence, .. } = self.answer;
        let mut fields = Vec::new();
        if !evidence.is_empty() {
            each_value(&pipeline.schema().graph, self.view, path, &mut |view, path| {
                fields.extend(evidence.get(&view.index).map(|field| Evidence { path: path.clone(), ..*field }));
            });
        }
        fields
    }

    /// Compact JSON, with each number as the model wrote it.
    pub fn json(self) -> String {
        serde_json::to_string(&AsWritten(self.view)).unwrap_or_default()
    }
}

fn each_value(graph: &Graph, view: View<'_>, path: Path, visit: &mut impl FnMut(View<'_>, &Path)) {
    visit(view, &path);
    for (index, item) in view.items().enumerate() {
        each_value(graph, item, path.join(Segment::Index(index)), visit);
    }
    for (key, member) in view.members() {
        each_value(graph, member, path.join(locate::segment(graph, key)), visit);
    }
}
