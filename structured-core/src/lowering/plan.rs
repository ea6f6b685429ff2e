//! Rewrites a contract's nodes into the shapes that a dialect has, and notes how to undo each rewrite.
//!
//! The wire graph starts as a copy, so a node keeps its id and its constraints. The reader checks a reply
//! against it, whether or not the provider was told of every constraint.

use foldhash::HashMap;

use crate::json::JsonType;
use crate::schema::{
    Array, Cost, Dialect, Enum, Field, Graph, Kind, Length, NodeId, Nodes, Object, Presence, Schema, Text, Union, words,
};
use crate::text::shorten;
use crate::work;

/// What a node that lowering adds takes, with its fields and its copies.
const STEPS_PER_NODE: usize = 100;

/// The key of a wrapper, and the keys of a pair.
pub(super) const VALUE: &str = "value";
pub(super) const KEY: &str = "key";
pub(super) const ACTION: &str = "action";

/// What a wire node stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Form {
    /// Itself.
    #[default]
    Same,
    /// The value of its last field.
    Wrapper,
    /// Null.
    Cleared,
    /// A map, as a list of pairs.
    Pairs,
    Pair,
    /// More members or items of the container around it.
    Spliced,
    /// A tuple, as an object with numbered keys.
    Numbered,
    /// Any value, as JSON in a string.
    Encoded,
    /// A field that is left out.
    Absent,
    /// A choice of keep, clear and set.
    Edit,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub graph: Graph,
    /// By node.
    forms: Vec<Form>,
    /// The contract's node behind each node that lowering added.
    origins: HashMap<NodeId, NodeId>,
}

impl Plan {
    pub(super) fn new(schema: &Schema, dialect: &Dialect, spare_unions: Option<usize>) -> Result<Self, String> {
        let is_derived = schema.source.is_none();
        let contract = &schema.graph;
        let mut planner = Planner {
            nodes: contract.nodes.clone(),
            dialect,
            forms: HashMap::default(),
            origins: HashMap::default(),
            spare_unions,
            null_is_absent: is_derived || dialect.null_defaults,
        };
        let mut root = contract.root;
        planner.leave_to_contract(contract);
        planner.prune(root);
        if matches!(planner.nodes[root].kind, Kind::Never) {
            return Err(emptiness(contract));
        }
        if !dialect.any_value {
            root = planner.encode_any(root);
        }
        // Each step asks which JSON types a node allows after the steps before it.
        let graph = Graph::new(planner.nodes.clone(), root)?;
        for id in graph.nodes.reachable(root) {
            if work::is_exhausted() {
                return Err(Cost::OVER_BUDGET.into());
            }
            match graph.kind(id) {
                Kind::Object(object) => planner.object(id, object.clone(), &graph),
                Kind::Array(array) => planner.array(id, array.clone()),
                _ => {}
            }
        }
        drop(graph);
        let graph = Graph::new(planner.nodes.clone(), root)?;
        planner.separate_branches(&graph)?;
        if !dialect.any_root && !matches!(graph.kind(graph.resolve(root)), Kind::Object(_)) {
            root = planner.wrap(root, VALUE, Vec::new());
        }
        drop(graph);
        let graph = Graph::new(planner.nodes, root)?;
        let mut forms = vec![Form::Same; graph.nodes.len()];
        for id in graph.nodes.reachable(root) {
            forms[id.index()] = planner.forms.get(&id).copied().unwrap_or_default();
        }
        Ok(Self { graph, forms, origins: planner.origins })
    }

    /// One that changes nothing.
    pub(super) fn identity(contract: &Graph) -> Self {
        Self { graph: contract.clone(), forms: vec![Form::Same; contract.nodes.len()], origins: HashMap::default() }
    }

    #[inline]
    pub(super) fn form(&self, id: NodeId) -> Form {
        self.forms[id.index()]
    }

    pub(super) fn origin(&self, id: NodeId) -> NodeId {
        self.origins.get(&id).copied().unwrap_or(id)
    }

    /// Whether a wire value is the contract's value just as it is.
    pub(super) fn is_identity(&self) -> bool {
        self.forms.iter().all(|form| *form == Form::Same)
    }
}

