//! Writes the impls. They are thin: the logic is in `structured-core`.

mod assertions;
mod declaration;
mod draft;
mod rules;
mod version;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{DeriveInput, Generics, Type, parse_quote};

use crate::model::Container;

pub fn container(container: &Container) -> TokenStream {
    let ident = &container.serde.ident;
    let name = &container.serde.attrs.name().deserialize_name().value;
    let generics = bounded(container, quote!(__private::Shape));
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let this = quote!(#ident #type_generics);

    let assertions = assertions::all(container);
    let (outer_assertions, inner_assertions, cache) = if generics.params.is_empty() {
        let cache = quote! {
            #[inline]
            fn compiled() -> &'static ::core::result::Result<::structured_core::Contract, ::structured_core::Error> {
                static COMPILED: ::std::sync::OnceLock<::core::result::Result<::structured_core::Contract, ::structured_core::Error>> =
                    ::std::sync::OnceLock::new();
                COMPILED.get_or_init(|| __private::Builder::compile(<Self as __private::Shape>::node, <Self as __private::Shape>::VERSION))
            }
        };
        (quote!(#(const _: () = #assertions;)*), quote!(), cache)
    } else {
        // These can only be decided for each instantiation.
        (quote!(), quote!(#(const { #assertions };)*), quote!())
    };
    let (family, declaration, key) =
        (declaration::family(container), declaration::container(container), declaration::key(container));
    let (draft_items, draft_members) = draft::expand(container, &generics);
    let rules = rules::expand(container);
    let (version, versioned) = version::expand(container);

    let context = container.attrs.context.as_ref().map_or(quote!(()), ToTokens::to_token_stream);
    let mut output_generics = bounded(container, quote!(__private::Shape + __private::Rules<#context>));
    if !generics.params.is_empty() {
        output_generics.make_where_clause().predicates.push(parse_quote!(Self: __private::serde::de::DeserializeOwned));
    }
    let output_where = &output_generics.where_clause;

    scoped(quote! {
        #outer_assertions
        #draft_items
        #rules
        #versioned

        #[automatically_derived]
        impl #impl_generics __private::Shape for #this #where_clause {
            #family
            #version
            #draft_members
            #key
            #cache

            fn node(builder: &mut __private::Builder) -> __private::NodeId {
                #inner_assertions
                builder.declare::<Self>(#name, || #declaration)
            }
        }

        #[automatically_derived]
        impl #impl_generics ::structured_core::StructuredOutput<#context> for #this #output_where {}

        #[automatically_derived]
        impl #impl_generics __private::schemars::JsonSchema for #this #where_clause {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                ::std::borrow::Cow::Borrowed(#name)
            }

            fn schema_id() -> ::std::borrow::Cow<'static, str> {
                ::std::borrow::Cow::Borrowed(::core::any::type_name::<Self>())
            }

            fn json_schema(generator: &mut __private::schemars::SchemaGenerator) -> __private::schemars::Schema {
                __private::json_schema::<Self>(generator)
            }
        }
    })
}

/// Impls that stand in while there are errors. They never run, since the build fails.
pub fn stub(input: &DeriveInput, context: Option<&Type>) -> TokenStream {
    let ident = &input.ident;
    let context = context.map_or(quote!(()), ToTokens::to_token_stream);
    let mut generics = input.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'__a> Self: __private::serde::de::DeserializeOwned + 'static));
    let mut rules_generics = generics.clone();
    rules_generics.params.push(parse_quote!(__Context: ?Sized));
    let ((impl_generics, type_generics, where_clause), (rules_generics, ..)) =
        (generics.split_for_impl(), rules_generics.split_for_impl());
    scoped(quote! {
        impl #impl_generics __private::Shape for #ident #type_generics #where_clause {
            type Draft = ();

            fn node(builder: &mut __private::Builder) -> __private::NodeId {
                <() as __private::Shape>::node(builder)
            }

            fn draft(_: ::structured_core::Partial<'_>) -> ::core::option::Option<()> {
                ::core::option::Option::None
            }
        }

        impl #rules_generics __private::Rules<__Context> for #ident #type_generics #where_clause {}

        impl #rules_generics __private::Versioned<__Context> for #ident #type_generics #where_clause {}

        impl #impl_generics ::structured_core::StructuredOutput<#context> for #ident #type_generics #where_clause {}
    })
}

fn scoped(items: TokenStream) -> TokenStream {
    quote! {
        #[allow(unused_imports, unused_variables, dead_code, deprecated, unreachable_patterns, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::structured_core::__private::{self, Lacking as _};
            #items
        };
    }
}

/// The type's generics, with `bound` on each parameter that the contract is made of.
fn bounded(container: &Container, bound: TokenStream) -> Generics {
    let fields = container.fields();
    let (opaque, described): (Vec<_>, Vec<_>) = fields.into_iter().partition(|field| field.attrs.has("opaque"));
    let described: Vec<_> = described.iter().map(|field| field.described()).chain(container.source()).collect();
    let mut generics = container.serde.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for parameter in container.serde.generics.type_params().map(|parameter| &parameter.ident) {
        predicates.push(parse_quote!(#parameter: 'static));
        if described.iter().any(|ty| mentions(ty.to_token_stream(), parameter)) {
            predicates.push(parse_quote!(#parameter: #bound));
        }
        if opaque.iter().any(|field| mentions(field.serde.ty.to_token_stream(), parameter)) {
            predicates.push(parse_quote!(#parameter: __private::schemars::JsonSchema));
        }
    }
    generics
}

/// Whether a type holds a `parameter`. A marker does not count.
fn mentions(tokens: TokenStream, parameter: &syn::Ident) -> bool {
    let mut tokens =
        tokens.into_iter().take_while(|token| !matches!(token, TokenTree::Ident(ident) if ident == "PhantomData"));
    tokens.any(|token| match token {
        TokenTree::Ident(ident) => ident == *parameter,
        TokenTree::Group(group) => mentions(group.stream(), parameter),
        _ => false,
    })
}
