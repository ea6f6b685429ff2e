//! An attribute either takes effect or fails to compile. These are the checks that need no type information;
//! the expansion asserts the rest.

use serde_derive_internals::Ctxt;
use serde_derive_internals::ast::Style;
use syn::{Expr, ExprLit, ExprUnary, Ident, Lit, UnOp};

use crate::model::{Attrs, Constraint, ConstraintKind, Container, Data, Field, Fields, Variant};

const FORMATS: &[&str] = &[
    "date",
    "time",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uuid",
    "ip",
    "partial-time",
    "partial-date-time",
];

pub fn container(errors: &Ctxt, container: &Container) {
    owns_its_data(errors, container);
    values(errors, &container.attrs);
    misplaced(errors, &container.attrs, &["required", "opaque"], "belongs on a field");
    if !container.attrs.has("version") {
        misplaced(errors, &container.attrs, &["previous"], "needs this type's own version; add `version = 2`");
    }
    match &container.data {
        Data::Struct(all) => fields(errors, container, all, container.attrs.has("open")),
        Data::Enum(variants) => {
            for each in variants {
                variant(errors, container, each);
            }
        }
    }
    let has_own_json = container.source().is_none() && container.inner().is_none();
    let has_named_fields = has_own_json
        && match &container.data {
            Data::Struct(fields) => matches!(fields.style, Style::Struct),
            Data::Enum(_) => container.variants().any(|variant| matches!(variant.fields.style, Style::Struct)),
        };
    open(errors, container, &container.attrs, has_named_fields);
}

fn variant(errors: &Ctxt, container: &Container, variant: &Variant) {
    for name in variant.attrs.names.iter().filter(|name| *name != "open" && *name != "description") {
        errors.error_spanned_by(
            name,
            format!("`{name}` does not go on a variant; put it on the variant's field or on the enum"),
        );
    }
    open(
        errors,
        container,
        &variant.attrs,
        matches!(variant.fields.style, Style::Struct) && container.source().is_none(),
    );
    if variant.serde.attrs.skip_deserializing() {
        for field in &variant.fields.all {
            unread(errors, field);
        }
        return;
    }
    let is_taken = |name: &str| name != variant.name() && container.variants().any(|other| other.name() == name);
    if let Some(alias) = variant.serde.attrs.aliases().iter().find(|alias| is_taken(&alias.value)) {
        errors.syn_error(syn::Error::new(
            alias.span,
            "this alias is another variant's name, so serde could confuse them; remove it",
        ));
    }
    if let Some(function) = variant.serde.attrs.deserialize_with() {
        errors.error_spanned_by(
            function,
            "the JSON of this variant is unknown; move `with` to its field, and add #[structured(as = Type)] there",
        );
    }
    fields(errors, container, &variant.fields, container.attrs.has("open") || variant.attrs.has("open"));
}

fn fields(errors: &Ctxt, container: &Container, fields: &Fields, is_open: bool) {
    for field in &fields.all {
        let is_ignored = container.inner().is_some_and(|inner| !std::ptr::eq(inner, field));
        if container.source().is_some() {
            let why = "has no effect, since serde reads another type in this one's place; move it to that type";
            for name in &field.attrs.names {
                errors.error_spanned_by(name, format!("`{name}` {why}"));
            }
        } else if field.serde.attrs.skip_deserializing() || is_ignored {
            unread(errors, field);
        } else {
            let has_key =
                matches!(fields.style, Style::Struct) && container.inner().is_none() && !field.serde.attrs.flatten();
            self::field(errors, field, has_key, is_open);
        }
    }
}

fn field(errors: &Ctxt, field: &Field, has_key: bool, is_open: bool) {
    let attrs = &field.attrs;
    let serde = &field.serde.attrs;
    values(errors, attrs);
    misplaced(
        errors,
        attrs,
        &["open", "context", "no_json_schema", "version", "previous"],
        "belongs on the struct or enum",
    );
    if !has_key {
        misplaced(errors, attrs, &["required"], "needs a field that has a key of its own; remove it");
    }
    if attrs.has("opaque") {
        misplaced(errors, attrs, &["as"], "and `opaque` both give the schema; keep one");
        for Constraint { name, .. } in &attrs.constraints {
            errors.error_spanned_by(
                name,
                format!("`{name}` cannot narrow an opaque type; use `as = Type` instead of `opaque`"),
            );
        }
    }
    if let Some(function) = serde.deserialize_with().filter(|_| attrs.stand_in.is_none()) {
        errors.error_spanned_by(function, "the JSON that this function reads is unknown; add #[structured(as = Type)]");
    }
    if let Some(alias) = serde.aliases().iter().find(|alias| is_open && alias.value != field.name()) {
        let message = "on an open object, an alias would get past the field's constraints; remove `alias` or `open`";
        errors.syn_error(syn::Error::new(alias.span, message));
    }
}

fn owns_its_data(errors: &Ctxt, container: &Container) {
    for lifetime in container.serde.generics.lifetimes() {
        errors.error_spanned_by(
            lifetime,
            "a structured output outlives the reply, so it cannot borrow; use `String` for `&str`",
        );
    }
}

