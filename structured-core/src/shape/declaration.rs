//! A type's definition as plain data, which is all that the derive generates for its contract.

use serde_json::Value;

use super::deserializer::Deserialize;
use super::{Builder, KeptType};
use crate::json::Num;
use crate::schema::{NodeId, Presence};

/// A struct or an enum.
pub struct Declaration {
    /// What is in it.
    pub body: Body,
    /// Its doc comment and attributes.
    pub attrs: Vec<Attr>,
}

/// What a type or a variant holds.
pub enum Body {
    /// Nothing.
    Unit,
    /// One value, which stands for the whole.
    Newtype(Slot),
    /// Values by position.
    Tuple(Vec<Slot>),
    /// Values by name.
    Struct {
        /// The fields.
        members: Vec<Member>,
        /// Undeclared keys are allowed, and dropped.
        open: bool,
    },
    /// One of several variants.
    Enum(Vec<Variant>),
}

/// A place for a value: its type, with its doc comment and attributes.
pub struct Slot(pub fn(&mut Builder) -> NodeId, pub Vec<Attr>);

/// A field of a struct.
pub enum Member {
    /// A key of the object.
    Field {
        /// Its JSON name.
        name: &'static str,
        /// The other names that serde would take.
        aliases: &'static [&'static str],
        /// Whether it must be there.
        presence: Presence,
        /// Its value.
        slot: Slot,
    },
    /// A type whose keys are merged into the object.
    Flatten(Slot),
    /// The tag that serde writes on a struct, and passes over when reading.
    Tag(&'static str, &'static str),
}

/// A variant of an enum.
pub struct Variant {
    /// Its JSON name.
    pub name: &'static str,
    /// serde also takes other names for it, through `alias` or `other`.
    pub has_other_names: bool,
    /// How JSON names it.
    pub tagging: Tagging,
    /// What it holds.
    pub declaration: Declaration,
}

/// Where a variant's name goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Tagging {
    /// It is the only key, or the whole value.
    External,
    /// Under this key, beside the variant's fields.
    Internal(&'static str),
    /// Under the first key, with the contents under the second.
    Adjacent(&'static str, &'static str),
    /// Nowhere.
    Untagged,
}

/// A doc comment or one attribute.
pub enum Attr {
    /// The description.
    Doc(&'static str),
    /// A field's name in Rust, where serde renames it.
    RustName(&'static str),
    /// serde's default, where the type can be serialised.
    Default(Option<Value>),
    /// `example = ...`
    Example(Value),
    /// The name of a `rule`.
    Rule(&'static str),
    /// `length(min = ...)`
    MinLength(usize),
    /// `length(max = ...)`
    MaxLength(usize),
    /// `range(min = ...)`, or `exclusive_min` if the flag is set.
    Min(Num, bool),
    /// `range(max = ...)`, or `exclusive_max` if the flag is set.
    Max(Num, bool),
    /// `multiple_of = ...`
    MultipleOf(Num),
    /// `pattern = ...`
    Pattern(String),
    /// `format = ...`
    Format(&'static str),
    /// `schemes(...)`
    Schemes(Vec<&'static str>),
    /// `trim`
    Trim,
    /// `grounded`
    Grounded,
    /// `unique`
    Unique,
    /// `each(...)`
    Each(Vec<Attr>),
    /// serde turns the value into another type, which may fail.
    Converted,
    /// The Rust value is not of the type that the contract describes.
    Kept {
        /// What it is made of.
        types: Vec<KeptType>,
        /// Whether a `trim` in those types is expected to run.
        needs_trim: bool,
    },
    /// How serde writes it otherwise than it reads it.
    WrittenDifferently(&'static str),
    /// The type's `Deserialize`, if the derive can see that it has one.
    Deserialize(Option<Deserialize>),
}
