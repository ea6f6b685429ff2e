//! Reads `#[structured(...)]` and doc comments. serde's attributes are read by serde's own parser.

use proc_macro2::TokenTree;
use quote::ToTokens;
use serde_derive_internals::{Ctxt, ast};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, Meta, Result, Token, parenthesized, parse_quote};

use crate::model::{Attrs, Constraint, ConstraintKind, Container, Data, Field, Fields, Variant};

const CONSTRAINTS: &str =
    "`length`, `range`, `multiple_of`, `pattern`, `format`, `schemes`, `trim`, `grounded`, `unique`, `each`";

pub fn container<'a>(errors: &Ctxt, serde: &'a ast::Container<'a>) -> Container<'a> {
    let fields = |style, all: &'a [ast::Field<'a>]| Fields {
        style,
        all: all.iter().map(|serde| field(errors, serde)).collect(),
    };
    let data = match &serde.data {
        ast::Data::Struct(style, all) => Data::Struct(fields(*style, all)),
        ast::Data::Enum(variants) => {
            let variant = |serde: &'a ast::Variant<'a>| Variant {
                serde,
                attrs: attrs(errors, &serde.original.attrs),
                fields: fields(serde.style, &serde.fields),
            };
            Data::Enum(variants.iter().map(variant).collect())
        }
    };
    Container { serde, attrs: attrs(errors, &serde.original.attrs), data }
}

fn field<'a>(errors: &Ctxt, serde: &'a ast::Field<'a>) -> Field<'a> {
    let mut attrs = attrs(errors, &serde.original.attrs);
    // The JSON of the `time` crate's RFC 3339 modules is known, so they need no `as`.
    if let Some(function) = serde.attrs.deserialize_with().filter(|_| attrs.stand_in.is_none()) {
        attrs.stand_in = match &*function.to_token_stream().to_string().replace(' ', "") {
            "time::serde::rfc3339::deserialize" => Some(parse_quote!(::std::string::String)),
            "time::serde::rfc3339::option::deserialize" => {
                Some(parse_quote!(::core::option::Option<::std::string::String>))
            }
            _ => None,
        };
        let format = Constraint { name: parse_quote!(format), kind: ConstraintKind::Format(parse_quote!("date-time")) };
        attrs.constraints.extend(attrs.stand_in.is_some().then_some(format));
    }
    Field { serde, attrs }
}

fn attrs(errors: &Ctxt, attributes: &[Attribute]) -> Attrs {
    let mut attrs = Attrs::default();
    for attribute in attributes {
        match &attribute.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => attrs.doc.push(doc.value.clone()),
            meta if meta.path().is_ident("structured") => {
                let parser = |input: ParseStream| {
                    each_entry(errors, input, |name, input| entry(errors, &mut attrs, name, input))
                };
                attribute.parse_args_with(parser).unwrap_or_else(|error| errors.syn_error(error));
            }
            _ => {}
        }
    }
    attrs
}

/// Calls `parse` after each name in a list. A mistake in one entry does not hide those in the others.
fn each_entry(
    errors: &Ctxt,
    input: ParseStream,
    mut parse: impl FnMut(Ident, ParseStream) -> Result<()>,
) -> Result<()> {
    while !input.is_empty() {
        let result = Ident::parse_any(input).and_then(|name| parse(name, input));
        if let Err(error) = result.and_then(|()| {
            if input.is_empty() || input.peek(Token![,]) { Ok(()) } else { Err(input.error("expected `,`")) }
        }) {
            errors.syn_error(error);
        }
        while !input.is_empty() && !matches!(input.parse()?, TokenTree::Punct(comma) if comma.as_char() == ',') {}
    }
    Ok(())
}

fn entry(errors: &Ctxt, attrs: &mut Attrs, name: Ident, input: ParseStream) -> Result<()> {
    match &*name.to_string() {
        "required" | "open" | "opaque" | "no_json_schema" => flag(&name, input)?,
        "description" => attrs.description = Some(value(&name, input, "\"...\"")?),
        "example" => attrs.examples.push(value(&name, input, "\"...\"")?),
        "rule" => attrs.rules.push(value(&name, input, "function")?),
        "context" => attrs.context = Some(borrowable(value(&name, input, "Type")?)),
        "as" => attrs.stand_in = Some(value(&name, input, "Type")?),
        "version" => attrs.version = Some(value(&name, input, "2")?),
        "previous" => attrs.previous = Some(value(&name, input, "Type")?),
        _ => {
            let others = ", `required`, `description`, `example`, `rule`, `context`, `open`, `as`, `opaque`, `no_json_schema`, `version`, `previous`";
            attrs.constraints.push(constraint(errors, name.clone(), input, others)?);
        }
    }
    attrs.names.push(name);
    Ok(())
}

