//! Holds each value against the contract in passing.
//!
//! This is only the quick yes. Whatever it cannot accept at a glance goes to the inspector, which alone
//! decides and words the issues.

use super::{Cursor, Frame, Machine, State};
use crate::contract::{Graph, JsonType, Kind, NodeId, Object, Selector};
use crate::reader::identity::{repeated_items, repeated_keys};
use crate::reader::inspect::{Fit, Inspector};
use crate::reader::{Tag, Token};

impl Machine {
    #[cold]
    fn violate(&mut self) {
        (self.is_violated, self.needs_review) = (true, true);
    }

    /// Asks the inspector about the value at `index`.
    #[inline(never)]
    fn doubt(&mut self, graph: &Graph, text: &str, node: NodeId, index: usize) {
        if self.is_violated || (self.needs_review && !self.options.watch) {
            return;
        }
        match Inspector::fit(graph, node, self.tape.root(text).to(index), &mut self.effort) {
            Fit::Yes => {}
            Fit::OnceNormalised => self.needs_review = true,
            Fit::No => self.violate(),
        }
    }

    #[inline(always)]
    fn doubt_last(&mut self, cursor: Cursor<'_>, node: NodeId) {
        self.doubt(cursor.graph, cursor.text, node, self.tape.tokens.len() - 1);
    }

    #[inline(always)]
    pub(super) fn check_string(&mut self, cursor: Cursor<'_>, token: Token) {
        let node = cursor.graph.route(self.expected, JsonType::String);
        let fits = match cursor.graph.kind(node) {
            Kind::Text(text) => text.accepts(self.tape.string(cursor.text, token)),
            Kind::Enum(choices) => choices.has_string(self.tape.string(cursor.text, token)),
            Kind::Any => {
                if self.deferred == 1 {
                    self.follow_tag(cursor.graph, cursor.text, token);
                }
                true
            }
            _ => false,
        };
        if !fits {
            self.doubt_last(cursor, node);
        }
    }

    #[inline(always)]
    pub(super) fn check_number(&mut self, cursor: Cursor<'_>, token: Token) {
        let node = cursor.graph.route(self.expected, JsonType::Number);
        let fits = match (cursor.graph.kind(node), token.tag) {
            (Kind::Number(number), Tag::Int) => number.safe_ints.contains(&(token.data as i64)),
            (Kind::Number(number), Tag::Float) => number.safe_floats.contains(&f64::from_bits(token.data)),
            (Kind::Any, tag) => {
                self.deferred > 0 || tag == Tag::Int || (tag == Tag::Float && f64::from_bits(token.data).is_finite())
            }
            _ => false,
        };
        if !fits {
            self.doubt_last(cursor, node);
        }
    }

    #[inline(always)]
    pub(super) fn check_literal(&mut self, cursor: Cursor<'_>, tag: Tag) {
        let node = cursor.graph.route(self.expected, if tag == Tag::Null { JsonType::Null } else { JsonType::Boolean });
        if !matches!(cursor.graph.kind(node), Kind::Null | Kind::Boolean | Kind::Any) {
            self.doubt_last(cursor, node);
        }
    }

    /// Whether the open string can be shown as it grows.
    pub(super) fn is_free_text(&self, graph: &Graph) -> bool {
        self.deferred == 0
            && matches!(graph.kind(graph.route(self.expected, JsonType::String)), Kind::Text(_) | Kind::Any)
    }

    pub(super) fn check_open_string(&mut self, graph: &Graph, text: &str) {
        if !self.options.watch {
            return;
        }
        let (node, token) = (graph.route(self.expected, JsonType::String), self.string_so_far());
        let bytes = token.high() - token.low();
        let is_doubtful = match graph.kind(node) {
            Kind::Any => false,
            Kind::Text(text) => bytes > text.length.max,
            _ => true,
        };
        // A look costs the string's length, so looks get rarer as it grows.
        if is_doubtful && bytes >= self.string.look_again_at {
            self.string.look_again_at = bytes + bytes / 16 + 1;
            self.doubt(graph, text, node, self.tape.tokens.len() - 1);
        }
    }

    #[inline(always)]
    pub(super) fn open(&mut self, graph: &Graph, is_object: bool) {
        let node = graph.route(self.expected, if is_object { JsonType::Object } else { JsonType::Array });
        let is_deferred = match graph.kind(node) {
            Kind::Array(_) | Kind::Any => false,
            Kind::Object(object) => !object.patterns.is_empty(),
            _ => true,
        };
        if node == NodeId::NEVER {
            self.violate();
        }
        self.deferred += usize::from(is_deferred);
        let token = self.tape.tokens.len() as u32;
        let (count, next_field, furthest_field, required, seen, may_repeat) = Default::default();
        self.frames.push(Frame {
            token,
            node,
            count,
            is_object,
            is_deferred,
            may_repeat,
            next_field,
            furthest_field,
            required,
            seen,
        });
    }

    #[inline(always)]
    pub(super) fn next_item(&mut self, graph: &Graph) -> State {
        let Some(frame) = self.frames.last_mut() else { return State::Done };
        let index = frame.count as usize;
        frame.count += 1;
        self.expected = match graph.kind(frame.node) {
            // Nothing fits there, so the item is a violation from its first byte.
            Kind::Array(array) if index >= array.length.max => NodeId::NEVER,
            Kind::Array(array) => array.item(index),
            _ => NodeId::ANY,
        };
        State::Value
    }

