//! Renders a graph as compact, TypeScript-like text, for a model that is not shown the schema.

use serde_json::Value;

use super::{Definitions, Graph, Kind, NodeId, Notes, Object, words};

/// `all_required` marks no field as optional, for a dialect that demands every key.
pub(crate) fn render(graph: &Graph, all_required: bool) -> String {
    let renderer = Renderer { graph, definitions: Definitions::shared(graph), all_required };
    let mut remarks = Vec::new();
    let root = renderer.usage(graph.root, 0, &mut remarks);
    let mut text = with_heading(&remarks, root);
    for &id in &renderer.definitions.order {
        let mut remarks = Vec::new();
        let (notes, body) = renderer.definitions.at_definition(graph, id);
        let body = renderer.plain(body, &notes, 0, &mut remarks);
        let name = renderer.definitions.name(id).unwrap_or_default();
        text.extend(["\n".into(), with_heading(&remarks, format!("type {name} = {body}"))]);
    }
    text
}

struct Renderer<'a> {
    graph: &'a Graph,
    definitions: Definitions,
    all_required: bool,
}

impl Renderer<'_> {
    /// The type at a use of `id`. What a type cannot say is added to `remarks`.
    fn usage(&self, id: NodeId, depth: usize, remarks: &mut Vec<String>) -> String {
        let (notes, target) = self.definitions.at_use(self.graph, id);
        match self.definitions.name(target) {
            Some(name) => {
                remark(remarks, &notes);
                name.into()
            }
            None => self.plain(target, &notes, depth, remarks),
        }
    }

    fn plain(&self, id: NodeId, notes: &Notes, depth: usize, remarks: &mut Vec<String>) -> String {
        remark(remarks, notes);
        let kind = self.graph.kind(id);
        let mut constraints = kind.constraints();
        constraints.retain(|constraint| !constraint.is_type_limit());
        if !matches!(kind, Kind::Array(array) if array.items == NodeId::NEVER && array.length.min == array.prefix.len())
        {
            remarks.push(words(&constraints));
        }
        match kind {
            Kind::Any | Kind::Ref(_) => "any".into(),
            Kind::Never => "never".into(),
            Kind::Null => "null".into(),
            Kind::Boolean => "boolean".into(),
            Kind::Number(number) => if number.is_integer() { "integer" } else { "number" }.into(),
            Kind::Text(_) => "string".into(),
            Kind::Enum(choices) => choices.values.iter().map(Value::to_string).collect::<Vec<_>>().join("|"),
            Kind::Object(object) => self.object(object, depth, remarks),
            Kind::Union(union) => {
                let is_nullable = matches!(union.offered(), [_, null] if matches!(self.graph.kind(*null), Kind::Null));
                let branch =
                    |id: &NodeId| if is_nullable { self.usage(*id, depth, remarks) } else { self.inline(*id, depth) };
                union.offered().iter().map(branch).collect::<Vec<_>>().join("|")
            }
            Kind::Array(array) if array.prefix.is_empty() => match self.inline(array.items, depth) {
                item if self.is_atom(array.items) && !item.starts_with("/*") => format!("{item}[]"),
                item => format!("({item})[]"),
            },
            Kind::Array(array) => {
                let rest =
                    (array.items != NodeId::NEVER).then(|| format!("...({})[]", self.inline(array.items, depth)));
                let items: Vec<_> = array.prefix.iter().map(|item| self.inline(*item, depth)).chain(rest).collect();
                format!("[{}]", items.join(", "))
            }
        }
    }

    /// A type with its remarks in front, where it has no line of its own.
    fn inline(&self, id: NodeId, depth: usize) -> String {
        let mut remarks = Vec::new();
        let text = self.usage(id, depth, &mut remarks);
        match join(&remarks) {
            remarks if remarks.is_empty() => text,
            remarks => format!("/* {remarks} */ {text}"),
        }
    }

    fn is_atom(&self, id: NodeId) -> bool {
        let id = self.graph.resolve(id);
        self.definitions.name(id).is_some() || !matches!(self.graph.kind(id), Kind::Union(_) | Kind::Enum(_))
    }

    fn object(&self, object: &Object, depth: usize, remarks: &mut Vec<String>) -> String {
        let fields = object.fields.iter().filter(|field| field.node != NodeId::NEVER).map(|field| {
            let is_plain = !field.name.is_empty() && field.name.chars().all(|c| c.is_alphanumeric() || c == '_');
            let name = if is_plain { field.name.to_string() } else { Value::from(&*field.name).to_string() };
            (
                if field.is_required() || field.is_always_written || self.all_required { name } else { name + "?" },
                field.node,
            )
        });
        let patterns =
            object.patterns.iter().map(|(pattern, node)| (format!("[key matching {}]", pattern.source()), *node));
        let mut members: Vec<_> = fields.chain(patterns).collect();
        if object.extra != NodeId::NEVER && (object.extra != NodeId::ANY || members.is_empty()) {
            members.push(("[key: string]".into(), object.extra));
        }
        remarks.push(self.graph.key_words(object.keys));

        let lines = members.into_iter().map(|(name, node)| {
            let mut remarks = Vec::new();
            let line = format!("{name}: {}", self.usage(node, depth + 1, &mut remarks));
            match (join(&remarks), line.split_once('\n')) {
                (remarks, _) if remarks.is_empty() => line,
                (remarks, Some((first, rest))) => format!("{first} // {remarks}\n{rest}"),
                (remarks, None) => format!("{line} // {remarks}"),
            }
        });
        let lines: Vec<_> = lines.collect();
        if lines.len() <= 2 && lines.iter().all(|line| !line.contains('\n') && !line.contains("//")) {
            return format!("{{{}}}", lines.join(", "));
        }
        let indent = " ".repeat(depth);
        let body: String = lines.iter().map(|line| format!("{indent} {line}\n")).collect();
        format!("{{\n{body}{indent}}}")
    }
}

fn remark(remarks: &mut Vec<String>, notes: &Notes) {
    remarks.extend(notes.description.text());
    remarks.extend([notes.example_words(), notes.delegated_words()]);
}

/// One line, whatever the descriptions hold.
fn join(remarks: &[String]) -> String {
    let lines: Vec<_> =
        remarks.iter().flat_map(|remark| remark.lines()).filter(|line| !line.trim().is_empty()).collect();
    lines.join("; ").replace(".; ", ". ")
}

fn with_heading(remarks: &[String], text: String) -> String {
    match join(remarks) {
        remarks if remarks.is_empty() => text,
        remarks => format!("// {remarks}\n{text}"),
    }
}
