//! Builds a Rust value from a finished tape, through serde.

use std::any::Any;
use std::fmt;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::Value;

use crate::json::{Tag, Tape, Token, View};
use crate::schema::Finding;
use crate::text::shorten;

/// Fails where the type is stricter than its contract, as in a `try_from`.
#[inline]
pub(crate) fn deserialize<T: DeserializeOwned + 'static>(view: View<'_>) -> Result<T, Box<Finding>> {
    // A `Value` is built faster straight from the tape, which knows the size of each container.
    let mut untyped = None::<T>;
    if let Some(slot) = (&mut untyped as &mut dyn Any).downcast_mut::<Option<Value>>() {
        *slot = Some(view.to_value());
    }
    if let Some(value) = untyped {
        return Ok(value);
    }
    T::deserialize(&mut TapeDeserializer { text: view.text, tape: view.tape, next: view.index }).map_err(
        |DeError(error)| {
            let offset = error.offset.unwrap_or(view.offset());
            Box::new(Finding { offset, key: None, caret: offset, code: "invalid_value", message: error.message })
        },
    )
}

/// Boxed, so that a `Result` of it stays small.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
struct DeError(Box<Cause>);

#[derive(Debug)]
struct Cause {
    /// The type's own message.
    message: String,
    /// The offset of the innermost value that it came through.
    offset: Option<usize>,
}

impl de::Error for DeError {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new(Cause { message: shorten(&message.to_string(), 300).into(), offset: None }))
    }
}

struct TapeDeserializer<'de> {
    text: &'de str,
    tape: &'de Tape,
    next: usize,
}

impl<'de> TapeDeserializer<'de> {
    #[inline(always)]
    fn peek(&self) -> Token {
        self.tape.root(self.text).to(self.next).token()
    }

    #[inline(always)]
    fn take(&mut self) -> Token {
        let token = self.peek();
        self.next += 1;
        token
    }

    #[inline(always)]
    fn take_key(&mut self) -> &'de str {
        let token = self.take();
        self.tape.string(self.text, token)
    }

    /// Adds the place of the token at `index` to an error that has none.
    #[cold]
    fn locate(&self, mut error: DeError, index: usize) -> DeError {
        error.0.offset.get_or_insert(self.tape.root(self.text).to(index).offset());
        error
    }

    #[inline(always)]
    fn child<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DeError> {
        let index = self.next;
        seed.deserialize(&mut *self).map_err(|error| self.locate(error, index))
    }

    #[inline(always)]
    fn contents<T>(
        &mut self,
        token: Token,
        visit: impl FnOnce(&mut Contents<'_, 'de>) -> Result<T, DeError>,
    ) -> Result<T, DeError> {
        let mut contents = Contents { source: self, left: token.high() };
        let value = visit(&mut contents)?;
        if contents.left > 0 {
            return Err(de::Error::custom("this has more entries than its type takes"));
        }
        self.next = token.low();
        Ok(value)
    }
}

/// The request of a type that expects `$tags`, which skips the general dispatch when it is right.
macro_rules! expect {
    ($($method:ident)+: $tags:pat => |$source:ident, $token:ident, $visitor:ident| $visit:expr) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value, DeError> {
let $token = self.peek();
let $source = self;
            if !matches!($token.tag, $tags) {
                return $source.deserialize_any($visitor);
            }
            $source.next += 1;
            $visit
        }
    )+};
}

impl<'de> de::Deserializer<'de> for &mut TapeDeserializer<'de> {
    type Error = DeError;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        let token = self.take();
        match token.tag {
            Tag::Pending | Tag::Null => visitor.visit_unit(),
            Tag::False | Tag::True => visitor.visit_bool(token.tag == Tag::True),
            Tag::Int if (token.data as i64) < 0 => visitor.visit_i64(token.data as i64),
            Tag::Int | Tag::UInt => visitor.visit_u64(token.data),
            Tag::Float | Tag::Huge => visitor.visit_f64(f64::from_bits(token.data)),
            Tag::Text | Tag::Decoded => visitor.visit_borrowed_str(self.tape.string(self.text, token)),
            Tag::Array => self.contents(token, |items| visitor.visit_seq(items)),
            Tag::Object => self.contents(token, |members| visitor.visit_map(members)),
        }
    }

    expect!(deserialize_str deserialize_string deserialize_identifier: Tag::Text | Tag::Decoded => |source, token, visitor| {
        visitor.visit_borrowed_str(source.tape.string(source.text, token))
    });
    expect!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64: Tag::Int => |_source, token, visitor| {
        visitor.visit_i64(token.data as i64)
    });
    expect!(deserialize_f32 deserialize_f64: Tag::Float => |_source, token, visitor| visitor.visit_f64(f64::from_bits(token.data)));

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        if self.peek().tag == Tag::Null {
            self.next += 1;
            return visitor.visit_none();
        }
        visitor.visit_some(self)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, DeError> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        let token = self.take();
        match token.tag {
            Tag::Text | Tag::Decoded => {
                visitor.visit_enum(BorrowedStrDeserializer::new(self.tape.string(self.text, token)))
            }
            Tag::Object => {
                self.contents(token, |members| visitor.visit_enum(de::value::MapAccessDeserializer::new(members)))
            }
            _ => Err(de::Error::custom("expected a string or an object with one key")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        self.next = self.tape.root(self.text).to(self.next).end();
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i128 u8 u16 u32 u64 u128 char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
    }
}

/// What is left of an array or an object.
struct Contents<'s, 'de> {
    source: &'s mut TapeDeserializer<'de>,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Contents<'_, 'de> {
    type Error = DeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DeError> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        self.source.child(seed).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de> de::MapAccess<'de> for Contents<'_, 'de> {
    type Error = DeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DeError> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        let key = Key(self.source.take_key());
        // With some of serde_json's features on, `Value` reads an object with such a key as quite another value.
        let is_reserved = key.0.len() >= 28 && key.0.starts_with("$serde_json::private::");
        let result = if is_reserved { Err(de::Error::custom("this key is reserved")) } else { seed.deserialize(key) };
        result.map(Some).map_err(|error| self.source.locate(error, self.source.next - 1))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DeError> {
        self.source.child(seed)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

/// An object's key, which may stand for a number, a boolean or a unit variant.
struct Key<'de>(&'de str);

macro_rules! parse_key {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
            visitor.$visit(self.0.parse().map_err(de::Error::custom)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Key<'de> {
    type Error = DeError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeError> {
        visitor.visit_borrowed_str(self.0)
    }

    parse_key! {
        deserialize_bool visit_bool
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32 deserialize_i64 visit_i64
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32 deserialize_u64 visit_u64
        deserialize_i128 visit_i128 deserialize_u128 visit_u128
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, DeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map struct identifier
        ignored_any
    }
}
