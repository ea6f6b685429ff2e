//! Gathers the evidence for each field of a reply, and holds it against what the call demands.

use foldhash::HashMap;
use serde_json::value::to_raw_value;

use super::policy::{AttemptEnd, Received};
use super::settings::Settings;
use crate::evidence;
use crate::field::Evidence;
use crate::issue::{Defect, MAX_ISSUES, Stage};
use crate::json::AsWritten;
use crate::pipeline::Pipeline;
use crate::provider::{Fault, ProviderError};
use crate::rules::Violation;

/// Adds the place of each grounded value to `fields`, or gives the values that have none.
pub(super) fn ground(pipeline: &Pipeline, settings: &Settings, fields: &mut Vec<Evidence>) -> Vec<Defect> {
    if !pipeline.schema().graph.has_grounded_value {
        return Vec::new();
    }
    let messages = &settings.messages[..];
    let mut places = match pipeline.interrupt.guard(|| evidence::ground(pipeline.schema(), pipeline.value(), messages))
    {
        Ok(places) => places,
        Err(defects) => return defects,
    };
    for message in places.iter_mut().filter_map(|place| place.source.as_mut()?.message.as_mut()) {
        *message = message.saturating_sub(settings.added_instructions);
    }
    add_places(fields, places);
    Vec::new()
}

/// How an attempt ends whose value has passed every check.
pub(super) fn weigh(pipeline: &Pipeline, settings: &Settings, received: &mut Received) -> AttemptEnd {
    let Some(fields) = evidence::confidence(pipeline, &received.tokens) else {
        let problem = "the provider gave no log probabilities for its answer, and confidence is worked out from them";
        return AttemptEnd::Failed(ProviderError::new(Fault::Configuration, problem));
    };
    let places = std::mem::replace(&mut received.fields, fields);
    add_places(&mut received.fields, places);
    let doubt = |field: &Evidence| {
        let (confidence, least) = field.confidence.zip(settings.min_confidence).filter(|(own, least)| own < least)?;
        let message = format!("its confidence is {confidence:.3}, which is under {least}");
        let mut defect = Violation::new("uncertain", message).into_defect(Stage::Business);
        defect.issue.path = field.path.clone();
        Some(defect)
    };
    let doubts = Vec::from_iter(received.fields.iter().filter_map(doubt).take(MAX_ISSUES));
    if doubts.is_empty() {
        return AttemptEnd::Accepted;
    }
    received.candidate = to_raw_value(&AsWritten(pipeline.value())).ok();
    AttemptEnd::Uncertain(doubts)
}

/// A field that has a place already keeps it.
fn add_places(fields: &mut Vec<Evidence>, places: Vec<Evidence>) {
    let positions =
        HashMap::from_iter(fields.iter().enumerate().map(|(position, field)| (field.path.clone(), position)));
    for place in places {
        match positions.get(&place.path) {
            Some(&position) => fields[position].source = fields[position].source.or(place.source),
            None => fields.push(place),
        }
    }
}
