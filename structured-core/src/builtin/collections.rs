//! Options, pointers, lists, sets, maps and tuples.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::json::{Num, View};
use crate::output::StructuredOutput;
use crate::patch::Patch;
use crate::path::Segment;
use crate::reader::{Partial, deserialize};
use crate::rules::{Rules, Scope};
use crate::schema::{Array, DistinctCheck, Enum, Kind, Length, NodeId, Object, Pattern, Presence, Text};
use crate::shape::{Builder, Family, Quirk, Shape};

/// The items of a list so far, or the entries of a map. Not a `Vec`, so that unfinished data never has a checked value's type.
#[derive(Clone, Debug, PartialEq)]
pub struct Items<T>(Vec<T>);

impl<T> Deref for Items<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'a, T> IntoIterator for &'a Items<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Types that hold at most one `T`, and take its attributes.
macro_rules! holders {
    ($($type:ty: $presence:expr, $unfinished:ty, |$builder:ident| $node:expr, |$partial:ident| $read:expr, |$this:ident| $inner:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Shape> Shape for $type {
            const FAMILY: Family = T::FAMILY;
            const ITEM_FAMILY: Family = T::ITEM_FAMILY;
            const PRESENCE: Presence = $presence;
            type Unfinished = $unfinished;

            fn node($builder: &mut Builder) -> NodeId {
                $node
            }

            fn unfinished($partial: Partial<'_>) -> Option<Self::Unfinished> {
                $read
            }
        }

        impl<T: Rules<C>, C: ?Sized> Rules<C> for $type {
            fn check(&self, context: Option<&C>, scope: &mut Scope) {
                let $this = self;
                if let Some(inner) = $inner {
                    T::check(inner, context, scope);
                }
            }
        }

        impl<T: StructuredOutput<C>, C: ?Sized> StructuredOutput<C> for $type where Self: DeserializeOwned {}
    )*};
}

holders! {
    Option<T>: Presence::Nullish, Option<T::Unfinished>, |builder| nullable::<T>(builder), |partial| nullable_unfinished::<T>(partial), |this| this.as_ref();
    Patch<T>: Presence::Patch, Option<T::Unfinished>, |builder| nullable::<T>(builder), |partial| nullable_unfinished::<T>(partial),
        |this| if let Patch::Set(value) = this { Some(value) } else { None };
    Box<T>: T::PRESENCE, Box<T::Unfinished>, |builder| T::node(builder), |partial| T::unfinished(partial).map(Box::new), |this| Some(&**this);
    Rc<T>: T::PRESENCE, Box<T::Unfinished>, |builder| T::node(builder), |partial| T::unfinished(partial).map(Box::new), |this| Some(&**this);
    Arc<T>: T::PRESENCE, Box<T::Unfinished>, |builder| T::node(builder), |partial| T::unfinished(partial).map(Box::new), |this| Some(&**this);
}

fn nullable<T: Shape>(builder: &mut Builder) -> NodeId {
    let inner = T::node(builder);
    if T::PRESENCE == Presence::Required { builder.nodes.add(Kind::union(vec![inner, NodeId::NULL])) } else { inner }
}

fn nullable_unfinished<T: Shape>(partial: Partial<'_>) -> Option<Option<T::Unfinished>> {
    if partial.is_null() { Some(None) } else { T::unfinished(partial).map(Some) }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + 'static> Shape for PhantomData<T> {
    type Unfinished = ();

    fn node(builder: &mut Builder) -> NodeId {
        <()>::node(builder)
    }

    fn unfinished(partial: Partial<'_>) -> Option<()> {
        <()>::unfinished(partial)
    }
}

impl<T: ?Sized, C: ?Sized> Rules<C> for PhantomData<T> {}

