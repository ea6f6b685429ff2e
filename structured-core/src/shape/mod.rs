//! How a Rust type describes itself. The derive only writes down a [`Declaration`]; the [`Builder`] makes nodes of it.

mod builder;
mod constrain;
mod conversion;
mod declaration;
pub(crate) mod deserializer;
mod flatten;
mod hazards;
mod overlap;
mod schemars;
mod snapshot;

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{LazyLock, PoisonError, RwLock};

pub use builder::Builder;
pub use conversion::KeptType;
pub use declaration::{Attr, Body, Declaration, Member, Slot, Tagging, Variant};
pub(crate) use hazards::Quirk;
pub use schemars::{json_schema, opaque};
pub use snapshot::Snapshot;

use crate::contract::Contract;
use crate::error::Error;
use crate::reader::Partial;
use crate::schema::{NodeId, Presence};

/// What attributes can apply to a type. The derive asserts on it, so that a misplaced one fails to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A string.
    Text,
    /// A number.
    Number,
    /// A number that may also be written as a string.
    Decimal,
    /// A list or a set.
    List,
    /// A map.
    Map,
    /// Anything else.
    Other,
}

/// A type that can be part of a contract, whatever context its rules need.
// Each impl is marked `do_not_recommend`, or this error would go on to list them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a contract",
    note = "derive `StructuredOutput` for it; for a foreign type, turn on its feature of structured-core, or mark the field `#[structured(opaque)]` or `#[structured(as = Type)]`"
)]
pub trait Shape: Sized + 'static {
    /// Which attributes apply to it.
    #[doc(hidden)]
    const FAMILY: Family = Family::Other;
    /// Which attributes apply to its items.
    #[doc(hidden)]
    const ITEM_FAMILY: Family = Family::Other;
    /// What it means for a field of this type to be absent.
    #[doc(hidden)]
    const PRESENCE: Presence = Presence::Required;
    /// The version of its contract.
    #[doc(hidden)]
    const VERSION: u32 = 1;

    /// Its unfinished form in a [`Snapshot`](crate::Snapshot).
    type Unfinished;

    /// Adds a node for it, which the caller may change.
    #[doc(hidden)]
    fn node(builder: &mut Builder) -> NodeId;

    /// What has arrived of it. `None` if that is nothing, or the wrong kind of value.
    #[doc(hidden)]
    fn unfinished(partial: Partial<'_>) -> Option<Self::Unfinished>;

    /// Its spelling as a map's key, for the path of an issue.
    #[doc(hidden)]
    fn key(&self) -> Option<String> {
        None
    }

    /// Its contract. A `static` here would be shared by every instantiation of a generic type, so the
    /// default goes by `TypeId`.
    #[doc(hidden)]
    fn compiled() -> &'static Result<Contract, Error> {
        type Cache = RwLock<HashMap<TypeId, &'static Result<Contract, Error>, foldhash::fast::FixedState>>;
        static CACHE: LazyLock<Cache> = LazyLock::new(Cache::default);
        if let Some(known) = CACHE.read().unwrap_or_else(PoisonError::into_inner).get(&TypeId::of::<Self>()) {
            return known;
        }
        let compiled = Builder::compile(Self::node, Self::VERSION);
        CACHE
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(TypeId::of::<Self>())
            .or_insert_with(|| Box::leak(Box::new(compiled)))
    }
}
