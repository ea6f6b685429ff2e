//! What the derive's output calls. Not part of the API.

use std::marker::PhantomData;

pub use schemars;
pub use serde;
pub use serde_json::Value;

pub use crate::json::Num;
use crate::reader::Partial;
pub use crate::rules::{Rules, Scope};
pub use crate::schema::{NodeId, Presence};
use crate::shape::deserializer;
pub use crate::shape::{
    Attr, Body, Builder, Declaration, Family, KeptType, Member, Shape, Slot, Tagging, Variant, json_schema, opaque,
};
pub use crate::version::{Versioned, migrate};

/// The presence of a field that has a serde default. `is_null` if that default is what null gives too.
pub fn defaulted(own: Presence, is_null: bool) -> Presence {
    match own {
        Presence::Patch => Presence::Patch,
        Presence::Nullish if is_null => Presence::Nullish,
        _ => Presence::Optional,
    }
}

/// The same presence, where nothing says that absent and null give the same.
pub fn unlike_null(own: Presence) -> Presence {
    if own == Presence::Nullish { Presence::Optional } else { own }
}

/// The presence of a field that is marked `required`.
pub fn demanded(own: Presence) -> Presence {
    if own == Presence::Required { own } else { Presence::Demanded }
}

/// A default for the schema, unless it differs each time, as a fresh id does.
pub fn stable(default: impl Fn() -> Option<Value>) -> Option<Value> {
    default().filter(|first| default().as_ref() == Some(first))
}

/// An example as JSON.
pub fn example(value: impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// The value of a leaf, once all of it has arrived.
pub fn finished<T: serde::de::DeserializeOwned + 'static>(partial: Partial<'_>) -> Option<T> {
    partial.finished()
}

/// The name of the variant that `partial` is, once that is known, and its contents so far.
pub fn variant(partial: Partial<'_>, tagging: Tagging) -> Option<(&str, Partial<'_>)> {
    fn name(tag: Partial<'_>) -> Option<&str> {
        tag.as_str().filter(|_| tag.is_finished())
    }
    match tagging {
        Tagging::External => partial.entries().next().or_else(|| Some((name(partial)?, Partial::nothing()))),
        Tagging::Internal(tag) => Some((name(partial.get(tag)?)?, partial)),
        Tagging::Adjacent(tag, content) => {
            Some((name(partial.get(tag)?)?, partial.get(content).unwrap_or_else(Partial::nothing)))
        }
        Tagging::Untagged => None,
    }
}

/// Uses a trait that a type may lack: method resolution takes the impl on `Probe` if it applies, else [`Fallback`].
pub struct Probe<'a, T>(pub &'a T);

impl<T: serde::Serialize> Probe<'_, T> {
    /// The value as JSON.
    pub fn json(&self) -> Option<Value> {
        serde_json::to_value(self.0).ok()
    }
}

impl<'a, T: std::fmt::Debug> Probe<'a, T> {
    /// The value, for printing.
    pub fn debug(&self) -> &'a dyn std::fmt::Debug {
        self.0
    }
}

/// A [`Probe`] of a type, where there is no value.
pub struct TypeProbe<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> TypeProbe<T> {
    /// The probe.
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Shape> TypeProbe<T> {
    /// What adds its node.
    pub fn node(&self) -> Option<fn(&mut Builder) -> NodeId> {
        Some(T::node)
    }

    /// Runs the rules of a field. For a type that cannot be in a contract, this would only add a second error.
    #[inline(always)]
    pub fn field_rules<C: ?Sized>(&self, value: &T, context: Option<&C>, scope: &mut Scope)
    where
        T: Rules<C>,
    {
        value.check(context, scope);
    }
}

impl<T: serde::de::DeserializeOwned> TypeProbe<T> {
    /// What runs its `Deserialize`.
    pub fn deserialize(&self) -> Option<deserializer::Deserialize> {
        Some(deserializer::run_deserialize::<T>)
    }
}

/// A [`Probe`] of whether the rules of `T` run with the context `C`.
pub struct RulesProbe<T, C: ?Sized>(PhantomData<fn(&T, &C)>);

/// Stands for every context: only a type that needs none has rules for it.
pub enum AnyContext {}

impl<T, C: ?Sized> RulesProbe<T, C> {
    /// The probe.
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Rules<C>, C: ?Sized> RulesProbe<T, C> {
    /// True, since `T` has rules for `C`.
    pub fn has_rules(&self) -> bool {
        true
    }

    /// Runs them.
    pub fn run_rules(&self, value: &T, context: Option<&C>, scope: &mut Scope) {
        value.check(context, scope);
    }
}

/// What a [`Probe`] gives for a type without the trait.
pub trait Fallback {
    /// Nothing.
    fn json(&self) -> Option<Value> {
        None
    }

    /// A placeholder.
    fn debug(&self) -> &'static dyn std::fmt::Debug {
        &(..)
    }

    /// Nothing.
    fn node(&self) -> Option<fn(&mut Builder) -> NodeId> {
        None
    }

    /// Nothing.
    fn deserialize(&self) -> Option<deserializer::Deserialize> {
        None
    }

    /// Nothing. The build fails for this type elsewhere.
    fn field_rules<C: ?Sized>(&self, _: &impl Sized, _: Option<&C>, _: &mut Scope) {}

    /// False, since `T` has no rules for `C`.
    fn has_rules(&self) -> bool {
        false
    }

    /// Runs nothing. If there are rules in the value, its contract is refused.
    fn run_rules<T, C: ?Sized>(&self, _: &T, _: Option<&C>, _: &mut Scope) {}
}

impl<T> Fallback for Probe<'_, T> {}
impl<T: ?Sized> Fallback for TypeProbe<T> {}
impl<T, C: ?Sized> Fallback for RulesProbe<T, C> {}