macro_rules! lists {
    ($(impl[$($generics:tt)*] $type:ty: $length:expr, unique: $unique:literal $(where [$($bounds:tt)*] $check:expr)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Shape, $($generics)*> Shape for $type $(where $($bounds)*)? {
            const FAMILY: Family = Family::List;
            const ITEM_FAMILY: Family = T::FAMILY;
            type Unfinished = Items<T::Unfinished>;

            fn node(builder: &mut Builder) -> NodeId {
                let items = T::node(builder);
                let list = Array { length: $length, unique: $unique, $(distinct: unless_plain::<T>($check),)? ..Array::of(items) };
                builder.nodes.add(Kind::Array(list))
            }

            fn unfinished(partial: Partial<'_>) -> Option<Self::Unfinished> {
                partial.is_list().then(|| Items(partial.items().map_while(T::unfinished).collect()))
            }
        }

        impl<T: Rules<C>, C: ?Sized, $($generics)*> Rules<C> for $type {
            fn check(&self, context: Option<&C>, scope: &mut Scope) {
                for (index, item) in self.iter().enumerate() {
                    // A set has lost the order of the JSON, so its issues stay on the set.
                    let check = |scope: &mut Scope| item.check(context, scope);
                    if $unique { scope.in_place(check) } else { scope.within(|| Some(index.into()), check) }
                }
            }
        }

        impl<T: StructuredOutput<C>, C: ?Sized, $($generics)*> StructuredOutput<C> for $type
        where
            Self: DeserializeOwned,
            $($($bounds)*)?
        {
        }
    )*};
}

