//! Where in a value something is.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::shorten;

/// The most characters of one key that a path prints. A model can write a key of any length.
const MAX_KEY_CHARS: usize = 100;
/// The most characters of one key that the path of a schema issue holds.
pub(crate) const MAX_KEPT_KEY_CHARS: usize = 500;

/// A place in a JSON value, in the JSON's own names.
///
/// It prints as `items[3].quantity`, or `$` for the root, and serialises as `["items",3,"quantity"]`.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path(pub(crate) Vec<Segment>);

/// One step of a [`Path`]. A field and a key with the same text are equal, as they are in JSON.
#[derive(Clone, Debug, Eq)]
pub enum Segment {
    /// A key that the contract declares.
    Field(Cow<'static, str>),
    /// A key that the model chose: a map's key or an unknown field. Logs mask it.
    Key(String),
    /// A position in a list.
    Index(usize),
}

/// A step that borrows its key, for a walk that builds a path only when it needs one.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum BorrowedSegment<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Masking {
    None,
    Keys,
    KeysAndIndexes,
}

impl Path {
    /// The steps from the root.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The path with `*` for each key that the model chose, which is safe for any log.
    pub fn masked(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write(f, Masking::Keys))
    }

    /// The masked path with `*` for each index too, which names a place in the contract.
    pub(crate) fn general(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write(f, Masking::KeysAndIndexes))
    }

    /// This path, one step further.
    pub(crate) fn join(&self, step: Segment) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub(crate) fn memory_usage(&self) -> usize {
        let bytes = |segment: &Segment| match segment {
            Segment::Field(key) => key.len(),
            Segment::Key(key) => key.len(),
            Segment::Index(_) => 0,
        };
        self.0.iter().map(|segment| size_of::<Segment>() + bytes(segment)).sum()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, masking: Masking) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("$");
        }
        for (position, segment) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            let key: &str = match segment {
                Segment::Index(_) if masking == Masking::KeysAndIndexes => {
                    f.write_str("[*]")?;
                    continue;
                }
                Segment::Index(index) => {
                    write!(f, "[{index}]")?;
                    continue;
                }
                Segment::Key(_) if masking != Masking::None => {
                    write!(f, "{dot}*")?;
                    continue;
                }
                Segment::Field(name) => name,
                Segment::Key(key) => key,
            };
            let shown = shorten(key, MAX_KEY_CHARS);
            if !shown.is_empty() && shown.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-') {
                write!(f, "{dot}{shown}")?;
            } else {
                write!(f, "[{shown:?}]")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Masking::None)
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Masking::None)
    }
}

impl Segment {
    fn borrowed(&self) -> BorrowedSegment<'_> {
        match self {
            Self::Field(name) => BorrowedSegment::Key(name),
            Self::Key(key) => BorrowedSegment::Key(key),
            Self::Index(index) => BorrowedSegment::Index(*index),
        }
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        self.borrowed() == other.borrowed()
    }
}

impl Hash for Segment {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.borrowed().hash(state);
    }
}

impl Serialize for Segment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Field(name) => name.serialize(serializer),
            Self::Key(key) => key.serialize(serializer),
            Self::Index(index) => index.serialize(serializer),
        }
    }
}

/// JSON does not say who chose a key, so each is read as a [`Segment::Key`].
impl<'de> Deserialize<'de> for Segment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SegmentVisitor;

        impl Visitor<'_> for SegmentVisitor {
            type Value = Segment;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a key or an index")
            }

            fn visit_str<E>(self, key: &str) -> Result<Segment, E> {
                Ok(Segment::Key(key.into()))
            }

            fn visit_u64<E: de::Error>(self, index: u64) -> Result<Segment, E> {
                index.try_into().map(Segment::Index).map_err(E::custom)
            }
        }
        deserializer.deserialize_any(SegmentVisitor)
    }
}

impl From<&'static str> for Segment {
    fn from(name: &'static str) -> Self {
        Self::Field(name.into())
    }
}

impl From<String> for Segment {
    fn from(key: String) -> Self {
        Self::Key(key)
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}
