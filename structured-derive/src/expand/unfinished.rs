//! The type's mirror for snapshots: the same shape, with every field optional.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr::TagType;
use syn::spanned::Spanned;
use syn::{Generics, Member, parse_quote};

use super::declaration::{is_plain_enum, tagging};
use super::{member_of_shape, placed_at};
use crate::model::{Container, Data, Field};

/// The mirror's definition, and the members of `Shape` that concern it.
pub fn expand(container: &Container, generics: &Generics) -> (TokenStream, TokenStream) {
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let vis = &container.serde.original.vis;
    let ident = &container.serde.ident;
    let is_untagged = matches!(container.serde.attrs.tag(), TagType::None)
        || container.variants().any(|variant| variant.serde.attrs.untagged());
    let marker =
        (!generics.params.is_empty()).then(|| quote!(::core::marker::PhantomData<fn() -> #ident #type_generics>));

    // Which type or variant it is can only be told at the end, so until then it is plain JSON.
    if container.source().is_some() || is_untagged {
        let build = quote!(::core::option::Option::Some(__partial.to_value()));
        return (quote!(), members(quote!(__private::Value), build));
    }
    if is_plain_enum(container) && marker.is_none() {
        return (quote!(), members(quote!(Self), quote!(__private::finished(__partial))));
    }
    let (definition, build, arms) = match &container.data {
        Data::Struct(fields) => {
            let style = if container.inner().is_some() { Style::Newtype } else { fields.style };
            let mirror = Mirror::new(&container.fields(), style, true, marker);
            let declared = &mirror.declared;
            let build = mirror.build(quote!(__Unfinished));
            let body = if mirror.is_named { quote!(#where_clause #declared) } else { quote!(#declared #where_clause;) };
            (
                quote!(struct __Unfinished #impl_generics #body),
                quote!(::core::option::Option::Some(#build)),
                vec![mirror.debug(quote!(Self), &ident.to_string())],
            )
        }
        Data::Enum(_) => {
            let mirror = |variant: &crate::model::Variant| {
                Mirror::new(&variant.fields.read().collect::<Vec<_>>(), variant.fields.style, false, None)
            };
            let (idents, mirrors): (Vec<_>, Vec<_>) =
                container.variants().map(|variant| (&variant.serde.ident, mirror(variant))).unzip();
            let declared = mirrors.iter().map(|mirror| &mirror.declared);
            let names = container.variants().map(|variant| variant.name());
            let builds = mirrors.iter().zip(&idents).map(|(mirror, ident)| mirror.build(quote!(__Unfinished::#ident)));
            let marker = marker.map(|marker| quote!(#[doc(hidden)] __Marker(#marker)));
            let tagging = tagging(container.serde.attrs.tag());
            let build = quote! {
                let (__name, __partial) = __private::variant(__partial, #tagging)?;
                match __name {
                    #(#names => ::core::option::Option::Some(#builds),)*
                    _ => ::core::option::Option::None,
                }
            };
            let arms = mirrors
                .iter()
                .zip(&idents)
                .map(|(mirror, ident)| mirror.debug(quote!(Self::#ident), &ident.to_string()))
                .collect();
            (quote!(enum __Unfinished #impl_generics #where_clause { #(#idents #declared,)* #marker }), build, arms)
        }
    };
    let items = quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, non_snake_case)]
        #vis #definition

        impl #impl_generics ::core::fmt::Debug for __Unfinished #type_generics #where_clause {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match self {
                    #(#arms)*
                    _ => ::core::result::Result::Ok(()),
                }
            }
        }
    };
    (items, members(quote!(__Unfinished #type_generics), build))
}

fn members(unfinished: TokenStream, build: TokenStream) -> TokenStream {
    quote! {
        type Unfinished = #unfinished;

        fn unfinished(__partial: ::structured_core::Partial<'_>) -> ::core::option::Option<<Self as __private::Shape>::Unfinished> {
            #build
        }
    }
}

/// The fields of the mirror, or of one of its variants.
struct Mirror {
    is_named: bool,
    /// With its braces or parentheses.
    declared: TokenStream,
    /// Each field, and how to get it from `__partial`.
    values: Vec<(TokenStream, TokenStream)>,
    marker: Option<Member>,
}

impl Mirror {
    fn new(fields: &[&Field], style: Style, has_visibility: bool, marker: Option<TokenStream>) -> Self {
        let is_named = matches!(style, Style::Struct);
        let mut declared = Vec::new();
        let mut values = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let ty = field.described();
            let name = field.name();
            let member = &field.serde.member;
            let any_value = parse_quote!(__private::Value);
            let shown = if field.attrs.has("opaque") { &any_value } else { ty };
            let [unfinished, read] = ["Unfinished", "unfinished"].map(|name| member_of_shape(shown, name));
            let part = match style {
                Style::Struct if !field.serde.attrs.flatten() => quote!(__partial.get(#name)),
                Style::Tuple => quote!(__partial.items().nth(#index)),
                _ => quote!(::core::option::Option::Some(__partial)),
            };
            let vis = has_visibility.then_some(&field.serde.original.vis);
            let label = is_named.then(|| quote!(#member:));
            declared.push(quote_spanned!(ty.span()=> #vis #label ::core::option::Option<#unfinished>));
            let member = if is_named { member.clone() } else { index.into() };
            values.push((
                placed_at(quote!(#member), ty.span()),
                quote_spanned!(ty.span()=> ::core::option::Option::and_then(#part, #read)),
            ));
        }
        let label = is_named.then(|| quote!(__marker:));
        declared.extend(marker.as_ref().map(|marker| quote!(#label #marker)));
        let marker = marker.map(|_| if is_named { format_ident!("__marker").into() } else { fields.len().into() });
        let declared = match style {
            Style::Struct => quote!({ #(#declared),* }),
            _ if declared.is_empty() => quote!(),
            _ => quote!((#(#declared),*)),
        };
        Self { is_named, declared, values, marker }
    }

    fn build(&self, path: TokenStream) -> TokenStream {
        let values = self.values.iter().map(|(member, value)| quote_spanned!(member.span()=> #member: #value));
        let marker = self.marker.as_ref().map(|member| quote!(#member: ::core::marker::PhantomData));
        quote!(#path { #(#values,)* #marker })
    }

    /// A match arm that prints it. A field whose type has no `Debug` prints as `..`.
    fn debug(&self, path: TokenStream, name: &str) -> TokenStream {
        let members: Vec<_> = self.values.iter().map(|(member, _)| member).collect();
        let bindings: Vec<_> = (members.iter().enumerate())
            .map(|(index, member)| format_ident!("__field{index}", span = member.span()))
            .collect();
        let print = if self.is_named {
            quote!(__f.debug_struct(#name) #(.field(::core::stringify!(#members), __private::Probe(#bindings).debug()))*)
        } else {
            quote!(__f.debug_tuple(#name) #(.field(__private::Probe(#bindings).debug()))*)
        };
        quote!(#path { #(#members: #bindings,)* .. } => #print.finish(),)
    }
}
