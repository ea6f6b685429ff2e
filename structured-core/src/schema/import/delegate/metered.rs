//! Shows the `jsonschema` crate a value on the [`work`] meter.
//!
//! It has no limit of its own, and overlapping recursive unions take it exponential time. Each look at the value is
//! paid for, and once the meter has run out, every list and object appears empty, which ends the run.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson};
use serde_json::{Map, Number, Value};

use super::patterns::Matcher;
use crate::work;

/// The crate does several things for each look.
const STEPS_PER_LOOK: usize = 2;

thread_local! {
    static KEY_PATTERNS: RefCell<Option<Arc<[Matcher]>>> = const { RefCell::new(None) };
}

/// The crate matches keys by itself. During `run` it is shown a key only once we have paid for the same matches.
pub(super) fn with_key_patterns<T>(patterns: &Arc<[Matcher]>, run: impl FnOnce() -> T) -> T {
    KEY_PATTERNS.set(Some(Arc::clone(patterns)));
    let result = run();
    KEY_PATTERNS.set(None);
    result
}

fn pay_for_key(key: &str) -> bool {
    KEY_PATTERNS.with_borrow(|patterns| {
        for pattern in patterns.as_deref().unwrap_or_default() {
            pattern.is_match(key);
        }
    });
    work::spend(STEPS_PER_LOOK + work::of_reading(key))
}

pub(super) struct MeteredJson;

#[derive(Clone)]
pub(super) struct Metered<'a, T: ?Sized>(pub &'a T);

impl Json for MeteredJson {
    type Node<'a> = Metered<'a, Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((): &mut (), string: &str, visit: impl FnOnce(Metered<'_, Value>) -> T) -> T {
        visit(Metered(&string.into()))
    }
}

impl<'a> Metered<'a, Value> {
    fn look(&self) -> &'a Value {
        if work::spend(STEPS_PER_LOOK + self.0.as_str().map_or(0, work::of_reading)) { self.0 } else { &Value::Null }
    }
}

impl<'a> Node<'a, MeteredJson> for Metered<'a, Value> {
    type Object = Metered<'a, Map<String, Value>>;
    type Array = Metered<'a, [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        self.look().as_object().map(Metered)
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.look().as_array().map(|items| Metered(&items[..]))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.look().as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn to_value(&self) -> Cow<'a, Value> {
        // It is about to be compared or copied whole.
        Cow::Borrowed(if work::spend(work::of_value(self.look()) / 8) { self.0 } else { &Value::Null })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.0)
    }
}

impl<'a> Object<'a, MeteredJson> for Metered<'a, Map<String, Value>> {
    type Node = Metered<'a, Value>;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, Self::Node)> + 'a>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        self.0.get(key).filter(|_| work::spend(STEPS_PER_LOOK + work::of_reading(key))).map(Metered)
    }

    fn members(&self) -> Self::MembersIter {
        Box::new(self.0.iter().take_while(|(key, _)| pay_for_key(key)).map(|(key, value)| (&**key, Metered(value))))
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<'a, [Value]> {
    type Node = Metered<'a, Value>;
    type ElementsIter = Box<dyn Iterator<Item = Self::Node> + 'a>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Box::new(self.0.iter().take_while(|_| work::spend(STEPS_PER_LOOK)).map(Metered))
    }
}
