//! Applies attributes to nodes.

use super::conversion::Conversion;
use super::hazards::Quirk;
use super::{Attr, Builder};
use crate::json::Num;
use crate::schema::{Bound, Kind, Length, NodeId, Number, Pattern, Precision, StringFormat, Text};

impl Builder {
    /// Gives the node with the attributes on it. `id` belongs to the caller, but what it refers to is shared.
    pub(super) fn apply(&mut self, mut id: NodeId, attrs: Vec<Attr>) -> NodeId {
        for attr in attrs {
            let notes = &mut self.nodes[id].notes;
            match attr {
                Attr::Doc(text) => {
                    let inner = std::mem::take(&mut notes.description);
                    notes.describe(&unindent(text));
                    notes.description.extend(&inner);
                }
                Attr::RustName(name) => notes.rust_name = Some(name),
                Attr::Default(value) => notes.default = value.map(Into::into),
                Attr::Example(value) => notes.examples.push(value.into()),
                Attr::Rule(name) => notes.rules.push(name.into()),
                Attr::WrittenDifferently(how) => notes.output_differences.push(how),
                Attr::Deserialize(deserialize) => {
                    let owner = self.current_name();
                    self.hazards.deserializers.extend(deserialize.map(|deserialize| (owner, id, deserialize)));
                }
                Attr::Converted => {
                    id = self.nodes.add(Kind::Ref(id));
                    self.hazards.quirks.insert(id, Quirk::Converted);
                }
                Attr::Kept { types, needs_trim } => {
                    self.conversions.push(Conversion { owner: self.current_name(), read: id, kept: types, needs_trim });
                    // The attributes that follow are the field's own, and no part of what is read.
                    id = self.nodes.add(Kind::Ref(id));
                }
                constraint => id = self.constrain(id, &constraint),
            }
        }
        id
    }

    /// A narrowed copy of `id`. The derive has checked that `attr` suits the type.
    fn constrain(&mut self, id: NodeId, attr: &Attr) -> NodeId {
        let default = self.nodes[id].notes.default.clone();
        let id = self.unfold(id);
        let mut kind = self.nodes[id].kind.clone();
        if let Kind::Number(Number { is_checked_by_serde: is_own, .. })
        | Kind::Text(Text { is_checked_by_serde: is_own, .. }) = &mut kind
        {
            *is_own = false;
        }
        match (&mut kind, attr) {
            (Kind::Null | Kind::Never, _) => {}
            (Kind::Union(option), _) => {
                for branch in option.branches.iter_mut().filter(|branch| **branch != NodeId::NULL) {
                    *branch = self.constrain(*branch, attr);
                }
                // A range may leave nothing of one half of a signed `NonZero`.
                let is_empty = |id: &NodeId| matches!(&self.nodes[*id].kind, Kind::Number(half) if half.is_empty());
                let halves =
                    option.branches.iter().filter(|id| matches!(self.nodes[**id].kind, Kind::Number(_))).count();
                if halves == 2
                    && let Some(empty) = option.branches.iter().position(is_empty)
                {
                    option.branches.remove(empty);
                    self.problems.pop();
                }
            }
            (Kind::Array(list), Attr::Each(attrs)) => {
                for attr in attrs {
                    list.items = self.constrain(list.items, attr);
                }
            }
            (Kind::Object(map), Attr::Each(attrs)) => {
                for attr in attrs {
                    map.extra = self.constrain(map.extra, attr);
                }
            }
            (Kind::Array(list), Attr::Grounded) => {
                for item in list.prefix.iter_mut().chain([&mut list.items]) {
                    *item = self.constrain(*item, attr);
                }
            }
            (Kind::Object(map), Attr::Grounded) if map.fields.is_empty() => map.extra = self.constrain(map.extra, attr),
            (kind, attr) => narrow(kind, attr).unwrap_or_else(|problem| self.problem(problem)),
        }
        self.nodes[id].kind = kind;
        self.nodes[id].notes.default = default;
        id
    }
}