    /// If `rest` starts with the next declared key and its colon, takes it and gives the key's length.
    #[inline(always)]
    pub(super) fn guess_key(&mut self, graph: &Graph, rest: &[u8]) -> Option<usize> {
        let frame = self.frames.last_mut().filter(|frame| !frame.is_deferred)?;
        let Kind::Object(object) = graph.kind(frame.node) else { return None };
        let position = frame.next_field as usize;
        let field = object.fields.get(position).filter(|field| field.probe.matches(&field.name, rest))?;
        frame.count += 1;
        self.expected = field.node;
        if !frame.mark(position, field.is_required()) {
            self.violate();
        }
        Some(field.name.len())
    }

    #[inline(never)]
    pub(super) fn look_up_key(&mut self, graph: &Graph, text: &str, token: Token) {
        self.expected = NodeId::ANY;
        let key = self.tape.string(text, token);
        let Some(frame) = self.frames.last_mut() else { return };
        frame.count += 1;
        if let Some(selector @ Selector { tag: None, .. }) = frame.selector(graph)
            && frame.adopt(graph, selector, key).is_some()
        {
            self.deferred -= 1;
        }
        let is_allowed = match graph.kind(frame.node) {
            Kind::Object(object) if !frame.is_deferred => match object.position(key) {
                Some(position) => {
                    self.expected = object.fields[position].node;
                    frame.mark(position, object.fields[position].is_required())
                }
                None => {
                    (self.expected, frame.may_repeat) = (object.extra, true);
                    object.extra != NodeId::NEVER
                }
            },
            _ => {
                frame.may_repeat = true;
                true
            }
        };
        if !is_allowed {
            self.violate();
        }
    }

    /// If this string is the tag that opens a union, checks the rest of the object in passing after all.
    #[inline(never)]
    fn follow_tag(&mut self, graph: &Graph, text: &str, token: Token) {
        let Some(frame) = self.frames.last_mut() else { return };
        let Some(selector @ Selector { tag: Some(tag), .. }) = frame.selector(graph) else { return };
        if self.tape.root(text).to(frame.token as usize + 1).string() != Some(tag) {
            return;
        }
        let name = self.tape.string(text, token);
        if let Some(position) = frame.adopt(graph, selector, name).and_then(|object| object.position(tag)) {
            frame.mark(position, true);
            self.deferred -= 1;
        } else if !selector.branches.contains_key(name) {
            self.violate();
        }
    }

    #[inline(always)]
    pub(super) fn check_container(&mut self, cursor: Cursor<'_>, frame: &Frame) {
        self.deferred -= usize::from(frame.is_deferred);
        let view = self.tape.root(cursor.text).to(frame.token as usize);
        let count = frame.count as usize;
        let fits = match cursor.graph.kind(frame.node) {
            _ if frame.is_deferred => false,
            Kind::Object(object) => {
                frame.required as usize == object.required
                    && object.size.contains(count)
                    && object.keys == NodeId::ANY
                    && object.dependencies.is_empty()
                    && !(frame.may_repeat && has_repeats(view))
            }
            Kind::Array(array) => array.length.contains(count) && !(array.unique && has_repeats(view)),
            _ => self.deferred > 0 || !frame.may_repeat || !has_repeats(view),
        };
        if !fits {
            self.doubt(cursor.graph, cursor.text, frame.node, frame.token as usize);
        }
    }
}

#[inline(never)]
fn has_repeats(container: crate::reader::View<'_>) -> bool {
    match container.token().tag {
        Tag::Object => repeated_keys(container).next().is_some(),
        _ => repeated_items(container).next().is_some(),
    }
}

impl Frame {
    /// Notes that the field at `position` is present. False if that is sure to be a repeat.
    #[inline(always)]
    fn mark(&mut self, position: usize, is_required: bool) -> bool {
        let bit = if position < 64 { 1 << position } else { 0 };
        let is_new = self.seen & bit == 0;
        // Past the bits, keys that only ever move forward cannot repeat.
        self.may_repeat |= bit == 0 && position < self.furthest_field as usize;
        self.seen |= bit;
        self.next_field = position as u32 + 1;
        self.furthest_field = self.furthest_field.max(self.next_field);
        self.required += u32::from(is_required);
        is_new
    }

    /// The union's selector, while the object's first member is being read.
    fn selector<'g>(&self, graph: &'g Graph) -> Option<&'g Selector> {
        match graph.kind(self.node) {
            Kind::Union(union) if self.is_object && self.count == 1 => union.selector.as_ref(),
            _ => None,
        }
    }

    /// Becomes the branch that goes by `name`, if just one does and it can be checked in passing.
    fn adopt<'g>(&mut self, graph: &'g Graph, selector: &Selector, name: &str) -> Option<&'g Object> {
        let &[branch] = &selector.branches.get(name)?[..] else { return None };
        let Kind::Object(object) = graph.kind(branch) else { return None };
        if !object.patterns.is_empty() {
            return None;
        }
        (self.node, self.is_deferred, self.may_repeat) = (branch, false, false);
        Some(object)
    }
}
