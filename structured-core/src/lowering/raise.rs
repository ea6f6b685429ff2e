//! Undoes lowering: follows a wire tape as it grows, and writes the tape of the contract's own value.

use std::sync::Arc;

use super::plan::{Form, KEY, Plan, VALUE, wrapped};
use crate::issue::{Defect, MAX_ISSUES};
use crate::json::{JsonType, Progress, Tag, Tape, Token, View};
use crate::reader::{Fit, Inspector, Limits, Machine, ReadOptions, allowance};
use crate::schema::{Finding, Graph, Kind, NodeId, Selector};
use crate::work;

/// How far into an unfinished object a tag or a key is looked for. Looking costs its length at every pause.
const MAX_LOOK_AHEAD: usize = 32;

pub(crate) struct Raiser {
    pub plan: Arc<Plan>,
    pub tape: Tape,
    /// What could not be raised, such as a string that should have held JSON.
    pub findings: Vec<Finding>,
    /// How far each open wire container has been raised, outermost first.
    frames: Vec<Frame>,
    /// The open containers on our own tape.
    containers: Vec<usize>,
    /// The root's node, once it is known.
    root: Option<NodeId>,
    is_done: bool,
    steps_used: usize,
    limits: Limits,
    /// JSON in a string went past the limits.
    failure: Option<Defect>,
}

#[derive(Clone, Copy)]
struct Frame {
    /// The wire token of the next item or key.
    next: usize,
    /// The node of the child that is under way.
    child: Option<NodeId>,
    /// A wrapper or a pair has had its one value.
    is_filled: bool,
}

/// What to do with a child.
enum Action {
    Wait,
    Skip,
    Raise(NodeId),
}

impl Raiser {
    pub fn new(plan: Arc<Plan>, limits: Limits) -> Self {
        Self {
            plan,
            tape: Tape::default(),
            findings: Vec::new(),
            frames: Vec::new(),
            containers: Vec::new(),
            root: None,
            is_done: false,
            steps_used: 0,
            limits,
            failure: None,
        }
    }

