//! Checks each value against the contract while it is read.
//!
//! This can only accept. Whatever it cannot accept quickly goes to the inspector, which decides and words the issues.

use super::scan::Scan;
use super::{Frame, Machine};
use crate::json::{JsonType, Progress, Tag, Token, View, repeated_items, repeated_keys};
use crate::reader::inspect::{Fit, Inspector};
use crate::schema::{Array, Field, Graph, Kind, NodeId, Object, Selector};

/// Up to this many fields, trying each one's matcher is faster than reading the key and looking it up.
const MAX_GUESSED_FIELDS: usize = 12;

impl Scan<'_> {
    #[inline(always)]
    pub(super) fn check_scalar(&mut self, token: Token) {
        let bounds = self.graph.fast_bounds(self.machine.expected);
        let fits = match token.tag {
            Tag::Int => bounds.int(token.data as i64),
            Tag::Float => bounds.float(f64::from_bits(token.data)),
            Tag::Null => bounds.null,
            Tag::False | Tag::True => bounds.boolean,
            _ => false,
        };
        if !fits {
            self.machine.ask_inspector_about_last(self.graph, self.text);
        }
    }

    /// Checks the string that is last on the tape, which has this many `bytes`.
    #[inline(always)]
    pub(super) fn check_string(&mut self, bytes: usize) {
        if self.machine.deferred == 1 && self.machine.frame.count == 1 {
            self.machine.follow_tag(self.graph, self.text);
            self.fields = self.machine.frame.fields(self.graph);
        } else if !self.graph.fast_bounds(self.machine.expected).string(bytes) {
            self.machine.check_string_closely(self.graph, self.text);
        }
    }
}

impl Machine {
    #[cold]
    fn mark_invalid(&mut self) {
        self.is_invalid = true;
        self.leave_for_review();
    }

    fn leave_for_review(&mut self) {
        self.needs_review = true;
        self.last_unsettled = self.tape.tokens.len();
    }

    /// Asks the inspector about the value at `index`.
    #[inline(never)]
    fn ask_inspector(&mut self, graph: &Graph, text: &str, node: NodeId, index: usize) {
        if self.deferred > 0 {
            return;
        }
        // The review will come to it anyway.
        if self.is_invalid || (self.needs_review && !self.options.early_abort) {
            return self.leave_for_review();
        }
        match Inspector::fit(graph, node, self.tape.root(text).to(index), &mut self.steps_used) {
            Some(Fit::Yes) => {}
            Some(Fit::OnceNormalised) | None => self.leave_for_review(),
            Some(Fit::No) => self.mark_invalid(),
        }
    }

    #[inline(never)]
    fn ask_inspector_about_last(&mut self, graph: &Graph, text: &str) {
        self.ask_inspector(graph, text, self.expected, self.tape.tokens.len() - 1);
    }

    #[inline(never)]
    fn check_string_closely(&mut self, graph: &Graph, text: &str) {
        let string = self.tape.last_string(text);
        match graph.kind(graph.route(self.expected, JsonType::String)) {
            Kind::Text(rule) if rule.accepts_quickly(string) => {}
            Kind::Enum(choices) if choices.has_string(string) => {}
            Kind::Union(union) if union.lists(string) => {}
            _ => self.ask_inspector_about_last(graph, text),
        }
    }

    /// Puts the unfinished string on the tape, and says whether it may be shown. One that may be an enum value may not.
    #[inline]
    pub(super) fn show_open_string(&mut self, graph: &Graph, text: &str) -> bool {
        let token = self.string_so_far();
        let bytes = token.high() - token.low();
        let (is_free_text, is_doubtful) = match graph.kind(graph.route(self.expected, JsonType::String)) {
            Kind::Any => (self.deferred == 0, false),
            Kind::Text(text) => (true, bytes > text.length.max),
            _ => (false, true),
        };
        self.tape.tokens.push(Token { progress: if is_free_text { Progress::Open } else { Progress::Held }, ..token });
        if is_doubtful && self.options.early_abort && bytes >= self.string.next_check_at {
            // A check costs the string's length, so checks get rarer as it grows.
            self.string.next_check_at = bytes + bytes / 16 + 1;
            self.ask_inspector_about_last(graph, text);
        }
        is_free_text
    }

