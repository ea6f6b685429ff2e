//! Prints Zod 4 schemas that reach the reader's verdict.

mod container;
mod helpers;
mod scalar;

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::emitter::{Emitter, HEADER, Target};
use super::typescript::TypeScript;
use super::{Bundle, Exported, syntax};
use crate::error::Error;
use crate::schema::{Kind, NodeId};
use helpers::Helper;

/// An earlier Zod would load the module and reach other verdicts, in silence.
const VERSION_GUARD: &str = r#"if (!z.string().length(1).safeParse("\u{1F600}").success) {
  throw new Error("These schemas need Zod 4.5 or later, which counts characters as the server does.");
}"#;

pub(super) fn module(bundle: &Bundle) -> Result<Exported, Error> {
    let mut schemas = Zod {
        emitter: Emitter::new(bundle),
        formats: BTreeMap::new(),
        helpers: HashSet::default(),
        declared: HashSet::default(),
    };
    let mut types = TypeScript::new(bundle);
    types.or_undefined = "undefined";

    // TypeScript cannot infer a type from an expression that leads back to itself.
    let spelt_out = bundle.within_recursive();
    let mut declarations = Vec::new();
    for &id in &bundle.order {
        let name = bundle.name(id);
        let (comment, code) = schemas.definition(id);
        schemas.declared.insert(id);
        let annotation =
            if bundle.recursive.contains(&id) { format!(": z.ZodType<{name}, {name}>") } else { String::new() };
        let schema = syntax::documented(&comment, &format!("export const {name}Schema{annotation} = {code};"));
        declarations.push(if spelt_out.contains(&id) {
            format!("{schema}\n{}", types.declaration(id))
        } else {
            format!("{schema}\nexport type {name} = z.infer<typeof {name}Schema>;")
        });
    }
    types.emitter.into_omissions()?;

    let mut paragraphs = vec![HEADER.into(), r#"import { z } from "zod";"#.into()];
    if !schemas.formats.is_empty() {
        let formats: Vec<_> = schemas.formats.iter().map(|(key, format)| format!("{key}: {format}")).collect();
        let comment = ["The server's own patterns, which differ from Zod's in places.".into()];
        paragraphs.push(syntax::documented(&comment, &format!("const formats = {};", syntax::block(&formats, ','))));
    }
    paragraphs.append(&mut declarations);
    paragraphs.push(schemas.emitter.stamps().collect::<Vec<_>>().join("\n"));
    paragraphs.extend(helpers::source(&schemas.helpers));
    paragraphs.push(VERSION_GUARD.into());
    schemas.emitter.finish(&paragraphs)
}

struct Zod<'a> {
    emitter: Emitter<'a>,
    /// The code of each format that is used, by its key.
    formats: BTreeMap<String, String>,
    helpers: HashSet<Helper>,
    /// The definitions that stand above the current one.
    declared: HashSet<NodeId>,
}

impl<'a> Target<'a> for Zod<'a> {
    type Code = String;

    fn emitter(&mut self) -> &mut Emitter<'a> {
        &mut self.emitter
    }

    fn reference(&mut self, id: NodeId) -> String {
        let name = self.emitter.bundle.name(id);
        if self.declared.contains(&id) { format!("{name}Schema") } else { format!("z.lazy(() => {name}Schema)") }
    }

    fn plain(&mut self, id: NodeId) -> String {
        let leaf = match self.emitter.bundle.graph.kind(id) {
            Kind::Array(array) => return self.array(array),
            Kind::Object(object) => return self.object(object),
            Kind::Union(union) => return self.union(union),
            Kind::Any | Kind::Ref(_) => "z.unknown()".into(),
            Kind::Never => "z.never()".into(),
            Kind::Null => "z.null()".into(),
            Kind::Boolean => "z.boolean()".into(),
            Kind::Number(number) => self.number(number),
            Kind::Text(text) => self.text(text),
            Kind::Enum(choices) => self.choices(choices),
        };
        self.emitter.spend(leaf.len());
        leaf
    }
}

impl Zod<'_> {
    /// The name of `helper`, which the module will now define.
    fn helper(&mut self, helper: Helper) -> &'static str {
        self.helpers.insert(helper);
        helper.name()
    }
}
