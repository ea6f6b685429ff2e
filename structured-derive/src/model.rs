//! The item as serde sees it, with our attributes beside serde's.

use serde_derive_internals::ast;
use syn::{Expr, Ident, Type};

pub struct Container<'a> {
    pub serde: &'a ast::Container<'a>,
    pub attrs: Attrs,
    pub data: Data<'a>,
}

pub enum Data<'a> {
    Struct(Fields<'a>),
    Enum(Vec<Variant<'a>>),
}

pub struct Variant<'a> {
    pub serde: &'a ast::Variant<'a>,
    pub attrs: Attrs,
    pub fields: Fields<'a>,
}

pub struct Fields<'a> {
    pub style: ast::Style,
    pub all: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub serde: &'a ast::Field<'a>,
    pub attrs: Attrs,
}

/// The doc comment and the `#[structured(...)]` attributes in one place.
#[derive(Default)]
pub struct Attrs {
    /// Each attribute's name, for errors to point at.
    pub names: Vec<Ident>,
    pub doc: Vec<Expr>,
    /// What the model is told in place of the doc comment.
    pub description: Option<Expr>,
    pub constraints: Vec<Constraint>,
    pub examples: Vec<Expr>,
    pub rules: Vec<Expr>,
    pub context: Option<Type>,
    pub version: Option<Expr>,
    /// The type of the version before.
    pub previous: Option<Type>,
    /// The type whose JSON this has, from `as`.
    pub stand_in: Option<Type>,
}

pub struct Constraint {
    pub name: Ident,
    pub kind: ConstraintKind,
}

pub enum ConstraintKind {
    /// Each bound by name.
    Length(Vec<(Ident, Expr)>),
    Range(Vec<(Ident, Expr)>),
    MultipleOf(Expr),
    Pattern(Expr),
    Format(Expr),
    Schemes(Vec<Expr>),
    Trim,
    Grounded,
    Unique,
    Each(Vec<Constraint>),
}

impl Attrs {
    /// The attribute of this name, if it was given.
    pub fn get(&self, name: &str) -> Option<&Ident> {
        self.names.iter().find(|given| *given == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}

impl<'a> Container<'a> {
    /// The type that serde reads in this one's place.
    pub fn source(&self) -> Option<&Type> {
        self.attrs.stand_in.as_ref().or(self.serde.attrs.type_try_from()).or(self.serde.attrs.type_from())
    }

    /// The field that stands for the whole: a newtype's, or a transparent struct's.
    pub fn inner(&self) -> Option<&Field<'a>> {
        match &self.data {
            Data::Struct(fields) if self.serde.attrs.transparent() => {
                fields.all.iter().find(|field| field.serde.attrs.transparent())
            }
            Data::Struct(fields) if matches!(fields.style, ast::Style::Newtype) => fields.read().next(),
            _ => None,
        }
    }

    /// The variants that serde reads.
    pub fn variants(&self) -> impl Iterator<Item = &Variant<'a>> {
        let variants = if let Data::Enum(variants) = &self.data { &variants[..] } else { &[] };
        variants.iter().filter(|variant| !variant.serde.attrs.skip_deserializing())
    }

    /// Every field that is part of the contract.
    pub fn fields(&self) -> Vec<&Field<'a>> {
        if self.source().is_some() {
            return Vec::new();
        }
        match &self.data {
            Data::Struct(_) if self.inner().is_some() => self.inner().into_iter().collect(),
            Data::Struct(fields) => fields.read().collect(),
            Data::Enum(_) => self.variants().flat_map(|variant| variant.fields.read()).collect(),
        }
    }

    /// Every field of the Rust value, whether serde reads it or not.
    pub fn all_fields(&self) -> Vec<&Field<'a>> {
        match &self.data {
            Data::Struct(fields) => fields.all.iter().collect(),
            Data::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields.all).collect(),
        }
    }
}

impl Variant<'_> {
    pub fn name(&self) -> &str {
        &self.serde.attrs.name().deserialize_name().value
    }
}

impl<'a> Fields<'a> {
    /// The fields that serde reads.
    pub fn read(&self) -> impl Iterator<Item = &Field<'a>> {
        self.all.iter().filter(|field| !field.serde.attrs.skip_deserializing())
    }
}

impl Field<'_> {
    pub fn name(&self) -> &str {
        &self.serde.attrs.name().deserialize_name().value
    }

    /// The type that describes its JSON.
    pub fn described(&self) -> &Type {
        self.attrs.stand_in.as_ref().unwrap_or(self.serde.ty)
    }

    /// Whether its own type gives its contract.
    pub fn is_direct(&self) -> bool {
        self.attrs.stand_in.is_none() && !self.attrs.has("opaque")
    }
}
