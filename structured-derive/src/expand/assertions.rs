//! Compile-time assertions that each constraint suits the type that it is on.

use proc_macro2::TokenStream;
use quote::{format_ident, quote_spanned};
use syn::{Type, parse_quote};

use super::member_of_shape;
use crate::model::{Constraint, ConstraintKind, Container};

pub fn all(container: &Container) -> Vec<TokenStream> {
    let ident = &container.serde.ident;
    let (_, type_generics, _) = container.serde.generics.split_for_impl();
    let mut assertions = on(&parse_quote!(#ident #type_generics), "FAMILY", &container.attrs.constraints);
    assertions.extend(super::version::assertions(container));
    for field in container.fields() {
        let ty = field.described();
        assertions.extend(on(ty, "FAMILY", &field.attrs.constraints));
        if let Some(required) = field.attrs.get("required").filter(|_| !field.attrs.has("opaque")) {
            let presence = member_of_shape(ty, "PRESENCE");
            assertions.push(quote_spanned! {required.span()=>
                if let __private::Presence::Patch = #presence {
                    ::core::panic!("a `Patch` that is `required` could never keep its field; remove `required`, or use `Option`")
                }
            });
        }
    }
    assertions
}

fn on(ty: &Type, constant: &str, constraints: &[Constraint]) -> Vec<TokenStream> {
    let mut assertions = Vec::new();
    for Constraint { name, kind } in constraints {
        let (families, needs): (&[&str], _) = match kind {
            ConstraintKind::Length(_) => (&["Text", "List", "Map"], "a string, list or map; use `range` for a number"),
            ConstraintKind::Range(_) | ConstraintKind::MultipleOf(_) => (
                &["Number", "Decimal"],
                "a number; use `length` for a string or list, `each(...)` for a list's items, or a `rule`",
            ),
            ConstraintKind::Grounded => (
                &["Text", "Number", "Decimal", "List", "Map"],
                "a string, a number, a date, or a list or map of them; for a struct, put it on the fields",
            ),
            ConstraintKind::Unique => (&["List"], "a list; remove it"),
            ConstraintKind::Each(_) => (&["List", "Map"], "a list or map; put the constraints on the field itself"),
            _ => (&["Text"], "a string; use `each(...)` for a list's items"),
        };
        let message = format!("`{name}` needs {needs}");
        let family = member_of_shape(ty, constant);
        let families = families.iter().map(|family| format_ident!("{family}"));
        assertions.push(quote_spanned! {name.span()=>
            match #family {
                #(__private::Family::#families)|* => {}
                _ => ::core::panic!(#message),
            }
        });
        if let ConstraintKind::Grounded = kind {
            let [own, of_items] = ["FAMILY", "ITEM_FAMILY"].map(|name| member_of_shape(ty, name));
            assertions.push(quote_spanned! {name.span()=>
                if let (__private::Family::List | __private::Family::Map, __private::Family::Other) =
                    (#own, #of_items)
                {
                    ::core::panic!(#message)
                }
            });
        }
        if let ConstraintKind::Each(inner) = kind {
            assertions.extend(on(ty, "ITEM_FAMILY", inner));
        }
    }
    assertions
}