fn constraint(errors: &Ctxt, name: Ident, input: ParseStream, others: &str) -> Result<Constraint> {
    let kind = match &*name.to_string() {
        "length" => ConstraintKind::Length(bounds(errors, &name, input, &["min", "max", "equal"])?),
        "range" => {
            ConstraintKind::Range(bounds(errors, &name, input, &["min", "max", "exclusive_min", "exclusive_max"])?)
        }
        "multiple_of" => ConstraintKind::MultipleOf(value(&name, input, "5")?),
        "pattern" => ConstraintKind::Pattern(value(&name, input, "\"^[a-z]+$\"")?),
        "format" => ConstraintKind::Format(value(&name, input, "\"date\"")?),
        "trim" => flag(&name, input).map(|()| ConstraintKind::Trim)?,
        "grounded" => flag(&name, input).map(|()| ConstraintKind::Grounded)?,
        "unique" => flag(&name, input).map(|()| ConstraintKind::Unique)?,
        "schemes" => list(&name, input, "\"https\"", |input| {
            Ok(ConstraintKind::Schemes(Punctuated::<Expr, Token![,]>::parse_terminated(input)?.into_iter().collect()))
        })?,
        "each" => list(&name, input, "length(max = 20)", |input| {
            let mut inner = Vec::new();
            each_entry(errors, input, |name, input| {
                constraint(errors, name, input, "").map(|found| inner.push(found))
            })?;
            Ok(ConstraintKind::Each(inner))
        })?,
        _ => {
            return Err(Error::new(
                name.span(),
                format!("unknown attribute `{name}`; expected one of {CONSTRAINTS}{others}"),
            ));
        }
    };
    Ok(Constraint { name, kind })
}

fn bounds(errors: &Ctxt, name: &Ident, input: ParseStream, known: &[&str]) -> Result<Vec<(Ident, Expr)>> {
    list(name, input, "min = 1, max = 10", |input| {
        let mut bounds = Vec::new();
        each_entry(errors, input, |bound, input| {
            if !known.iter().any(|known| bound == known) {
                return Err(Error::new(
                    bound.span(),
                    format!("`{name}` has no `{bound}`; expected `{}`", known.join("`, `")),
                ));
            }
            value(&bound, input, "1").map(|value| bounds.push((bound, value)))
        })?;
        Ok(bounds)
    })
}

fn flag(name: &Ident, input: ParseStream) -> Result<()> {
    if input.is_empty() || input.peek(Token![,]) {
        return Ok(());
    }
    Err(Error::new(name.span(), format!("`{name}` takes no value; write just `{name}`")))
}

fn value<T: Parse>(name: &Ident, input: ParseStream, sample: &str) -> Result<T> {
    let misspelt = || Error::new(name.span(), format!("write `{name} = {sample}`"));
    input.parse::<Token![=]>().map_err(|_| misspelt())?;
    // serde takes types and functions in quotes, so that is an easy habit to bring along.
    if input.peek(syn::LitStr) && matches!(sample, "Type" | "function") {
        return Err(input.error(format!("write `{name} = {sample}`, without quotes")));
    }
    input.parse()
}

fn list<T>(name: &Ident, input: ParseStream, sample: &str, parse: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let misspelt = || Error::new(name.span(), format!("write `{name}({sample})`"));
    if !input.peek(syn::token::Paren) {
        return Err(misspelt());
    }
    let contents;
    parenthesized!(contents in input);
    if contents.is_empty() { Err(misspelt()) } else { parse(&contents) }
}

/// A trait object in the form that `&dyn Trait` has in a rule's signature.
fn borrowable(context: syn::Type) -> syn::Type {
    let syn::Type::TraitObject(object) = &context else { return context };
    let has_lifetime = object.bounds.iter().any(|bound| matches!(bound, syn::TypeParamBound::Lifetime(_)));
    if has_lifetime { parse_quote!((#object)) } else { parse_quote!((#object + '_)) }
}
