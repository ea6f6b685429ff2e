//! Checks a wire schema against a dialect's limits, so that no request is sent only to be refused.

use foldhash::HashMap;
use serde_json::Value;

use crate::schema::{Dialect, Graph, Kind, NodeId};
use crate::text::shorten;

/// The largest and deepest schema that is written out without references.
const MAX_INLINED_NODES: usize = 20_000;
const MAX_INLINED_DEPTH: usize = 200;

/// A node once it is written out without references.
#[derive(Clone, Copy, Default)]
struct Size {
    /// The deepest nesting of objects.
    objects: usize,
    /// The deepest nesting of any nodes.
    depth: usize,
    nodes: usize,
}

/// The limits that follow from the nodes alone. They have to hold before printing.
pub(super) fn check_shape(graph: &Graph, dialect: &Dialect) -> Result<(), String> {
    let all_children = |id: NodeId| graph.kind(id).children();
    let (order, is_recursive) = post_order(&[graph.root], all_children);
    if is_recursive && (!dialect.optional_recursion || !dialect.references) {
        return Err("the contract is recursive".into());
    }
    if is_recursive && !dialect.required_recursion {
        let required_children = |id: NodeId| match graph.kind(id) {
            Kind::Object(object) => {
                let required = object.fields.iter().filter(|field| field.is_required());
                required.map(|field| field.node).chain([object.extra]).collect()
            }
            kind => kind.children(),
        };
        if post_order(&order, required_children).1 {
            return Err("the contract is recursive through a required field".into());
        }
    }

    if let Some(key) = keys(graph).find(|key| !dialect.takes_literal(key)) {
        return Err(format!("the key {:?} has a character that the provider refuses", shorten(key, 100)));
    }

    let mut sizes = HashMap::<NodeId, Size>::default();
    for &id in &order {
        let mut size = Size::default();
        for child in all_children(id).iter().filter_map(|child| sizes.get(child)) {
            size.objects = size.objects.max(child.objects);
            size.depth = size.depth.max(child.depth);
            size.nodes = size.nodes.saturating_add(child.nodes);
        }
        size.objects += usize::from(matches!(graph.kind(id), Kind::Object(_)));
        size.depth += 1;
        size.nodes = size.nodes.saturating_add(1);
        sizes.insert(id, size);
    }
    let Size { objects, depth, nodes } = sizes[&graph.root];
    within(objects, dialect.max_depth, "levels of nested objects")?;
    if !dialect.references {
        within(nodes, MAX_INLINED_NODES, "parts once its definitions are written out")?;
        within(depth, MAX_INLINED_DEPTH, "levels once its definitions are written out")?;
    }
    Ok(())
}

/// Every key that the wire schema declares.
pub(super) fn keys(graph: &Graph) -> impl Iterator<Item = &str> {
    let fields = graph.nodes.reachable(graph.root).into_iter().flat_map(|id| match graph.kind(id) {
        Kind::Object(object) => &object.fields[..],
        _ => &[],
    });
    fields.filter(|field| field.node != NodeId::NEVER).map(|field| &*field.name)
}

/// The nodes under `roots`, children first, and whether any leads back to itself.
fn post_order(roots: &[NodeId], children: impl Fn(NodeId) -> Vec<NodeId>) -> (Vec<NodeId>, bool) {
    let mut order = Vec::new();
    let mut has_cycle = false;
    let mut is_finished = HashMap::<NodeId, bool>::default();
    // Each node is on the stack twice: to enter it, and then to leave it.
    let mut stack: Vec<_> = roots.iter().map(|root| (*root, false)).collect();
    while let Some((id, is_leaving)) = stack.pop() {
        if is_leaving {
            is_finished.insert(id, true);
            order.push(id);
        } else if let Some(finished) = is_finished.get(&id) {
            has_cycle |= !finished;
        } else {
            is_finished.insert(id, false);
            stack.push((id, true));
            stack.extend(children(id).into_iter().map(|child| (child, false)));
        }
    }
    (order, has_cycle)
}

/// How many more unions the dialect would take in `schema`. Fails if it has too many already.
pub(super) fn spare_unions(schema: &Value, dialect: &Dialect) -> Result<usize, String> {
    Counts::of(schema).spare_unions(dialect)
}

/// The limits that providers count on the printed schema.
pub(super) fn check_size(schema: &Value, dialect: &Dialect) -> Result<(), String> {
    let counts = Counts::of(schema);
    within(counts.properties, dialect.max_properties, "properties")?;
    within(counts.optional, dialect.max_optional, "optional properties")?;
    counts.spare_unions(dialect)?;
    within(counts.enum_values, dialect.max_enum_values, "enum values")?;
    within(counts.large_enum_chars, dialect.max_large_enum_chars, "characters in one large enum")?;
    within(counts.chars, dialect.max_chars, "characters of names and literals")
}

fn within(count: usize, limit: usize, what: &str) -> Result<(), String> {
    if count <= limit { Ok(()) } else { Err(format!("the schema has {count} {what}, and the limit is {limit}")) }
}

#[derive(Default)]
struct Counts {
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
    large_enum_chars: usize,
    chars: usize,
}

impl Counts {
    fn of(schema: &Value) -> Self {
        let mut counts = Self::default();
        counts.add(schema);
        counts
    }

    fn spare_unions(&self, dialect: &Dialect) -> Result<usize, String> {
        within(self.unions, dialect.max_unions, "unions and nullable types")?;
        Ok(dialect.max_unions - self.unions)
    }

    fn add(&mut self, schema: &Value) {
        let list = |keyword| schema.get(keyword).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let named = |keyword| schema.get(keyword).and_then(Value::as_object).into_iter().flatten();
        let chars = |value: &Value| value.as_str().map_or_else(|| value.to_string().len(), |text| text.chars().count());

        let properties = named("properties").count();
        self.properties += properties;
        self.optional += properties.saturating_sub(list("required").len());
        self.unions += usize::from(!list("anyOf").is_empty() || !list("type").is_empty());
        self.enum_values += list("enum").len();
        let enum_chars = list("enum").iter().map(chars).sum();
        if list("enum").len() > 250 {
            self.large_enum_chars = self.large_enum_chars.max(enum_chars);
        }
        self.chars += enum_chars + schema.get("const").map_or(0, chars);
        for (name, child) in named("properties").chain(named("$defs")) {
            self.chars += name.chars().count();
            self.add(child);
        }
        let single = ["items", "additionalProperties"].into_iter().filter_map(|keyword| schema.get(keyword));
        for child in list("anyOf").iter().chain(list("prefixItems")).chain(single) {
            self.add(child);
        }
    }
}