lists! {
    impl[] Vec<T>: Length::ANY, unique: false;
    impl[] VecDeque<T>: Length::ANY, unique: false;
    impl[] Box<[T]>: Length::ANY, unique: false;
    impl[] Arc<[T]>: Length::ANY, unique: false;
    impl[const N: usize] [T; N]: Length::exactly(N), unique: false;
    impl[] BTreeSet<T>: Length::ANY, unique: true where [T: DeserializeOwned + Ord] |view| keeps_all(view, Self::len);
    impl[S: BuildHasher + 'static] HashSet<T, S>: Length::ANY, unique: true
        where [T: DeserializeOwned + Eq + Hash] |view| keeps_all(view, HashSet::<T>::len);
}

#[cfg(feature = "indexmap")]
lists! {
    impl[S: BuildHasher + 'static] indexmap::IndexSet<T, S>: Length::ANY, unique: true
        where [T: DeserializeOwned + Eq + Hash] |view| keeps_all(view, HashSet::<T>::len);
}

/// `check`, unless distinct JSON always makes distinct values of `T`.
fn unless_plain<T: Shape>(check: DistinctCheck) -> Option<DistinctCheck> {
    (TypeId::of::<T>() != TypeId::of::<String>()).then_some(check)
}

/// A collection that cannot be built at all is reported when the whole value is.
fn keeps_all<C: DeserializeOwned + 'static>(view: View<'_>, len: fn(&C) -> usize) -> bool {
    deserialize(view).map_or(true, |collection| len(&collection) == view.count())
}

macro_rules! maps {
    ($(impl[$($generics:tt)*] $type:ty where [$($bounds:tt)*] $keys:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Shape + DeserializeOwned + $($bounds)*, V: Shape, $($generics)*> Shape for $type {
            const FAMILY: Family = Family::Map;
            const ITEM_FAMILY: Family = V::FAMILY;
            type Unfinished = Items<(String, V::Unfinished)>;

            fn node(builder: &mut Builder) -> NodeId {
                let key = K::node(builder);
                let value = V::node(builder);
                let mut map = Object::new(Vec::new(), value);
                map.keys = builder.as_key(key);
                map.distinct = unless_plain::<K>(|view| keeps_all(view, <$keys>::len));
                builder.nodes.add(Kind::Object(map))
            }

            fn unfinished(partial: Partial<'_>) -> Option<Self::Unfinished> {
                let entries = partial.entries().filter_map(|(key, value)| Some((key.into(), V::unfinished(value)?)));
                partial.is_object().then(|| Items(entries.collect()))
            }
        }

        impl<K: Shape + Rules<C>, V: Rules<C>, C: ?Sized, $($generics)*> Rules<C> for $type {
            fn check(&self, context: Option<&C>, scope: &mut Scope) {
                for (key, value) in self {
                    scope.within(|| key.key().map(Segment::Key), |scope| {
                        key.check(context, scope);
                        value.check(context, scope);
                    });
                }
            }
        }

        impl<K: Shape + Rules<C>, V: StructuredOutput<C>, C: ?Sized, $($generics)*> StructuredOutput<C> for $type
        where
            Self: DeserializeOwned,
            K: DeserializeOwned + $($bounds)*,
        {
        }
    )*};
}

maps! {
    impl[] BTreeMap<K, V> where [Ord] BTreeMap<K, IgnoredAny>;
    impl[S: BuildHasher + 'static] HashMap<K, V, S> where [Eq + Hash] HashMap<K, IgnoredAny>;
}

#[cfg(feature = "indexmap")]
maps! {
    impl[S: BuildHasher + 'static] indexmap::IndexMap<K, V, S> where [Eq + Hash] HashMap<K, IgnoredAny>;
}

impl Builder {
    /// What a JSON key must be, to stand for a value of `id`.
    fn as_key(&mut self, id: NodeId) -> NodeId {
        let id = self.unfold(id);
        let node = &self.nodes[id];
        let kind = match &node.kind {
            Kind::Text(text) if !text.trim && node.kind.constraints().is_empty() && node.notes.rules.is_empty() => {
                return NodeId::ANY;
            }
            Kind::Text(text) if !text.trim => return id,
            Kind::Enum(choices) if choices.values.iter().all(|value| value.is_string()) => return id,
            Kind::Boolean => Kind::Enum(Enum::new(vec!["true".into(), "false".into()])),
            Kind::Number(number) if number.is_checked_by_serde && number.is_integer() => {
                let source =
                    if number.is_above_min(Num::Int(-1)) { "^(0|-?[1-9][0-9]*)$" } else { "^(0|[1-9][0-9]*)$" };
                Kind::Text(Text { patterns: Pattern::new(source).into_iter().collect(), ..Text::default() })
            }
            _ => {
                self.problem("a map's key must be a string without `trim`, a plain integer, or an enum of unit variants; use a list of structs for other keys");
                return NodeId::ANY;
            }
        };
        self.nodes[id].kind = kind;
        self.hazards.quirks.insert(id, Quirk::Unbuffered);
        id
    }
}

macro_rules! tuples {
    ($(($first:ident $($index:tt $name:ident)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$first: Shape, $($name: Shape),*> Shape for ($first, $($name,)*) {
            type Unfinished = (Option<$first::Unfinished>, $(Option<$name::Unfinished>,)*);

            fn node(builder: &mut Builder) -> NodeId {
                let items = vec![$first::node(builder), $($name::node(builder)),*];
                builder.nodes.add(Kind::Array(Array::tuple(items)))
            }

            fn unfinished(partial: Partial<'_>) -> Option<Self::Unfinished> {
                let mut items = partial.items();
                partial.is_list().then(|| (items.next().and_then($first::unfinished), $(items.next().and_then($name::unfinished),)*))
            }
        }

        impl<Context: ?Sized, $first: Rules<Context>, $($name: Rules<Context>),*> Rules<Context> for ($first, $($name,)*) {
            fn check(&self, context: Option<&Context>, scope: &mut Scope) {
                scope.within(|| Some(Segment::Index(0)), |scope| self.0.check(context, scope));
                $(scope.within(|| Some(Segment::Index($index)), |scope| self.$index.check(context, scope));)*
            }
        }

        impl<Context: ?Sized, $first: StructuredOutput<Context>, $($name: Shape + Rules<Context> + DeserializeOwned),*>
            StructuredOutput<Context> for ($first, $($name,)*)
        {
        }
    )*};
}

tuples! {
    (A)
    (A 1 B)
    (A 1 B 2 C)
    (A 1 B 2 C 3 D)
    (A 1 B 2 C 3 D 4 E)
    (A 1 B 2 C 3 D 4 E 5 F)
    (A 1 B 2 C 3 D 4 E 5 F 6 G)
    (A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
    (A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I)
    (A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J)
    (A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K)
    (A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L)
}
