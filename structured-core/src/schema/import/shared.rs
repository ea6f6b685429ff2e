//! The parts of a schema document that nodes hold. Each is copied once, however many nodes it comes into.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use super::index::Address;
use super::keywords::KEYWORDS;
use crate::work;

/// Each part is known by its address in the document.
#[derive(Default)]
pub(super) struct Shared {
    texts: HashMap<*const str, Arc<str>>,
    values: HashMap<Address, (Arc<Value>, usize)>,
    reading_steps: HashMap<Address, usize>,
}

impl Shared {
    pub fn text(&mut self, text: &str) -> Arc<str> {
        Arc::clone(self.texts.entry(text).or_insert_with(|| {
            work::spend(2 + text.len() / work::BYTES_PER_STEP);
            text.into()
        }))
    }

    pub fn value(&mut self, value: &Value) -> Arc<Value> {
        Arc::clone(&self.weighed(value).0)
    }

    /// A keyword that the reader does not check. Fingerprints and explanations go through it at each use.
    pub fn keyword(&mut self, name: &str, value: &Value) -> (String, Arc<Value>) {
        let (value, weight) = self.weighed(value);
        work::spend(*weight);
        (name.into(), Arc::clone(value))
    }

    fn weighed(&mut self, value: &Value) -> &(Arc<Value>, usize) {
        self.values.entry(value).or_insert_with(|| {
            let weight = work::of_value(value);
            (Arc::new(if work::spend(weight) { value.clone() } else { Value::Null }), weight)
        })
    }

    /// The steps that going through the keywords of `schema` takes, without entering its subschemas.
    pub fn reading_steps(&mut self, schema: &Value) -> usize {
        let steps = |(keyword, value): (&String, &Value)| match value {
            Value::Array(examples) if keyword == "examples" => 1 + examples.len(),
            _ if matches!(&**keyword, "$defs" | "definitions") || KEYWORDS.iter().all(|(name, ..)| name != keyword) => {
                1
            }
            Value::String(text) => 1 + work::of_reading(text),
            Value::Array(items) => {
                1 + items.iter().map(|item| 1 + item.as_str().map_or(0, work::of_reading)).sum::<usize>()
            }
            Value::Object(members) => 1 + members.keys().map(|key| 1 + work::of_reading(key)).sum::<usize>(),
            _ => 1,
        };
        *self.reading_steps.entry(schema).or_insert_with(|| schema.as_object().into_iter().flatten().map(steps).sum())
    }
}