    /// Raises as much as can be decided. The wire value may be invalid, and then so is the result.
    pub fn advance(&mut self, root: View<'_>) -> Result<(), Defect> {
        let plan = Arc::clone(&self.plan);
        self.root = self.root.or_else(|| self.choose(&plan, plan.graph.root, root));
        if let Some(node) = self.root.filter(|_| !self.is_done) {
            self.is_done = self.value(&plan, node, root, 0);
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// The node that `view` is a value of, past any unions. `None` while that cannot be told.
    fn choose(&mut self, plan: &Plan, node: NodeId, view: View<'_>) -> Option<NodeId> {
        let graph = &plan.graph;
        let json = view.json_type()?;
        let node = graph.route(node, json);
        let Kind::Union(union) = graph.kind(node) else { return Some(node) };
        let selector = union.selector.as_ref().filter(|_| json == JsonType::Object);
        let selected = selector.map(|selector| selector.select_early(view));
        if let Some(Some(&[branch])) = selected {
            return Some(branch);
        }
        if !view.is_done() {
            return None;
        }
        // A constant is the same on the wire.
        if view.string().is_some_and(|text| union.lists(text)) {
            return Some(NodeId::ANY);
        }
        let branches = selected.map_or(&union.branches[..], Option::unwrap_or_default);
        let leaf = self.best_fit(graph, branches, view, json);
        Some(leaf.unwrap_or_else(|| self.give_up(view)))
    }

    /// The node under `branches` that `view` was written for, or `ANY` if it fits none. `None` if that takes too long.
    fn best_fit(&mut self, graph: &Graph, branches: &[NodeId], view: View<'_>, json: JsonType) -> Option<NodeId> {
        if self.steps_used > allowance(view) {
            return None;
        }
        // Reading tolerates a missing or an extra key, but a model that follows the wire schema writes just the keys of
        // its branch. So the best match has exactly these, and the next best declares them all.
        let rank = |leaf: &NodeId| match graph.kind(*leaf) {
            Kind::Object(object) if view.members().all(|(key, _)| object.field(key).is_some()) => {
                u8::from(object.fields.iter().filter(|field| field.node != NodeId::NEVER).count() != view.count())
            }
            _ => 2,
        };
        let mut leaves: Vec<_> = graph.leaves(branches.to_vec(), json).collect();
        leaves.sort_by_cached_key(rank);
        self.steps_used += leaves.len();
        for leaf in leaves {
            if Inspector::fit(graph, leaf, view, &mut self.steps_used)? != Fit::No {
                return Some(leaf);
            }
        }
        Some(NodeId::ANY)
    }

    /// Refuses the reply, since `view` would stay in wire form. Gives a node with which to pass over it.
    fn give_up(&mut self, view: View<'_>) -> NodeId {
        if self.findings.is_empty() {
            self.findings.push(Finding::too_complex(view));
        }
        NodeId::ANY
    }

    /// Goes on with `view`, and says whether it is finished.
    #[inline]
    fn value(&mut self, plan: &Plan, node: NodeId, view: View<'_>, depth: usize) -> bool {
        match view.token().tag {
            Tag::Array | Tag::Object => return self.container(plan, node, view, depth),
            Tag::Text | Tag::Decoded if plan.form(node) == Form::Encoded => self.decode(plan, view),
            Tag::Text | Tag::Decoded => self.string(view),
            _ => self.emit(view.token()),
        }
        view.is_done()
    }

    fn container(&mut self, plan: &Plan, node: NodeId, view: View<'_>, depth: usize) -> bool {
        let form = plan.form(node);
        let tag = view.token().tag;
        if form == Form::Numbered {
            return view.is_done() && self.tuple(plan, node, view, depth);
        }
        let own_tag = match form {
            Form::Same => Some(tag),
            Form::Pairs => Some(Tag::Object),
            _ => None,
        };
        if self.frames.len() == depth {
            self.frames.push(Frame { next: view.index + 1, child: None, is_filled: false });
            if let Some(tag) = own_tag {
                self.open(tag, view);
            }
        }
        while self.frames[depth].next < view.end() {
            let child = view.to(self.frames[depth].next + usize::from(tag == Tag::Object));
            let action = self.frames[depth]
                .child
                .map_or_else(|| self.begin(plan, node, form, view, child, depth), Action::Raise);
            match action {
                Action::Skip if child.is_done() => {}
                Action::Skip | Action::Wait => return false,
                Action::Raise(node) => {
                    self.frames[depth].child = Some(node);
                    if !self.value(plan, node, child, depth + 1) {
                        return false;
                    }
                }
            }
            self.frames[depth].next = child.end();
            self.frames[depth].child = None;
        }
        if !view.is_done() {
            return false;
        }
        let is_filled = self.frames.pop().is_some_and(|frame| frame.is_filled);
        match form {
            Form::Wrapper | Form::Cleared if !is_filled => self.emit(Token::new(Tag::Null, view.offset(), 0)),
            Form::Same | Form::Pairs => self.close(),
            _ => {}
        }
        true
    }

    /// Decides about the next child of `parent`, and writes its key if it is to have one.
    #[inline]
    fn begin(
        &mut self,
        plan: &Plan,
        node: NodeId,
        form: Form,
        parent: View<'_>,
        child: View<'_>,
        depth: usize,
    ) -> Action {
        let key = child.key().string().filter(|_| parent.token().tag == Tag::Object);
        let declared = match (plan.graph.kind(node), key) {
            (Kind::Object(object), Some(key)) => object.field(key).map(|field| field.node).or_else(|| {
                let node =
                    work::within_shared(allowance(child), &mut self.steps_used, || object.undeclared(key).next());
                node.unwrap_or_else(|| Some(self.give_up(child)))
            }),
            (Kind::Array(array), _) if array.prefix.is_empty() => Some(array.items),
            (Kind::Array(array), _) => Some(array.item(self.count())),
            _ => None,
        };
        let declared = declared.unwrap_or(NodeId::ANY);
        let Some(leaf) = self.choose(plan, declared, child) else { return Action::Wait };
        let child_form = plan.form(leaf);
        match form {
            Form::Cleared => return Action::Skip,
            Form::Wrapper
                if key != wrapped(plan.graph.kind(node)).map(|field| &*field.name) || self.frames[depth].is_filled =>
            {
                return Action::Skip;
            }
            Form::Pair if key != Some(VALUE) || self.frames[depth].is_filled => return Action::Skip,
            Form::Pair => match parent.members().take(MAX_LOOK_AHEAD).find(|(name, _)| *name == KEY) {
                Some((_, key)) if key.is_done() && key.string().is_some() => self.key(key, parent),
                _ => return if parent.is_done() { Action::Skip } else { Action::Wait },
            },
            Form::Pairs | Form::Spliced if self.is_in_object() && child_form != Form::Pair => return Action::Skip,
            Form::Same if key.is_some() => match child_form {
                Form::Absent => return Action::Skip,
                Form::Spliced => {}
                _ if plan.form(declared) == Form::Spliced => return Action::Skip,
                // The key stands in for the wrapper, so that an issue in the wrapper finds this member.
                Form::Wrapper | Form::Cleared => self.key(child.key(), child),
                _ => self.key(child.key(), child.key()),
            },
            _ => {}
        }
        self.frames[depth].is_filled = true;
        Action::Raise(leaf)
    }

    /// Numbered keys may come in any order, so a tuple is raised whole.
    fn tuple(&mut self, plan: &Plan, node: NodeId, view: View<'_>, depth: usize) -> bool {
        let Kind::Object(object) = plan.graph.kind(node) else { return true };
        self.open(Tag::Array, view);
        for field in &object.fields {
            match view.get(&field.name).and_then(|item| Some((self.choose(plan, field.node, item)?, item))) {
                Some((node, item)) => drop(self.value(plan, node, item, depth)),
                None if field.is_required() => self.emit(Token::new(Tag::Null, view.offset(), 0)),
                None => {}
            }
        }
        self.close();
        true
    }

    fn decode(&mut self, plan: &Plan, view: View<'_>) {
        let Some(json) = view.string().filter(|_| view.is_done()) else { return };
        // It stands as deep as its string does.
        let limits = Limits { max_depth: self.limits.depth().saturating_sub(self.containers.len()), ..self.limits };
        let mut machine = Machine::new(ReadOptions { limits, ..ReadOptions::default() });
        machine.start(NodeId::ANY, 0);
        let Err(error) = machine.read_alone(&plan.graph, json, true) else {
            self.count_item();
            return self.tape.copy(machine.tape.root(json), Some(view.offset()));
        };
        if error.defect(json).issue.code == "too_deep" {
            let message = format!("the JSON is nested over {} deep", self.limits.depth());
            self.failure = Some(Defect::syntax("too_deep", message, Some(view.offset())));
        } else if self.findings.len() < MAX_ISSUES {
            let message = r#"expected valid JSON text in this string, such as "42", "\"words\"" or "{\"a\":1}""#;
            self.findings.push(Finding::at(view, "invalid_format", message.into()));
        }
        self.emit(Token::new(Tag::Null, view.offset(), 0));
    }

    /// Writes a string, or brings the unfinished one up to date.
    #[inline]
    fn string(&mut self, view: View<'_>) {
        if !view.is_visible() {
            return;
        }
        let mut token = view.token();
        let earlier = self
            .tape
            .tokens
            .pop_if(|last| last.at == token.at && last.progress == Progress::Open && !last.is_container());
        if earlier.is_none() {
            self.count_item();
        }
        if token.tag == Tag::Decoded {
            let start =
                earlier.filter(|earlier| earlier.tag == Tag::Decoded).map_or(self.tape.decoded.len(), Token::low);
            let copied = self.tape.decoded.len() - start;
            self.tape.decoded.push_str(view.string().and_then(|string| string.get(copied..)).unwrap_or_default());
            token.data = Token::pair(Tag::Decoded, 0, start, self.tape.decoded.len()).data;
        }
        self.tape.tokens.push(token);
    }

    #[inline]
    fn key(&mut self, key: View<'_>, standing_at: View<'_>) {
        self.add_to_count();
        match key.token() {
            token if token.tag == Tag::Text => self.tape.tokens.push(Token { at: standing_at.token().at, ..token }),
            _ => self.tape.push_decoded(standing_at.offset(), key.string().unwrap_or_default()),
        }
    }

    #[inline]
    fn emit(&mut self, token: Token) {
        self.count_item();
        self.tape.tokens.push(token);
    }

    fn open(&mut self, tag: Tag, view: View<'_>) {
        self.emit(Token::open(tag, view.offset()));
        self.containers.push(self.tape.tokens.len() - 1);
    }

    fn close(&mut self) {
        let count = self.count();
        if let Some(index) = self.containers.pop() {
            self.tape.close(index, count);
        }
    }

    fn is_in_object(&self) -> bool {
        self.containers.last().is_some_and(|index| self.tape.tokens[*index].tag == Tag::Object)
    }

    fn count(&self) -> usize {
        self.containers.last().map_or(0, |index| self.tape.tokens[*index].high())
    }

    /// An object counts its keys, and an array its values.
    fn count_item(&mut self) {
        if !self.is_in_object() {
            self.add_to_count();
        }
    }

    fn add_to_count(&mut self) {
        if let Some(&index) = self.containers.last() {
            self.tape.count(index, self.count() + 1);
        }
    }
}

impl Selector {
    /// [`select`](Self::select), at a cost that does not grow while the object is unfinished.
    pub(crate) fn select_early(&self, object: View<'_>) -> Option<&[NodeId]> {
        if object.is_done() || object.count() <= MAX_LOOK_AHEAD { self.select(object) } else { None }
    }
}
