//! The `StructuredOutput` derive. Use it through `structured-core`.
//!
//! It runs as [`parse`], [`check`], [`expand`]. Only the first two can fail. They report every mistake at once,
//! and leave a stub so that one typo does not break each use of the type.
#![allow(rustdoc::private_intra_doc_links)]

mod check;
mod expand;
mod model;
mod parse;

use proc_macro2::Span;
use serde_derive_internals::{Ctxt, Derive, ast, replace_receiver};
use syn::{DeriveInput, Ident, parse_macro_input};

/// Gives a type its contract: a JSON Schema, a checker and the calls of the `StructuredOutput` trait.
///
/// Derive serde's `Deserialize` too. serde's attributes are honoured, and doc comments become descriptions.
/// It also implements schemars' `JsonSchema`, unless the type has `no_json_schema`.
///
/// | `#[structured(...)]` | On | Meaning |
/// |---|---|---|
/// | `length(min, max)`, `length(equal)` | string, list, map | how many characters, items or keys |
/// | `range(min, max, exclusive_min, exclusive_max)`, `multiple_of = 5` | number | bounds and steps |
/// | `pattern = "..."`, `format = "..."`, `schemes("https")` | string | what it must look like |
/// | `trim` | string | removes white space at both ends before any check |
/// | `grounded` | string, number, date, or a list or map of them | a model's value must stand in the user's text |
/// | `unique`, `each(...)` | list | no repeats; constraints on each item, or on a map's values |
/// | `required` | field | the key must be present, though it may be null |
/// | `description = "..."` | field, variant, type | what the model is told, in place of the doc comment |
/// | `example = ...` | field, type | shown to the model |
/// | `rule = function` | field, type | a business rule |
/// | `context = Type` | type | what its rules are given |
/// | `open` | struct, enum, variant | unknown keys are allowed, and dropped |
/// | `as = Type` | field, type | the JSON is that of another type |
/// | `opaque` | field | the type's schema comes from its schemars `JsonSchema` |
/// | `no_json_schema` | type | leaves out our `JsonSchema` impl, for a type that derives its own |
#[proc_macro_derive(StructuredOutput, attributes(structured, serde))]
pub fn derive(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = parse_macro_input!(input as DeriveInput);
    replace_receiver(&mut input);

    let serde_errors = Ctxt::new();
    let serde = ast::Container::from_ast(
        &serde_errors,
        &input,
        Derive::Deserialize,
        &Ident::new("__private", Span::call_site()),
    );
    let (Ok(()), Some(serde)) = (serde_errors.check(), serde) else {
        // serde's own derive reports these.
        return expand::stub(&input, None).into();
    };

    let errors = Ctxt::new();
    let container = parse::container(&errors, &serde);
    check::container(&errors, &container);
    match errors.check() {
        Ok(()) => expand::container(&container).into(),
        Err(error) => [error.to_compile_error(), expand::stub(&input, container.attrs.context.as_ref())]
            .into_iter()
            .collect::<proc_macro2::TokenStream>()
            .into(),
    }
}