    /// Gives the frame that has just opened its node. Returns its fields.
    #[inline(always)]
    pub(super) fn enter_container<'g>(&mut self, graph: &'g Graph) -> &'g [Field] {
        self.frame.node =
            graph.route(self.expected, if self.frame.closer == b'}' { JsonType::Object } else { JsonType::Array });
        match graph.kind(self.frame.node) {
            Kind::Object(object) if object.patterns.is_empty() => return &object.fields,
            Kind::Array(_) | Kind::Any => return &[],
            Kind::Never => self.mark_invalid(),
            _ => {}
        }
        self.frame.is_deferred = true;
        self.deferred += 1;
        &[]
    }

    #[inline(always)]
    pub(super) fn expect_item(&mut self, graph: &Graph) {
        let index = self.frame.count as usize;
        self.frame.count += 1;
        self.expected = match graph.kind(self.frame.node) {
            // Nothing fits there, so the item is a violation from its first byte.
            Kind::Array(array) if index >= array.length.max => NodeId::NEVER,
            Kind::Array(array) => array.item(index),
            _ => NodeId::ANY,
        };
    }

    /// If `rest` starts with a declared key and its colon, takes it and gives the key's length. The next
    /// declared one is the likeliest.
    #[inline(always)]
    pub(super) fn guess_key(&mut self, fields: &[Field], rest: &[u8]) -> Option<usize> {
        let head = u128::from_le_bytes(*rest.first_chunk()?);
        let is_match = |field: &Field| field.matcher.matches(&field.name, head, rest);
        let mut position = self.frame.next_field as usize;
        if !fields.get(position).is_some_and(is_match) {
            position = fields.iter().take(MAX_GUESSED_FIELDS).position(is_match)?;
            self.frame.jump_to(position, fields);
        }
        let field = fields.get(position)?;
        self.frame.count += 1;
        self.take_field(position, field);
        Some(field.name.len())
    }

    #[inline(always)]
    fn take_field(&mut self, position: usize, field: &Field) {
        if self.frame.seen & field.bit != 0 {
            self.mark_invalid();
        }
        self.frame.seen |= field.bit;
        self.frame.next_field = position as u32 + 1;
        self.frame.required += u32::from(field.is_required());
        self.expected = field.node;
    }

    /// Takes a key that was not guessed. Returns the frame's fields, which change if the key picks the branch of a union.
    #[inline(never)]
    pub(super) fn look_up_key<'g>(&mut self, graph: &'g Graph, text: &str) -> &'g [Field] {
        let key = self.tape.last_string(text);
        self.frame.count += 1;
        if let Some(selector @ Selector { tag: None, .. }) = self.frame.selector(graph)
            && self.frame.adopt(graph, selector, key).is_some()
        {
            self.deferred -= 1;
        }
        let object = match graph.kind(self.frame.node) {
            Kind::Object(object) if !self.frame.is_deferred => object,
            _ => {
                self.expected = NodeId::ANY;
                self.frame.may_repeat = true;
                return &[];
            }
        };
        if let Some(position) = object.position(key) {
            self.frame.jump_to(position, &object.fields);
            self.take_field(position, &object.fields[position]);
        } else {
            self.expected = object.extra;
            self.frame.may_repeat = true;
            if object.extra == NodeId::NEVER {
                self.mark_invalid();
            }
        }
        &object.fields
    }

    /// If this string is the tag that opens a union, the branch is now known, and the rest of the object takes the fast path.
    #[inline(never)]
    fn follow_tag(&mut self, graph: &Graph, text: &str) {
        let Some(selector @ Selector { tag: Some(tag), .. }) = self.frame.selector(graph) else { return };
        if self.tape.root(text).to(self.frame.token as usize + 1).string() != Some(tag) {
            return;
        }
        let name = self.tape.last_string(text);
        if let Some(object) = self.frame.adopt(graph, selector, name) {
            self.deferred -= 1;
            if let Some(position) = object.position(tag) {
                self.take_field(position, &object.fields[position]);
            }
        } else if !selector.branches.contains_key(name) {
            self.mark_invalid();
        }
    }

    /// Checks the frame that has just closed.
    #[inline(always)]
    pub(super) fn check_container(&mut self, graph: &Graph, text: &str) {
        let frame = &self.frame;
        self.deferred -= u32::from(frame.is_deferred);
        let view = self.tape.root(text).to(frame.token as usize);
        let count = frame.count as usize;
        let fits = !frame.is_deferred
            && match graph.kind(frame.node) {
                // The fields and the other keys were checked as they came. An object with patterns is deferred.
                Kind::Object(Object {
                    fields: _,
                    patterns: _,
                    extra: _,
                    is_implicitly_closed: _,
                    keys,
                    size,
                    dependencies,
                    distinct,
                    lookup,
                }) => {
                    frame.required as usize == lookup.required
                        && size.contains(count)
                        && *keys == NodeId::ANY
                        && dependencies.is_empty()
                        && distinct.is_none()
                        && !(frame.may_repeat && has_repeats(view))
                }
                // The items were checked as they came.
                Kind::Array(Array { prefix: _, items: _, length, unique, distinct }) => {
                    length.contains(count) && distinct.is_none() && !(*unique && has_repeats(view))
                }
                _ => self.deferred > 0 || !frame.may_repeat || !has_repeats(view),
            };
        let index = frame.token as usize;
        if !fits {
            self.ask_inspector(graph, text, frame.node, index);
        }
        if let Some(token) = self.tape.tokens.get_mut(index) {
            token.is_checked = self.deferred == 0 && self.last_unsettled <= index;
        }
    }
}

#[inline(never)]
fn has_repeats(container: View<'_>) -> bool {
    match container.token().tag {
        Tag::Object => repeated_keys(container).next().is_some(),
        _ => repeated_items(container).next().is_some(),
    }
}

impl Frame {
    /// The fields to guess keys from.
    #[inline(always)]
    pub(super) fn fields<'g>(&self, graph: &'g Graph) -> &'g [Field] {
        match graph.kind(self.node) {
            Kind::Object(object) if !self.is_deferred => &object.fields,
            _ => &[],
        }
    }

    /// `seen` covers only 64 fields. With more, a key that is out of order may be a repeat.
    #[inline(always)]
    fn jump_to(&mut self, position: usize, fields: &[Field]) {
        self.may_repeat |= position < self.next_field as usize && fields.len() > u64::BITS as usize;
    }

    /// The union's selector, while the object's first member is being read.
    #[inline]
    fn selector<'g>(&self, graph: &'g Graph) -> Option<&'g Selector> {
        match graph.kind(self.node) {
            Kind::Union(union) if self.closer == b'}' && self.count == 1 => union.selector.as_ref(),
            _ => None,
        }
    }

    /// Becomes the branch that goes by `name`, if just one does and it can take the fast path.
    fn adopt<'g>(&mut self, graph: &'g Graph, selector: &Selector, name: &str) -> Option<&'g Object> {
        let &[branch] = &selector.branches.get(name)?[..] else { return None };
        let Kind::Object(object) = graph.kind(branch) else { return None };
        if !object.patterns.is_empty() {
            return None;
        }
        self.node = branch;
        self.is_deferred = false;
        self.may_repeat = false;
        Some(object)
    }
}
