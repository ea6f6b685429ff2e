//! A typed copy of a value that is still arriving.

use std::fmt;
use std::ops::Deref;

use super::Shape;
use crate::reader::Partial;

/// A typed copy of a [`Partial`] value. It has the fields of `T`, each in an `Option` that is `None` until the
/// field has begun, and it cannot be turned into a `T`.
///
/// ```
/// use structured_core::StructuredOutput;
///
/// #[derive(serde::Deserialize, StructuredOutput)]
/// struct Trip {
///     city: String,
///     days: u8,
/// }
///
/// let mut reader = Trip::reader();
/// reader.push(br#"{"city": "Os"#)?;
/// let trip = reader.partial().snapshot().unwrap();
/// assert_eq!((trip.city.as_deref(), trip.days), (Some("Os"), None));
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct Snapshot<T: Shape>(T::Unfinished);

impl<T: Shape> Deref for Snapshot<T> {
    type Target = T::Unfinished;

    fn deref(&self) -> &T::Unfinished {
        &self.0
    }
}

impl<T: Shape<Unfinished: fmt::Debug>> fmt::Debug for Snapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> Partial<'_, T> {
    /// A typed copy, once anything has arrived. It takes time in proportion to the value.
    pub fn snapshot(&self) -> Option<Snapshot<T>>
    where
        T: Shape,
    {
        T::unfinished(self.part(self.view)?).map(Snapshot)
    }
}
