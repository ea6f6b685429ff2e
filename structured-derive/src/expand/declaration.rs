//! The type as the data that `structured-core` builds its contract from.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr::{Default, TagType};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, ExprUnary, Lit};

use super::{conversion, member_of_shape, output};
use crate::model::{Attrs, Constraint, ConstraintKind, Container, Data, Field, Fields, Variant};

pub fn container(container: &Container) -> TokenStream {
    let body = match (container.source(), container.inner(), &container.data) {
        (Some(source), ..) => {
            let kept = conversion::attr(container, &container.all_fields(), false);
            let node = member_of_shape(source, "node");
            quote!(__private::Body::Newtype(__private::Slot(#node, ::std::vec![#kept, __private::Attr::Converted])))
        }
        (_, Some(inner), _) => {
            let slot = slot(container, inner, None);
            quote!(__private::Body::Newtype(#slot))
        }
        (.., Data::Struct(fields)) => body(container, fields, container.attrs.has("open")),
        (.., Data::Enum(_)) => {
            let variants = container.variants().map(|each| variant(container, each));
            quote!(__private::Body::Enum(::std::vec![#(#variants),*]))
        }
    };
    let mut attrs = attrs(&container.attrs);
    attrs.extend(output::differences(container));
    attrs.push(quote!(__private::Attr::Deserialize(__private::TypeProbe::<Self>::NEW.deserialize())));
    quote!(__private::Declaration { body: #body, attrs: ::std::vec![#(#attrs),*] })
}

/// A type that stands for another takes the same attributes.
pub fn family(container: &Container) -> TokenStream {
    let inner = container.inner().filter(|inner| !inner.attrs.has("opaque"));
    let Some(ty) = container.source().or(inner.map(Field::described)) else { return quote!() };
    let is_transparent = container.serde.attrs.transparent() && inner.is_some_and(Field::is_direct);
    let [family, item_family, presence] = ["FAMILY", "ITEM_FAMILY", "PRESENCE"].map(|name| member_of_shape(ty, name));
    let presence = is_transparent.then(|| quote!(const PRESENCE: __private::Presence = #presence;));
    quote! {
        const FAMILY: __private::Family = #family;
        const ITEM_FAMILY: __private::Family = #item_family;
        #presence
    }
}

pub fn key(container: &Container) -> TokenStream {
    if container.source().is_some() {
        return quote!();
    }
    let body = match container.inner().filter(|inner| inner.is_direct()) {
        Some(Field { serde, .. }) => {
            let member = &serde.member;
            let key = member_of_shape(serde.ty, "key");
            quote!(#key(&self.#member))
        }
        None if is_plain_enum(container) => {
            let (idents, names): (Vec<_>, Vec<_>) =
                container.variants().map(|variant| (&variant.serde.ident, variant.name())).unzip();
            quote!(match *self { #(Self::#idents => ::core::option::Option::Some(#names.into()),)* _ => ::core::option::Option::None })
        }
        None => return quote!(),
    };
    quote!(fn key(&self) -> ::core::option::Option<::std::string::String> { #body })
}

/// Whether it is an enum whose values are just names.
pub fn is_plain_enum(container: &Container) -> bool {
    matches!((&container.data, container.serde.attrs.tag()), (Data::Enum(_), TagType::External))
        && container
            .variants()
            .all(|variant| matches!(variant.fields.style, Style::Unit) && !variant.serde.attrs.untagged())
}

pub fn tagging(tag: &TagType) -> TokenStream {
    match tag {
        TagType::External => quote!(__private::Tagging::External),
        TagType::Internal { tag } => quote!(__private::Tagging::Internal(#tag)),
        TagType::Adjacent { tag, content } => quote!(__private::Tagging::Adjacent(#tag, #content)),
        TagType::None => quote!(__private::Tagging::Untagged),
    }
}

fn variant(container: &Container, variant: &Variant) -> TokenStream {
    let tagging = tagging(if variant.serde.attrs.untagged() { &TagType::None } else { container.serde.attrs.tag() });
    let body = body(container, &variant.fields, container.attrs.has("open") || variant.attrs.has("open"));
    let has_other_names = variant.serde.attrs.other() || variant.serde.attrs.aliases().len() > 1;
    let name = variant.name();
    let attrs = attrs(&variant.attrs);
    quote! {
        __private::Variant {
            name: #name,
            has_other_names: #has_other_names,
            tagging: #tagging,
            declaration: __private::Declaration { body: #body, attrs: ::std::vec![#(#attrs),*] },
        }
    }
}

fn body(container: &Container, fields: &Fields, open: bool) -> TokenStream {
    let mut slots = fields.read().map(|field| slot(container, field, None));
    match fields.style {
        Style::Unit => quote!(__private::Body::Unit),
        Style::Newtype => {
            slots.next().map_or(quote!(__private::Body::Unit), |slot| quote!(__private::Body::Newtype(#slot)))
        }
        Style::Tuple => quote!(__private::Body::Tuple(::std::vec![#(#slots),*])),
        Style::Struct => {
            let serde = &container.serde.attrs;
            let tag = match (&container.data, serde.tag()) {
                (Data::Struct(_), TagType::Internal { tag }) if !serde.deny_unknown_fields() => {
                    let name = &serde.name().serialize_name().value;
                    Some(quote!(__private::Member::Tag(#tag, #name)))
                }
                _ => None,
            };
            let members = tag.into_iter().chain(fields.read().map(|field| member(container, field)));
            quote!(__private::Body::Struct { members: ::std::vec![#(#members),*], open: #open })
        }
    }
}

fn member(container: &Container, field: &Field) -> TokenStream {
    let serde = &field.serde.attrs;
    if serde.flatten() {
        let slot = slot(container, field, None);
        return quote!(__private::Member::Flatten(#slot));
    }
    let name = field.name();
    let ty = field.serde.ty;
    let aliases = serde.aliases().iter().map(|alias| &alias.value).filter(|alias| *alias != name);
    let default = default(container, field);
    let is_option = matches!(serde_derive_internals::ungroup(ty), syn::Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Option"));
    let has_default = !serde.default().is_none() || !container.serde.attrs.default().is_none();
    let described = field.described();
    let mut presence = if field.is_direct() {
        member_of_shape(ty, "PRESENCE")
    } else {
        match serde.deserialize_with() {
            // A function of its own decides what null gives, and serde then takes no missing `Option` for `None`.
            Some(_) if has_default => quote!(__private::unlike_null(<#described as __private::Shape>::PRESENCE)),
            None if is_option => quote!(__private::Presence::Nullish),
            _ => quote!(__private::Presence::Required),
        }
    };
    if has_default {
        let is_null = match (serde.default(), &default) {
            (Default::Default, _) => quote!(true),
            (_, Some(default)) => quote!(#default.is_some_and(|default| default.is_null())),
            _ => quote!(false),
        };
        presence = quote!(__private::defaulted(#presence, #is_null));
    }
    if field.attrs.has("required") {
        presence = quote!(__private::demanded(#presence));
    }
    let slot = slot(container, field, default.filter(|_| !field.attrs.has("required")));
    quote!(__private::Member::Field { name: #name, aliases: &[#(#aliases),*], presence: #presence, slot: #slot })
}

/// The field's default as an `Option<Value>`, unless the type is generic or serde converts the field.
fn default(container: &Container, field: &Field) -> Option<TokenStream> {
    let ty = field.serde.ty;
    let member = &field.serde.member;
    if !container.serde.generics.params.is_empty() || !field.is_direct() {
        return None;
    }
    let value = match (field.serde.attrs.default(), container.serde.attrs.default()) {
        (Default::Default, _) => quote!(<#ty as ::core::default::Default>::default()),
        (Default::Path(function), _) => quote!(#function()),
        (Default::None, Default::Default) => quote!(<Self as ::core::default::Default>::default().#member),
        (Default::None, Default::Path(function)) => quote!(#function().#member),
        (Default::None, Default::None) => return None,
    };
    Some(quote!(__private::stable(|| __private::Probe::<#ty>(&#value).json())))
}

fn slot(container: &Container, field: &Field, default: Option<TokenStream>) -> TokenStream {
    let ty = field.described();
    let node = if field.attrs.has("opaque") {
        quote_spanned!(ty.span()=> __private::opaque::<#ty>)
    } else {
        member_of_shape(ty, "node")
    };
    let kept = (!field.is_direct()).then(|| conversion::attr(container, &[field], !field.attrs.has("trim")));
    let converted = field.attrs.stand_in.as_ref().map(|_| quote!(__private::Attr::Converted));
    let rust_name = field.serde.original.ident.as_ref().map(|ident| ident.unraw().to_string());
    let rust_name = rust_name.filter(|name| name != field.name()).map(|name| quote!(__private::Attr::RustName(#name)));
    let attrs = kept
        .into_iter()
        .chain(converted)
        .chain(attrs(&field.attrs))
        .chain(rust_name)
        .chain(default.map(|value| quote!(__private::Attr::Default(#value))));
    quote!(__private::Slot(#node, ::std::vec![#(#attrs),*]))
}

fn attrs(attrs: &Attrs) -> Vec<TokenStream> {
    let lines = &attrs.doc;
    let comment = (!lines.is_empty()).then(|| quote!(::core::concat!(#(#lines, "\n"),*)));
    let doc = attrs
        .description
        .as_ref()
        .map(Expr::to_token_stream)
        .or(comment)
        .map(|text| quote!(__private::Attr::Doc(#text)));
    let examples = attrs
        .examples
        .iter()
        .map(|value| quote_spanned!(value.span()=> __private::Attr::Example(__private::example(#value))));
    let rules = attrs.rules.iter().map(|rule| {
        let name = if let Expr::Path(path) = rule {
            path.to_token_stream().to_string().replace(' ', "")
        } else {
            "an inline rule".into()
        };
        quote!(__private::Attr::Rule(#name))
    });
    attrs.constraints.iter().flat_map(constraint).chain(doc).chain(examples).chain(rules).collect()
}

fn constraint(Constraint { kind, .. }: &Constraint) -> Vec<TokenStream> {
    let attrs = match kind {
        ConstraintKind::Length(bounds) => {
            let ends = |(bound, count): &(syn::Ident, Expr)| {
                [
                    (bound != "max").then(|| quote!(MinLength(#count))),
                    (bound != "min").then(|| quote!(MaxLength(#count))),
                ]
            };
            bounds.iter().flat_map(ends).flatten().collect()
        }
        ConstraintKind::Range(bounds) => {
            let end = |(bound, value): &(syn::Ident, Expr)| {
                let bound = bound.to_string();
                let value = number(value);
                let exclusive = bound.starts_with("exclusive");
                if bound.ends_with("min") { quote!(Min(#value, #exclusive)) } else { quote!(Max(#value, #exclusive)) }
            };
            bounds.iter().map(end).collect()
        }
        ConstraintKind::MultipleOf(step) => {
            let step = number(step);
            vec![quote!(MultipleOf(#step))]
        }
        ConstraintKind::Pattern(source) => {
            vec![quote_spanned!(source.span()=> Pattern(::std::string::String::from(#source)))]
        }
        ConstraintKind::Format(name) => vec![quote!(Format(#name))],
        ConstraintKind::Schemes(schemes) => vec![quote!(Schemes(::std::vec![#(#schemes),*]))],
        ConstraintKind::Trim => vec![quote!(Trim)],
        ConstraintKind::Grounded => vec![quote!(Grounded)],
        ConstraintKind::Unique => vec![quote!(Unique)],
        ConstraintKind::Each(inner) => {
            let inner = inner.iter().flat_map(constraint);
            vec![quote!(Each(::std::vec![#(#inner),*]))]
        }
    };
    attrs.into_iter().map(|attr| quote!(__private::Attr::#attr)).collect()
}

fn number(value: &Expr) -> TokenStream {
    if let Expr::Group(group) = value {
        return number(&group.expr);
    }
    let unsigned = if let Expr::Unary(ExprUnary { expr, .. }) = value { expr } else { value };
    match unsigned {
        // Left to inference, a bare literal would be an `i32`, and a large one would overflow.
        Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) if literal.suffix().is_empty() => {
            quote!(__private::Num::Int(#value))
        }
        _ => quote_spanned!(value.span()=> __private::Num::from(#value)),
    }
}
