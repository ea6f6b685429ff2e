//! Where the JSON that serde writes differs from the JSON that it reads. A contract is about the second.

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::{Container, Data, Field, Fields};

/// An attribute for each difference, worded for an export's list of omissions.
pub fn differences(container: &Container) -> Vec<TokenStream> {
    let serde = &container.serde.attrs;
    let mut all = Vec::new();
    match (serde.type_into(), &container.data) {
        (Some(into), _) if container.source().is_some_and(|source| is_same(source, into)) => {}
        (Some(_), _) => all.push("the server writes this as another type, through `into`".into()),
        (None, _) if serde.type_from().or(serde.type_try_from()).is_some_and(|source| !wraps(container, source)) => {
            all.push("the server reads this as another type, but writes it as its own".into());
        }
        (None, _) if container.source().is_some() || serde.transparent() => {}
        (None, Data::Struct(fields)) => all.extend(in_fields(fields)),
        (None, Data::Enum(variants)) => {
            for variant in variants.iter().filter(|variant| !variant.serde.attrs.skip_serializing()) {
                let name = variant.name();
                let written = &variant.serde.attrs.name().serialize_name().value;
                if variant.serde.attrs.skip_deserializing() {
                    all.push(format!("the server also writes the variant `{written}`"));
                } else if written != name && !variant.serde.attrs.untagged() {
                    all.push(format!("the server writes the variant `{name}` as `{written}`"));
                }
                all.extend(in_fields(&variant.fields));
            }
        }
    }
    all.iter().map(|difference| quote!(__private::Attr::WrittenDifferently(#difference))).collect()
}

fn in_fields(fields: &Fields) -> impl Iterator<Item = String> {
    fields.all.iter().filter_map(in_field)
}

fn in_field(field: &Field) -> Option<String> {
    let serde = &field.serde.attrs;
    let name = field.name();
    let written = &serde.name().serialize_name().value;
    match (serde.skip_deserializing(), serde.skip_serializing()) {
        (true, true) => None,
        (true, false) => Some(format!("the server also writes the field `{written}`")),
        (false, true) => Some(format!("the server never writes the field `{name}`")),
        _ if written != name && !serde.flatten() => {
            Some(format!("the server writes the field `{name}` as `{written}`"))
        }
        _ if serde.serialize_with().is_some() && serde.deserialize_with().is_none() => {
            Some(format!("the server writes the field `{name}` through a function of its own"))
        }
        _ => None,
    }
}

/// Whether it is a newtype of `ty`, and so is written as one.
fn wraps(container: &Container, ty: &syn::Type) -> bool {
    container.inner().is_some_and(|inner| is_same(inner.serde.ty, ty))
}

fn is_same(a: &syn::Type, b: &syn::Type) -> bool {
    quote!(#a).to_string() == quote!(#b).to_string()
}
