//! What a value holds when serde reads it in another form than its own type's.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericArgument, PathArguments, Type};

use crate::model::{Container, Field};

/// The attribute that lists the types of `fields`, which are kept in place of what is read.
pub fn attr(container: &Container, fields: &[&Field], needs_trim: bool) -> TokenStream {
    let context = container.attrs.context.as_ref().map_or(quote!(__private::AnyContext), |context| quote!(#context));
    let kept = fields.iter().map(|field| {
        let ty = field.serde.ty;
        let mut parts = Vec::new();
        collect_parts(ty, &mut parts);
        quote! {
            __private::KeptType {
                nodes: ::std::vec![#(__private::TypeProbe::<#parts>::NEW.node()),*],
                runs_rules: __private::RulesProbe::<#ty, #context>::NEW.has_rules(),
            }
        }
    });
    quote!(__private::Attr::Kept { types: ::std::vec![#(#kept),*], needs_trim: #needs_trim })
}

/// `ty` and every type that is written inside it, since a foreign collection may hold a derived type.
fn collect_parts<'a>(ty: &'a Type, parts: &mut Vec<&'a Type>) {
    let inner: Vec<&Type> = match ty {
        Type::Path(path) => {
            // A marker holds nothing.
            let segments = path.path.segments.iter().filter(|segment| segment.ident != "PhantomData");
            let lists = segments.filter_map(|segment| match &segment.arguments {
                PathArguments::AngleBracketed(list) => Some(&list.args),
                _ => None,
            });
            let types = lists.flatten().filter_map(|argument| match argument {
                GenericArgument::Type(ty) if !may_be_constant(ty) => Some(ty),
                _ => None,
            });
            types.collect()
        }
        Type::Array(array) => vec![&array.elem],
        Type::Slice(slice) => vec![&slice.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Group(group) => vec![&group.elem],
        Type::Paren(paren) => vec![&paren.elem],
        _ => return,
    };
    parts.push(ty);
    for ty in inner {
        collect_parts(ty, parts);
    }
}

/// The `MAX` in `ArrayVec<u8, MAX>` parses as a type, and only its spelling shows that it is none.
fn may_be_constant(ty: &Type) -> bool {
    let Type::Path(path) = ty else { return false };
    let last = path.path.segments.last().filter(|last| last.arguments.is_none());
    last.is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase))
}
