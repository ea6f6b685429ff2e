//! Shows the `jsonschema` crate a value on a meter.
//!
//! It has no limit of its own, and overlapping recursive unions take it exponential time. Each look at the value
//! uses up fuel, and once there is none, every list and object appears empty, which ends the run.

use std::borrow::Cow;
use std::cell::Cell;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson};
use serde_json::{Map, Number, Value};

thread_local! {
    static FUEL: Cell<usize> = const { Cell::new(0) };
}

/// `None` if `run` needed more than `fuel`, and so saw less than the whole value.
pub(super) fn with_fuel<T>(fuel: usize, run: impl FnOnce() -> T) -> Option<T> {
    FUEL.set(fuel);
    Some(run()).filter(|_| FUEL.get() > 0)
}

/// Whether there is any left.
fn burn(amount: usize) -> bool {
    FUEL.set(FUEL.get().saturating_sub(amount));
    FUEL.get() > 0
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
        if burn(1 + self.0.as_str().map_or(0, |text| text.len() / 256)) { self.0 } else { &Value::Null }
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
        Cow::Borrowed(self.look())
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
        self.0.get(key).filter(|_| burn(1)).map(Metered)
    }

    fn members(&self) -> Self::MembersIter {
        Box::new(self.0.iter().take_while(|_| burn(1)).map(|(key, value)| (&**key, Metered(value))))
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<'a, [Value]> {
    type Node = Metered<'a, Value>;
    type ElementsIter = Box<dyn Iterator<Item = Self::Node> + 'a>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Box::new(self.0.iter().take_while(|_| burn(1)).map(Metered))
    }
}
