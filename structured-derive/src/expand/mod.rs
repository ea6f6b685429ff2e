//! Writes the impls. They are thin: the logic is in `structured-core`.

mod assertions;
mod conversion;
mod declaration;
mod output;
mod rules;
mod unfinished;
mod version;

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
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
    let family = declaration::family(container);
    let key = declaration::key(container);
    let declaration = declaration::container(container);
    let (unfinished_items, unfinished_members) = unfinished::expand(container, &generics);
    let rules = rules::expand(container);
    let (version, versioned) = version::expand(container);

    let (context, output_generics) = output_context(container);
    let (output_generics, _, output_where) = output_generics.split_for_impl();

    let json_schema = (!container.attrs.has("no_json_schema")).then(|| json_schema(container, &generics));

    scoped(quote! {
        #outer_assertions
        #unfinished_items
        #rules
        #versioned

        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #impl_generics __private::Shape for #this #where_clause {
            #family
            #version
            #unfinished_members
            #key
            #cache

            fn node(__builder: &mut __private::Builder) -> __private::NodeId {
                #inner_assertions
                __builder.declare::<Self>(#name, || #declaration)
            }
        }

        #[automatically_derived]
        impl #output_generics ::structured_core::StructuredOutput<#context> for #this #output_where {}

        #json_schema
    })
}

/// schemars' `JsonSchema`, with the contract's constraints.
fn json_schema(container: &Container, generics: &Generics) -> TokenStream {
    let ident = &container.serde.ident;
    let name = &container.serde.attrs.name().deserialize_name().value;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #impl_generics __private::schemars::JsonSchema for #ident #type_generics #where_clause {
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
    }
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
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (rules_generics, ..) = rules_generics.split_for_impl();
    scoped(quote! {
        impl #impl_generics __private::Shape for #ident #type_generics #where_clause {
            type Unfinished = ();

            fn node(builder: &mut __private::Builder) -> __private::NodeId {
                <() as __private::Shape>::node(builder)
            }

            fn unfinished(_: ::structured_core::Partial<'_>) -> ::core::option::Option<()> {
                ::core::option::Option::None
            }
        }

        impl #rules_generics __private::Rules<__Context> for #ident #type_generics #where_clause {}

        impl #rules_generics __private::Versioned<__Context> for #ident #type_generics #where_clause {}

        impl #impl_generics ::structured_core::StructuredOutput<#context> for #ident #type_generics #where_clause {}
    })
}

/// `<ty as Shape>::name`, all of it placed at the type's first token. The compiler shows equal errors at one place only once,
/// so a type that cannot be in a contract gives one error, however often it is named.
fn member_of_shape(ty: &Type, name: &str) -> TokenStream {
    let name = format_ident!("{name}");
    placed_at(quote!(<#ty as __private::Shape>::#name), ty.span())
}

fn placed_at(tokens: TokenStream, place: Span) -> TokenStream {
    let moved = |mut token: TokenTree| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), placed_at(group.stream(), place)).into();
        }
        // `$crate` has to keep its own span, which says whose crate it is.
        let is_crate = matches!(&token, TokenTree::Ident(ident) if ident == "$crate");
        token.set_span(if is_crate { token.span() } else { place });
        token
    };
    tokens.into_iter().map(moved).collect()
}

fn scoped(items: TokenStream) -> TokenStream {
    quote! {
        #[allow(unused_parens, unused_imports, unused_variables, dead_code, deprecated, unreachable_patterns, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::structured_core::__private::{self, Fallback as _};
            #items
        };
    }
}

/// The context of `StructuredOutput`, and the generics of its impl. A generic type that names no context takes that
/// of its first parameter, as a `Vec` does.
fn output_context(container: &Container) -> (TokenStream, Generics) {
    let (context, mut generics) = match (&container.attrs.context, parts(container, false).first()) {
        (None, None) => (quote!(()), bounded(container, quote!())),
        (Some(_), _) => rules::context(container),
        (None, Some(first)) => {
            let (context, mut generics) = rules::context(container);
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(#first: ::structured_core::StructuredOutput<#context>));
            (context, generics)
        }
    };
    if !container.serde.generics.params.is_empty() {
        generics.make_where_clause().predicates.push(parse_quote!(Self: __private::serde::de::DeserializeOwned));
    }
    (context, generics)
}

/// The type's generics, with `bound` on each parameter that the contract is made of.
fn bounded(container: &Container, bound: TokenStream) -> Generics {
    let mut generics = container.serde.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for parameter in container.serde.generics.type_params().map(|parameter| &parameter.ident) {
        predicates.push(parse_quote!(#parameter: 'static));
    }
    for part in parts(container, false) {
        predicates.push(parse_quote!(#part: __private::serde::de::DeserializeOwned + #bound));
    }
    for part in parts(container, true) {
        predicates.push(parse_quote!(#part: __private::schemars::JsonSchema));
    }
    generics
}

/// Each parameter `T`, or `T::Item`, that the opaque fields hold, or that the others do.
fn parts(container: &Container, opaque: bool) -> Vec<TokenStream> {
    let fields = container.fields().into_iter().filter(|field| field.attrs.has("opaque") == opaque);
    let types = fields.map(|field| field.described()).chain(container.source().filter(|_| !opaque));
    let mut found = Vec::new();
    for ty in types {
        find_parts(ty.to_token_stream(), container.serde.generics, &mut found);
    }
    found
}

fn find_parts(tokens: TokenStream, generics: &Generics, found: &mut Vec<TokenStream>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (position, token) in tokens.iter().enumerate() {
        match (token, &tokens[position + 1..]) {
            // A marker holds nothing.
            (TokenTree::Ident(ident), _) if ident == "PhantomData" => return,
            (TokenTree::Group(group), _) => find_parts(group.stream(), generics, found),
            (TokenTree::Ident(ident), rest) if generics.type_params().any(|parameter| parameter.ident == *ident) => {
                found.push(match rest {
                    [TokenTree::Punct(colon), _, TokenTree::Ident(item), ..] if colon.as_char() == ':' => {
                        quote!(#ident::#item)
                    }
                    _ => quote!(#ident),
                })
            }
            _ => {}
        }
    }
}
