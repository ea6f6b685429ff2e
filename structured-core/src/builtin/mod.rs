//! The standard library's types as structured outputs, and the types and validators of other crates.

mod collections;
mod foreign;
mod opaque;
mod scalars;
#[cfg(any(feature = "garde", feature = "validator"))]
mod validators;

pub use collections::Items;
pub use opaque::Opaque;
#[cfg(feature = "garde")]
pub use validators::garde;
#[cfg(feature = "validator")]
pub use validators::validator;

/// Makes `$type` a leaf: it has no rules, and its unfinished form is the finished value.
macro_rules! leaf {
    ($type:ty, $family:ident, |$builder:ident| $kind:expr $(, key: $key:expr)?) => {
        #[diagnostic::do_not_recommend]
        impl $crate::shape::Shape for $type {
            const FAMILY: $crate::shape::Family = $crate::shape::Family::$family;
            type Unfinished = Self;

            fn node($builder: &mut $crate::shape::Builder) -> $crate::schema::NodeId {
                let kind = $kind;
                $builder.nodes.add(kind)
            }

            fn unfinished(partial: $crate::reader::Partial<'_>) -> Option<Self> {
                partial.finished()
            }

            $(fn key(&self) -> Option<String> {
                Some($key(self))
            })?
        }

        impl<C: ?Sized> $crate::rules::Rules<C> for $type {}

        impl $crate::output::StructuredOutput for $type {}
    };
}
use leaf;
