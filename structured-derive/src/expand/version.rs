//! A type's version, and the step to it from the one before.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse_quote;
use syn::spanned::Spanned;

use crate::model::Container;

/// The member of `Shape`, and the impl of `Versioned`.
pub fn expand(container: &Container) -> (TokenStream, TokenStream) {
    let Some(version) = &container.attrs.version else { return Default::default() };
    let ident = &container.serde.ident;
    let (_, type_generics, _) = container.serde.generics.split_for_impl();
    let (context, mut generics) = super::rules::context(container);
    if !container.serde.generics.params.is_empty() {
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(Self: __private::serde::de::DeserializeOwned));
        if let Some(previous) = &container.attrs.previous {
            predicates.push(parse_quote!(#previous: __private::Versioned<#context>));
        }
    }
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let migrate = container.attrs.previous.iter().map(|previous| {
        let call = quote_spanned!(previous.span()=> __private::migrate::<#previous, Self, #context>);
        quote! {
            fn migrate(
                version: u32,
                json: &str,
                context: &#context,
            ) -> ::core::option::Option<::core::result::Result<Self, ::structured_core::Error>> {
                #call(version, json, context)
            }
        }
    });
    let versioned = quote! {
        #[automatically_derived]
        impl #impl_generics __private::Versioned<#context> for #ident #type_generics #where_clause {
            #(#migrate)*
        }
    };
    (quote!(const VERSION: u32 = #version;), versioned)
}

pub fn assertions(container: &Container) -> Option<TokenStream> {
    let version = container.attrs.version.as_ref()?;
    let ident = &container.serde.ident;
    let (_, type_generics, _) = container.serde.generics.split_for_impl();
    let (floor, message) = match &container.attrs.previous {
        Some(previous) => {
            (quote!(<#previous as __private::Shape>::VERSION), "`version` must be above that of `previous`; raise it")
        }
        None => (quote!(0), "versions start at 1; write `version = 1`"),
    };
    Some(quote_spanned! {version.span()=>
        if <#ident #type_generics as __private::Shape>::VERSION <= #floor {
            ::core::panic!(#message)
        }
    })
}