fn open(errors: &Ctxt, container: &Container, attrs: &Attrs, has_named_fields: bool) {
    if !has_named_fields {
        misplaced(errors, attrs, &["open"], "needs named fields; remove it");
    } else if container.serde.attrs.deny_unknown_fields() {
        misplaced(errors, attrs, &["open"], "contradicts `deny_unknown_fields`; remove one");
    }
}

fn unread(errors: &Ctxt, field: &Field) {
    for name in &field.attrs.names {
        errors.error_spanned_by(name, format!("`{name}` has no effect on a field that serde skips; remove it"));
    }
}

fn misplaced(errors: &Ctxt, attrs: &Attrs, names: &[&str], why: &str) {
    for name in names.iter().filter_map(|name| attrs.get(name)) {
        errors.error_spanned_by(name, format!("`{name}` {why}"));
    }
}

fn values(errors: &Ctxt, attrs: &Attrs) {
    repeated(
        errors,
        attrs.names.iter().filter(|name| !["rule", "example", "pattern"].iter().any(|many| *name == many)),
    );
    for each in &attrs.constraints {
        constraint(errors, each);
    }
}

fn repeated<'a>(errors: &Ctxt, names: impl Iterator<Item = &'a Ident>) {
    let mut seen = Vec::new();
    for name in names {
        if seen.contains(&name) {
            errors.error_spanned_by(name, format!("`{name}` is given twice; keep one"));
        }
        seen.push(name);
    }
}

/// Literals are checked here. Constants are checked when the contract is built.
fn constraint(errors: &Ctxt, Constraint { name, kind }: &Constraint) {
    match kind {
        ConstraintKind::Length(bounds) | ConstraintKind::Range(bounds) => {
            repeated(errors, bounds.iter().map(|(bound, _)| bound));
            let ends = |end: &'static str| {
                let named =
                    bounds.iter().filter(move |(bound, _)| bound == "equal" || bound.to_string().ends_with(end));
                named.filter_map(|(bound, value)| Some((number(value)?, bound.to_string().starts_with("exclusive"))))
            };
            if ends("min")
                .any(|(min, open)| ends("max").any(|(max, also_open)| min > max || (min == max && (open || also_open))))
            {
                errors.error_spanned_by(
                    name,
                    format!("nothing lies in this `{name}`; lower its minimum or raise its maximum"),
                );
            }
        }
        ConstraintKind::MultipleOf(step) if number(step).is_some_and(|step| step <= 0.0) => {
            errors.error_spanned_by(step, "`multiple_of` needs a number above 0");
        }
        ConstraintKind::Pattern(pattern) => {
            if let Some(Err(problem)) = string(pattern).map(|source| linear_pattern(&source)) {
                errors.error_spanned_by(pattern, problem);
            }
        }
        ConstraintKind::Format(format) if string(format).is_some_and(|format| !FORMATS.contains(&&*format)) => {
            errors.error_spanned_by(format, format!("unknown format; use `pattern`, or one of {}", FORMATS.join(", ")));
        }
        ConstraintKind::Schemes(schemes) => {
            let is_misspelt = |scheme: String| {
                scheme.is_empty() || scheme.contains(|c| !matches!(c, 'a'..='z' | '0'..='9' | '+' | '-' | '.'))
            };
            for scheme in schemes.iter().filter(|scheme| string(scheme).is_some_and(is_misspelt)) {
                errors
                    .error_spanned_by(scheme, "write the scheme in lower case and without a colon, such as \"https\"");
            }
        }
        ConstraintKind::Each(inner) => {
            repeated(errors, inner.iter().map(|each| &each.name).filter(|name| *name != "pattern"));
            for each in inner {
                match each.kind {
                    ConstraintKind::Each(_) => errors.error_spanned_by(
                        &each.name,
                        "`each` does not nest; give the inner list a newtype with its own `each`",
                    ),
                    _ => constraint(errors, each),
                }
            }
        }
        _ => {}
    }
}

fn linear_pattern(source: &str) -> Result<(), &'static str> {
    let translated =
        jsonschema_regex::to_standard_regex(source).ok().filter(|_| jsonschema_regex::is_valid_ecma_regex(source));
    let translated =
        translated.ok_or("this is not a valid regular expression; write it as in JavaScript with the `u` flag")?;
    let parsed = regex_syntax::ast::parse::Parser::new().parse(&translated);
    parsed
        .map(drop)
        .map_err(|_| "look-around and back-references cannot be matched in linear time; use a `rule` instead")
}

fn string(expr: &Expr) -> Option<String> {
    if let Expr::Lit(ExprLit { lit: Lit::Str(literal), .. }) = expr { Some(literal.value()) } else { None }
}

fn number(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) => literal.base10_parse().ok(),
        Expr::Lit(ExprLit { lit: Lit::Float(literal), .. }) => literal.base10_parse().ok(),
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => number(expr).map(|positive| -positive),
        _ => None,
    }
}
