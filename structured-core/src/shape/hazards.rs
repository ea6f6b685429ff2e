//! The places where serde would not build what the contract promises. They are noted while a type is built,
//! and refused once all of it is known.

use foldhash::HashMap;

use super::deserializer::{self, Deserialize};
use super::overlap;
use crate::schema::{Graph, NodeId};

/// Something that serde does with a node, and that its contract does not show.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quirk {
    /// It is converted into another type, which may fail.
    Converted,
    /// It cannot be read from the buffer that serde uses for flattened, internally tagged and untagged values.
    Unbuffered,
    /// It is an enum's name or tag that takes more than it lists, through `alias` or `other`.
    Loose,
}

/// A construct that some nodes must not be inside.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Enclosure {
    Buffered,
    FlattenedOption,
}

#[derive(Default)]
pub(crate) struct Hazards {
    pub quirks: HashMap<NodeId, Quirk>,
    /// Each with the name of the type that it is in.
    pub enclosures: Vec<(String, Enclosure, NodeId)>,
    pub untagged: Vec<Untagged>,
    /// Each type's name, node and `Deserialize`.
    pub deserializers: Vec<(String, NodeId, Deserialize)>,
}

pub(crate) struct Untagged {
    pub name: String,
    pub node: NodeId,
    /// In the order that serde tries them.
    pub variants: Vec<(&'static str, NodeId)>,
}

impl Hazards {
    pub fn problems(&self, graph: &Graph) -> Vec<String> {
        let misplaced = self.enclosures.iter().filter_map(|(name, enclosure, id)| {
            let problem = graph.nodes.reachable(*id).into_iter().find_map(|id| self.problem(*enclosure, id))?;
            Some(format!("in `{name}`: {problem}"))
        });
        let unreadable = self.deserializers.iter().filter_map(|(name, id, deserialize)| {
            Some(format!("in `{name}`: {}", deserializer::mismatch(graph, *id, *deserialize)?))
        });
        let mut problems: Vec<_> = self
            .untagged
            .iter()
            .filter_map(|untagged| overlap::problem(graph, &self.quirks, untagged))
            .chain(misplaced)
            .chain(unreadable)
            .collect();
        problems.dedup();
        problems
    }

    fn problem(&self, enclosure: Enclosure, id: NodeId) -> Option<String> {
        match (enclosure, self.quirks.get(&id)) {
            (Enclosure::FlattenedOption, Some(Quirk::Converted)) => {
                Some("serde would turn a failed conversion inside the flattened `Option` into `None`; give the option a field of its own".into())
            }
            (Enclosure::Buffered, Some(Quirk::Unbuffered)) => Some(
                "serde cannot read a 128-bit integer, or a map with integer or boolean keys, in a flattened, internally tagged or untagged value; use 64 bits or string keys".into(),
            ),
            _ => None,
        }
    }
}