/// Why no value fits, with the key at fault if there is one.
fn emptiness(contract: &Graph) -> String {
    let impossible = contract.nodes.reachable(contract.root).into_iter().find_map(|id| {
        let Kind::Object(object) = contract.kind(id) else { return None };
        let is_never = |field: &Field| matches!(contract.kind(contract.resolve(field.node)), Kind::Never);
        object.fields.iter().find(|field| field.is_required() && is_never(field))
    });
    let cause =
        impossible.map(|field| format!(": the key {:?} is required, and not allowed", shorten(&field.name, 100)));
    format!("no value fits the contract{}", cause.unwrap_or_default())
}

pub(super) struct Planner<'a> {
    pub nodes: Nodes,
    pub dialect: &'a Dialect,
    forms: HashMap<NodeId, Form>,
    origins: HashMap<NodeId, NodeId>,
    /// How many more fields that the model could skip may be made nullable.
    spare_unions: Option<usize>,
    /// Whether null may stand for the absence of a nullish field.
    null_is_absent: bool,
}

impl Planner<'_> {
    fn add(&mut self, kind: Kind, form: Form, origin: NodeId) -> NodeId {
        work::spend(STEPS_PER_NODE);
        let id = self.nodes.add(kind);
        self.origins.insert(id, self.origin(origin));
        self.set_form(id, form);
        id
    }

    pub(super) fn form(&self, id: NodeId) -> Form {
        self.forms.get(&id).copied().unwrap_or_default()
    }

    pub(super) fn origin(&self, id: NodeId) -> NodeId {
        self.origins.get(&id).copied().unwrap_or(id)
    }

    fn set_form(&mut self, id: NodeId, form: Form) {
        if form != Form::Same {
            self.forms.insert(id, form);
        }
    }

    /// Removes the checks that only make sense in the contract's own form. A constraint on keys stays if it is a
    /// plain string type or an enum.
    fn leave_to_contract(&mut self, contract: &Graph) {
        for id in contract.nodes.reachable(contract.root) {
            if let Kind::Array(array) = &mut self.nodes[id].kind {
                array.distinct = None;
            }
            if let Kind::Object(object) = &mut self.nodes[id].kind {
                object.distinct = None;
                for field in object.fields.iter_mut().filter(|field| field.presence == Presence::Nullish) {
                    field.presence = if self.null_is_absent { Presence::Nullish } else { Presence::Optional };
                }
                let keys = contract.route(object.keys, JsonType::String);
                object.keys = match contract.kind(keys) {
                    Kind::Union(_) => NodeId::ANY,
                    kind @ Kind::Text(_) if kind.constraints().is_empty() => NodeId::ANY,
                    _ => keys,
                };
            }
        }
    }

    /// Drops what no value fits and what is only tolerated: no dialect has a way to say either.
    fn prune(&mut self, root: NodeId) {
        let order = self.nodes.reachable(root);
        // A node that nothing fits can make its parent so too. One pass from the leaves is nearly always enough.
        for _ in 0..8 {
            let mut is_settled = true;
            for &id in order.iter().rev().filter(|id| **id != NodeId::NEVER) {
                let was_never = matches!(self.nodes[id].kind, Kind::Never);
                self.nodes[id].kind = self.pruned(self.nodes[id].kind.clone());
                is_settled &= was_never || !matches!(self.nodes[id].kind, Kind::Never);
            }
            if is_settled {
                break;
            }
        }
    }

    fn pruned(&self, mut kind: Kind) -> Kind {
        let is_never = |id: NodeId| matches!(self.nodes[id].kind, Kind::Never);
        let or_never = |id: &mut NodeId| *id = if is_never(*id) { NodeId::NEVER } else { *id };
        let is_empty = match &mut kind {
            Kind::Ref(target) => is_never(*target),
            Kind::Union(union) => {
                let branches: Vec<_> = union.offered().iter().copied().filter(|branch| !is_never(*branch)).collect();
                if let [only] = branches[..] {
                    return Kind::Ref(only);
                }
                // Branches that differ can overlap once they are lowered. The contract itself checks for exactly one.
                **union = Union {
                    branches,
                    exclusive: union.exclusive && self.dialect.keywords.contains(&"oneOf"),
                    ..Union::default()
                };
                union.branches.is_empty()
            }
            Kind::Array(array) => {
                let end = array.prefix.iter().chain([&array.items]).position(|item| is_never(*item));
                if let Some(end) = end {
                    array.prefix.truncate(end);
                    array.items = NodeId::NEVER;
                    array.length.max = array.length.max.min(end);
                }
                array.length.min > array.length.max
            }
            Kind::Object(object) => {
                for field in &mut object.fields {
                    or_never(&mut field.node);
                }
                object.patterns.retain(|(_, node)| !is_never(*node));
                or_never(&mut object.extra);
                object.fields.iter().any(|field| field.is_required() && field.node == NodeId::NEVER)
            }
            _ => false,
        };
        if is_empty { Kind::Never } else { kind }
    }

    /// Puts each value that may be anything into a string. Gives the new root.
    fn encode_any(&mut self, root: NodeId) -> NodeId {
        let order = self.nodes.reachable(root);
        let encoded = self.add(Kind::Any, Form::Same, NodeId::ANY);
        let swap = |id: &mut NodeId| *id = if *id == NodeId::ANY { encoded } else { *id };
        for id in order.into_iter().filter(|id| *id != NodeId::ANY).chain([encoded]) {
            let node = &mut self.nodes[id];
            match &mut node.kind {
                kind @ (Kind::Ref(_) | Kind::Union(_) | Kind::Array(_)) => {
                    for child in kind.children_mut() {
                        swap(child);
                    }
                }

                Kind::Object(object) => {
                    for field in &mut object.fields {
                        swap(&mut field.node);
                    }
                    for (_, node) in &mut object.patterns {
                        swap(node);
                    }
                    // Beside declared keys, other keys are accepted but never offered to the model.
                    if object.fields.iter().all(|field| field.node == NodeId::NEVER) && object.patterns.is_empty() {
                        swap(&mut object.extra);
                    }
                }
                Kind::Enum(choices) if !choices.values.iter().any(|value| value.is_object() || value.is_array()) => {}
                Kind::Any | Kind::Enum(_) => {
                    node.notes.describe(&match &node.kind {
                        Kind::Enum(choices) => {
                            format!("one of {}, as JSON text in a string", serde_json::json!(*choices.values))
                        }
                        _ => "any JSON value, as JSON text in a string".into(),
                    });
                    node.kind = Kind::Text(Text::default());
                    node.notes.default = None;
                    self.set_form(id, Form::Encoded);
                }
                _ => {}
            }
        }
        if root == NodeId::ANY { encoded } else { root }
    }

    fn array(&mut self, id: NodeId, array: Array) {
        if array.prefix.is_empty() && array.items == NodeId::NEVER {
            // Always empty, but providers want a type for the items.
            self.nodes[id].kind = Kind::Array(Array { items: NodeId::NULL, ..array });
        } else if !array.prefix.is_empty() && !self.dialect.tuples {
            self.number_items(id, array);
        }
    }

    /// Makes a tuple an object with numbered keys.
    fn number_items(&mut self, id: NodeId, tuple: Array) {
        let Array { mut prefix, items, length, unique, distinct: _ } = tuple;
        prefix.truncate(length.max);
        let count = prefix.len();
        let numbered =
            prefix.iter().enumerate().map(|(index, item)| Field::new(index.to_string(), *item, Presence::Required));
        let mut fields: Vec<_> = numbered.collect();
        if length.max > count {
            let max = if length.max == usize::MAX { usize::MAX } else { length.max - count };
            let length = Length { min: length.min.saturating_sub(count), max };
            let rest = self.add(Kind::Array(Array { length, ..Array::of(items) }), Form::Spliced, id);
            fields.push(Field::new("rest", rest, Presence::Optional));
        }
        self.reshape(id, Kind::Object(Object::closed(fields)), Form::Numbered);
        if unique {
            self.nodes[id].notes.describe("no repeats");
        }
    }

    fn reshape(&mut self, id: NodeId, kind: Kind, form: Form) {
        let node = &mut self.nodes[id];
        // These are written in the contract's shape, which the model must not imitate.
        node.kind = kind;
        node.notes.default = None;
        node.notes.examples = Vec::new();
        self.set_form(id, form);
    }

    fn object(&mut self, id: NodeId, mut object: Object, graph: &Graph) {
        let has_fields = object.fields.iter().any(|field| field.node != NodeId::NEVER);
        let has_entries = !object.patterns.is_empty()
            || !matches!(object.extra, NodeId::NEVER | NodeId::ANY)
            || (!has_fields && object.extra == NodeId::ANY);
        let can_carry =
            self.dialect.maps && (object.patterns.is_empty() || self.dialect.keywords.contains(&"patternProperties"));
        let needs_pairs = has_entries && !can_carry;
        self.choose_written_fields(&mut object, graph);
        let needs_nulls = object.fields.iter().any(|field| field.is_always_written);
        if needs_pairs && !has_fields {
            let pairs = Array { length: object.size, ..Array::of(self.pair(&object, id)) };
            return self.reshape(id, Kind::Array(pairs), Form::Pairs);
        }
        if !needs_pairs && !needs_nulls {
            self.nodes[id].kind = Kind::Object(object);
            return;
        }
        if needs_nulls {
            let counts_keys = !object.dependencies.is_empty() || object.size != Length::ANY;
            for field in object.fields.iter_mut().filter(|field| field.is_always_written && field.node != NodeId::NEVER)
            {
                field.node = self.always_present(field, counts_keys, graph);
            }
        }
        if needs_pairs {
            let pair = self.pair(&object, id);
            let rest = self.add(Kind::Array(Array::of(pair)), Form::Spliced, id);
            let mut name = String::from("additional_properties");
            while object.field(&name).is_some() {
                name.push('_');
            }
            object.fields.push(Field::new(name, rest, Presence::Optional));
            object.patterns = Vec::new();
            object.extra = NodeId::NEVER;
        }
        // The wire has other keys than the value, so what is said about its keys is left to the contract.
        self.nodes[id].notes.describe(&words(&graph.kind(id).constraints()));
        let Object {
            fields,
            patterns,
            extra,
            is_implicitly_closed,
            keys: _,
            size: _,
            dependencies: _,
            distinct: _,
            lookup: _,
        } = object;
        self.nodes[id].kind = Kind::Object(Object { patterns, is_implicitly_closed, ..Object::new(fields, extra) });
    }

    /// Marks the optional fields that the model has to write, if only as null.
    fn choose_written_fields(&mut self, object: &mut Object, graph: &Graph) {
        if !self.dialect.optional_fields {
            for field in &mut object.fields {
                field.is_always_written = !field.is_required();
            }
        } else if self.dialect.skips_optional_fields {
            let last_required = object.fields.iter().rposition(Field::is_required).unwrap_or(0);
            let at_risk = object.fields[..last_required].iter_mut();
            for field in at_risk.filter(|field| !field.is_required() && field.node != NodeId::NEVER) {
                // A nullable field is a union already.
                let cost = usize::from(!graph.allows(field.node, JsonType::Null));
                if let Some(left) = self.spare_unions.and_then(|spare| spare.checked_sub(cost)) {
                    self.spare_unions = Some(left);
                    field.is_always_written = true;
                }
            }
            object.fields.sort_by_key(|field| !field.is_required() && !field.is_always_written);
        }
    }

    /// The node of one entry of `object`, as `{key, value}`.
    fn pair(&mut self, object: &Object, origin: NodeId) -> NodeId {
        let patterned = object.patterns.iter().map(|(pattern, value)| (Some(pattern), *value));
        let is_offered = object.extra != NodeId::NEVER && (object.extra != NodeId::ANY || object.patterns.is_empty());
        let pairs: Vec<_> = patterned
            .chain(is_offered.then_some((None, object.extra)))
            .map(|(pattern, value)| {
                let key = match (pattern, self.string_part(object.keys)) {
                    (None, Some(keys)) => keys,
                    _ => self
                        .nodes
                        .add(Kind::Text(Text { patterns: pattern.into_iter().cloned().collect(), ..Text::default() })),
                };
                let fields =
                    vec![Field::new(KEY, key, Presence::Required), Field::new(VALUE, value, Presence::Required)];
                self.add(Kind::Object(Object::closed(fields)), Form::Pair, origin)
            })
            .collect();
        if let [only] = pairs[..] { only } else { self.add(Kind::union(pairs), Form::Same, origin) }
    }

    /// `keys`, if it is a plain string type.
    fn string_part(&self, keys: NodeId) -> Option<NodeId> {
        match &self.nodes[keys].kind {
            Kind::Text(_) if !self.forms.contains_key(&keys) => Some(keys),
            Kind::Enum(choices) if choices.values.iter().all(|value| value.is_string()) => Some(keys),
            _ => None,
        }
    }

    /// A node for an optional `field` that has a way to say "absent".
    fn always_present(&mut self, field: &Field, counts_keys: bool, graph: &Graph) -> NodeId {
        if field.presence == Presence::Nullish && !counts_keys && graph.allows(field.node, JsonType::Null) {
            return field.node;
        }
        let value = self.without_null(field.node);
        if field.presence == Presence::Nullish || !graph.allows(field.node, JsonType::Null) {
            let absent = self.add(Kind::Null, Form::Absent, NodeId::NEVER);
            return self.add(Kind::union(vec![value, absent]), Form::Same, field.node);
        }
        let mut action = |name: &str| {
            vec![Field::new(ACTION, self.nodes.add(Kind::Enum(Enum::new(vec![name.into()]))), Presence::Required)]
        };
        let keep = action("keep");
        let clear = action("clear");
        let set = action("set");
        let mut branches = vec![
            self.add(Kind::Object(Object::closed(keep)), Form::Absent, NodeId::NEVER),
            self.add(Kind::Object(Object::closed(clear)), Form::Cleared, NodeId::NULL),
            self.wrap(value, VALUE, set),
        ];
        // A server that enforces nothing may get the plain value from its model. That is clear enough, except
        // for a null in an update, which could mean "nothing to say" and must not erase anything.
        if !graph.allows(field.node, JsonType::Object) && !graph.allows(field.node, JsonType::Array) {
            branches.push(if field.presence == Presence::Patch { value } else { field.node });
        }
        let edit = Union { tolerated: branches.len() - 3, branches, ..Union::default() };
        let edit = self.add(Kind::Union(Box::new(edit)), Form::Edit, field.node);
        self.nodes[edit].notes.description = graph.notes(field.node).description.clone();
        self.nodes[edit].notes.describe("keep leaves this field out, clear makes it null, set gives it a value");
        edit
    }

    fn without_null(&mut self, id: NodeId) -> NodeId {
        let Kind::Union(union) = &self.nodes[id].kind else { return id };
        let branches: Vec<_> =
            union.branches.iter().copied().filter(|branch| !matches!(self.nodes[*branch].kind, Kind::Null)).collect();
        if branches.len() == union.branches.len() {
            return id;
        }
        let kind = match branches[..] {
            [] => return id,
            [only] => Kind::Ref(only),
            _ => Kind::union(branches),
        };
        let narrowed = self.add(kind, Form::Same, id);
        self.nodes[narrowed].notes.description = self.nodes[id].notes.description.clone();
        narrowed
    }

    /// An object of `fields` and then `inner` under `key`.
    pub(super) fn wrap(&mut self, inner: NodeId, key: &str, mut fields: Vec<Field>) -> NodeId {
        fields.push(Field::new(key, inner, Presence::Required));
        self.add(Kind::Object(Object::closed(fields)), Form::Wrapper, inner)
    }
}

/// The field that holds the value of a [`Form::Wrapper`].
pub(super) fn wrapped(wrapper: &Kind) -> Option<&Field> {
    if let Kind::Object(object) = wrapper { object.fields.last() } else { None }
}