fn narrow(kind: &mut Kind, attr: &Attr) -> Result<(), String> {
    let finite =
        |value: Num| if value.to_f64().is_finite() { Ok(value) } else { Err("a bound must be a finite number") };
    let pattern = |source: &str| Pattern::new(source).map_err(|error| format!("{error}: {source}"));
    match (&mut *kind, attr) {
        (Kind::Number(number), &Attr::Min(value, exclusive)) => {
            number.at_least(Bound { value: finite(value)?, exclusive })
        }
        (Kind::Number(number), &Attr::Max(value, exclusive)) => {
            number.at_most(Bound { value: finite(value)?, exclusive })
        }
        (Kind::Number(number), &Attr::MultipleOf(step)) if finite(step)? > Num::Int(0) => number.multiples.push(step),
        (Kind::Number(_), Attr::MultipleOf(_)) => return Err("`multiple_of` must be above 0".into()),
        (Kind::Text(decimal), Attr::Min(..) | Attr::Max(..) | Attr::MultipleOf(_)) => {
            let mut number = Kind::Number(decimal.number.take().map_or(Number::new(Precision::Json), |known| *known));
            narrow(&mut number, attr)?;
            if let Kind::Number(number) = number {
                decimal.number = Some(Box::new(number));
            }
        }
        (Kind::Text(text), Attr::Pattern(source)) => text.patterns.push(pattern(source)?),
        (Kind::Text(Text { is_grounded, .. }) | Kind::Number(Number { is_grounded, .. }), Attr::Grounded) => {
            *is_grounded = true
        }
        (Kind::Text(text), Attr::Trim) => text.trim = true,
        (Kind::Text(text), Attr::Format(name)) => match (StringFormat::named(name), text.format) {
            (Some(format), known) if known.is_none_or(|known| known.name == format.name) => text.format = Some(format),
            (Some(_), _) => return Err(format!("the format {name:?} is on a type that has another one; remove it")),
            (None, _) => return Err(format!("there is no format {name:?}")),
        },
        (Kind::Text(text), Attr::Schemes(schemes)) => {
            let is_scheme = |scheme: &&str| {
                !scheme.is_empty()
                    && scheme.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'+' | b'-' | b'.'))
            };
            if !schemes.iter().all(is_scheme) {
                return Err("write each scheme in lower case and without a colon, such as \"https\"".into());
            }
            text.patterns
                .push(pattern(&format!("^(?:{}):", schemes.join("|").replace('+', r"\+").replace('.', r"\.")))?);
            return narrow(kind, &Attr::Format("uri"));
        }
        (Kind::Array(list), Attr::Unique) => list.unique = true,
        (_, &Attr::MinLength(min)) => return limit(kind, Length { min, ..Length::ANY }),
        (_, &Attr::MaxLength(max)) => return limit(kind, Length { max, ..Length::ANY }),
        _ => return Err("a constraint is on the wrong kind of type".into()),
    }
    match kind {
        Kind::Number(number) if number.is_empty() => Err("no number lies in this `range`".into()),
        _ => Ok(()),
    }
}

fn limit(kind: &mut Kind, limits: Length) -> Result<(), String> {
    let length = match kind {
        Kind::Text(text) => &mut text.length,
        Kind::Array(list) => &mut list.length,
        Kind::Object(map) => &mut map.size,
        _ => return Err("`length` is on the wrong kind of type".into()),
    };
    *length = length.and(limits);
    if length.min <= length.max { Ok(()) } else { Err("the `min` of a `length` is above its `max`".into()) }
}

/// A doc comment without the space after each `///`, or the star on each line of a `/** */`.
fn unindent(doc: &str) -> String {
    let is_starred = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('*');
    let is_block = doc.starts_with('\n') && doc.lines().all(is_starred);
    let lines = doc.lines().map(|line| if is_block { line.trim_start().strip_prefix('*').unwrap_or("") } else { line });
    let lines: Vec<_> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect();
    lines.join("\n").trim().into()
}
