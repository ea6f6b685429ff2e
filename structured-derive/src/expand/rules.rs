//! The walk that runs business rules, nested ones included.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use serde_derive_internals::ast::Style;
use serde_derive_internals::attr::TagType;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Generics, Ident, Member, parse_quote};

use crate::model::{Container, Data, Field, Fields, Variant};

/// The type's context, and the generics of an impl for it. A type that needs none has the impl for every context.
pub fn context(container: &Container) -> (TokenStream, Generics) {
    let context = container.attrs.context.as_ref().map_or(quote!(__AnyContext), |context| quote!(#context));
    let mut generics = super::bounded(container, quote!(__private::Shape + __private::Rules<#context>));
    if container.attrs.context.is_none() {
        generics.params.push(parse_quote!(__AnyContext: ?::core::marker::Sized));
    }
    (context, generics)
}

pub fn expand(container: &Container) -> TokenStream {
    let ident = &container.serde.ident;
    let (_, type_generics, _) = container.serde.generics.split_for_impl();
    let (mut context, mut generics) = context(container);
    // A type whose context is text can sit inside one whose context has a text.
    let as_text = (context.to_string() == "str").then(|| {
        context = quote!(__Source);
        generics.params.push(parse_quote!(__Source: ?::core::marker::Sized + ::core::convert::AsRef<str>));
        quote!(let __context = __context.map(<__Source as ::core::convert::AsRef<str>>::as_ref);)
    });
    let (impl_generics, _, where_clause) = generics.split_for_impl();

    let arms = match &container.data {
        Data::Struct(fields) if container.source().is_some() => vec![converted_arm(container, quote!(Self), fields)],
        Data::Enum(variants) if container.source().is_some() => {
            let arm = |variant: &Variant| {
                let ident = &variant.serde.ident;
                converted_arm(container, quote!(Self::#ident), &variant.fields)
            };
            variants.iter().map(arm).collect()
        }
        Data::Struct(_) if container.inner().is_some() => {
            vec![arm(container, quote!(Self), &container.fields(), Style::Newtype, None)]
        }
        Data::Struct(fields) => vec![arm(container, quote!(Self), &container.fields(), fields.style, None)],
        Data::Enum(_) => container.variants().map(|variant| variant_arm(container, variant)).collect(),
    };
    let renames = container.fields().into_iter().filter_map(|field| {
        let (Member::Named(ident), name) = (&field.serde.member, field.name()) else { return None };
        let ident = ident.unraw().to_string();
        Some(quote!((#ident, #name)))
    });
    let renames = quote!(&[#(#renames),*]);
    let own = container.attrs.rules.iter().map(|rule| run(rule, &quote!(self), &renames));
    quote! {
        #[automatically_derived]
        impl #impl_generics __private::Rules<#context> for #ident #type_generics #where_clause {
            fn check(&self, __context: ::core::option::Option<&#context>, __scope: &mut __private::Scope) {
                #as_text
                match self {
                    #(#arms)*
                    _ => {}
                }
                #(#own)*
            }
        }
    }
}

fn variant_arm(container: &Container, variant: &Variant) -> TokenStream {
    let ident = &variant.serde.ident;
    let key = if variant.serde.attrs.untagged() {
        None
    } else {
        match container.serde.attrs.tag() {
            TagType::External => Some(variant.name()),
            TagType::Adjacent { content, .. } => Some(&**content),
            TagType::Internal { .. } | TagType::None => None,
        }
    };
    arm(container, quote!(Self::#ident), &variant.fields.read().collect::<Vec<_>>(), variant.fields.style, key)
}

/// `key` is what the fields stand under in JSON.
fn arm(container: &Container, pattern: TokenStream, fields: &[&Field], style: Style, key: Option<&str>) -> TokenStream {
    let (context, _) = context(container);
    let members = fields.iter().map(|field| &field.serde.member);
    let bindings: Vec<_> = (0..fields.len()).map(|index| format_ident!("__field{index}")).collect();
    let checks = fields.iter().zip(&bindings).enumerate().map(|(index, (field, binding))| {
        let ty = field.serde.ty;
        let name = field.name();
        let nested = if field.is_direct() {
            let function = quote_spanned!(ty.span()=> __private::TypeProbe::<#ty>::NEW.field_rules::<#context>);
            quote!(#function(#binding, __context, __scope);)
        } else {
            converted(container, field, binding)
        };
        let own = field.attrs.rules.iter().map(|rule| run(rule, &quote!(#binding), &quote!(&[])));
        let check = quote!(#nested #(#own)*);
        match style {
            Style::Struct if !field.serde.attrs.flatten() => quote!(__scope.under(&[#name], |__scope| { #check });),
            Style::Tuple => {
                quote!(__scope.within(|| ::core::option::Option::Some(#index.into()), |__scope| { #check });)
            }
            _ => check,
        }
    });
    quote!(#pattern { #(#members: #bindings,)* .. } => __scope.under(&[#key], |__scope| { #(#checks)* }),)
}

/// The fields of a value that serde made from another type.
fn converted_arm(container: &Container, pattern: TokenStream, fields: &Fields) -> TokenStream {
    let members = fields.all.iter().map(|field| &field.serde.member);
    let bindings: Vec<_> = (0..fields.all.len()).map(|index| format_ident!("__field{index}")).collect();
    let checks = fields.all.iter().zip(&bindings).map(|(field, binding)| converted(container, field, binding));
    quote!(#pattern { #(#members: #bindings,)* .. } => { #(#checks)* })
}

/// The rules of a field whose JSON has another form, if its type has any. No path leads into it.
fn converted(container: &Container, field: &Field, binding: &Ident) -> TokenStream {
    let ty = field.serde.ty;
    let (context, _) = context(container);
    quote!(__scope.in_place(|__scope| __private::RulesProbe::<#ty, #context>::NEW.run_rules(#binding, __context, __scope));)
}

fn run(rule: &Expr, value: &TokenStream, renames: &TokenStream) -> TokenStream {
    quote!(__scope.rule(#rule, #value, __context, #renames);)
}
