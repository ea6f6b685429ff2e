//! The standard library's scalars, and `serde_json::Value`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::leaf;
use crate::json::Num;
use crate::output::StructuredOutput;
use crate::reader::Partial;
use crate::rules::Rules;
use crate::schema::{Field, Kind, Length, NodeId, Number, Object, Pattern, Precision, Presence, StringFormat, Text};
use crate::shape::{Builder, Family, Quirk, Shape};

/// A string in one of the formats.
pub(super) fn formatted(name: &str) -> Kind {
    Kind::Text(Text { format: StringFormat::named(name), is_checked_by_serde: true, ..Text::default() })
}

/// A string that looks like `pattern`. Its type's own parser decides the rest.
pub(super) fn parsed(builder: &mut Builder, pattern: &str, example: &str) -> Kind {
    let patterns = Pattern::new(pattern).into_iter().collect();
    let id = builder.nodes.add(Kind::Text(Text { patterns, ..Text::default() }));
    builder.nodes[id].notes.examples.push(Value::from(example).into());
    builder.hazards.quirks.insert(id, Quirk::Converted);
    Kind::Ref(id)
}

fn integer(min: impl Into<Num>, max: impl Into<Num>) -> Kind {
    Kind::Number(Number::between(Precision::Integer, min.into(), max.into()))
}

/// A 128-bit integer. JSON tools agree on integers only up to 64 bits, so the contract stops there.
fn wide(builder: &mut Builder, min: i64) -> Kind {
    let id = builder.nodes.add(integer(min, u64::MAX));
    builder.hazards.quirks.insert(id, Quirk::Unbuffered);
    Kind::Ref(id)
}

macro_rules! integers {
    ($($int:ty)*) => {$(leaf!($int, Number, |builder| integer(<$int>::MIN, <$int>::MAX), key: ToString::to_string);)*};
}

macro_rules! positive_integers {
    ($($int:ty)*) => {$(leaf!(NonZero<$int>, Number, |builder| integer(1, <$int>::MAX), key: ToString::to_string);)*};
}

macro_rules! nonzero_integers {
    ($($int:ty)*) => {$(leaf!(NonZero<$int>, Number, |builder| {
        Kind::union([integer(<$int>::MIN, -1), integer(1, <$int>::MAX)].map(|half| builder.nodes.add(half)).into())
    });)*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
positive_integers!(u8 u16 u32 u64 usize);
nonzero_integers!(i8 i16 i32 i64 isize);
leaf!(serde_json::Number, Number, |builder| Kind::Number(Number::new(Precision::Json)));
leaf!(i128, Number, |builder| wide(builder, i64::MIN), key: ToString::to_string);
leaf!(u128, Number, |builder| wide(builder, 0), key: ToString::to_string);
leaf!(f32, Number, |builder| Kind::Number(Number {
    is_f32: true,
    is_checked_by_serde: false,
    ..Number::between(Precision::Float, f32::MIN.into(), f32::MAX.into())
}));
leaf!(f64, Number, |builder| Kind::Number(Number { is_checked_by_serde: true, ..Number::new(Precision::Float) }));
leaf!(bool, Other, |builder| Kind::Boolean, key: ToString::to_string);
leaf!((), Other, |builder| Kind::Null);
leaf!(char, Text, |builder| Kind::Text(Text { length: Length::exactly(1), is_checked_by_serde: true, ..Text::default() }), key: ToString::to_string);
leaf!(PathBuf, Text, |builder| Kind::Text(Text::default()));
leaf!(IpAddr, Text, |builder| formatted("ip"), key: ToString::to_string);
leaf!(Ipv4Addr, Text, |builder| formatted("ipv4"), key: ToString::to_string);
leaf!(Ipv6Addr, Text, |builder| formatted("ipv6"), key: ToString::to_string);
leaf!(SocketAddr, Text, |builder| parsed(builder, r"^([0-9.]+|\[[0-9A-Fa-f:.%]+\]):[0-9]{1,5}$", "192.0.2.1:80"), key: ToString::to_string);
leaf!(Duration, Other, |builder| {
    let fields = [("secs", u64::MAX), ("nanos", 999_999_999)];
    let fields = fields.map(|(name, max)| Field::new(name, builder.nodes.add(integer(0, max)), Presence::Required));
    Kind::Object(Object::closed(fields.into()))
});

/// Like a leaf, but its unfinished form grows as the text arrives.
macro_rules! growing {
    ($($type:ty: $family:ident, $kind:expr, $unfinished:ty = |$partial:ident| $read:expr, |$this:ident| $key:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Shape for $type {
            const FAMILY: Family = Family::$family;
            type Unfinished = $unfinished;

            fn node(builder: &mut Builder) -> NodeId {
                builder.nodes.add($kind)
            }

            fn unfinished($partial: Partial<'_>) -> Option<$unfinished> {
                $read
            }

            fn key(&self) -> Option<String> {
                let $this = self;
                $key
            }
        }

        impl<C: ?Sized> Rules<C> for $type {}

        // A shared string has `Deserialize` only with serde's `rc` feature.
        impl StructuredOutput for $type where for<'de> $type: Deserialize<'de> {}
    )*};
}

growing! {
    String: Text, Kind::Text(Text::default()), String = |partial| partial.as_str().map(String::from), |text| Some(text.clone());
    Box<str>: Text, Kind::Text(Text::default()), String = |partial| String::unfinished(partial), |text| Some(text.to_string());
    Arc<str>: Text, Kind::Text(Text::default()), String = |partial| String::unfinished(partial), |text| Some(text.to_string());
    Rc<str>: Text, Kind::Text(Text::default()), String = |partial| String::unfinished(partial), |text| Some(text.to_string());
    std::borrow::Cow<'static, str>: Text, Kind::Text(Text::default()), String = |partial| String::unfinished(partial), |text| Some(text.to_string());
    Value: Other, Kind::Any, Value = |partial| Some(partial.to_value()), |_value| None;
    Map<String, Value>: Map, Kind::Object(Object::new(Vec::new(), NodeId::ANY)), Value = |partial| Value::unfinished(partial), |_map| None;
}
