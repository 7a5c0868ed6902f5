//! A loop that treats every field of its records alike needs no shuffles: it is a loop over fields, with more lanes.

use super::graph::{Graph, Kind, Node};
use super::memory::Layout;

/// Pairs of nodes that are compared for one store.
const MAX_COMPARISONS: u32 = 200;

/// How many fields the records have, if each is computed from the same fields of others, in the same way.
pub fn alike_fields(graph: &Graph) -> Option<u32> {
    let mut stores = graph.accesses.iter().filter(|access| access.is_store);
    let Layout::Group { fields, .. } = stores.clone().next().filter(|_| graph.roots.is_empty())?.layout else {
        return None;
    };
    let is_alike = stores.all(|store| match store.layout {
        Layout::Group { leader, field, .. } => {
            Comparison { graph, field, fields, left: MAX_COMPARISONS }.is_alike(graph.accesses[leader].node, store.node)
        }
        _ => false,
    });
    is_alike.then_some(fields)
}

/// Makes each group happen where its leader does.
pub fn move_to_leaders(graph: &mut Graph) {
    for access in &mut graph.accesses {
        if let Layout::Group { leader, .. } = access.layout {
            access.position = leader;
        }
    }
}

/// Keeps only what field 0 does, which then stands for all.
pub fn keep_first_field(graph: &mut Graph, fields: u32) {
    for access in &mut graph.accesses {
        match access.layout {
            Layout::Group { field: 0, .. } => access.layout = Layout::Forward,
            Layout::Group { .. } if access.is_store => graph.nodes[access.node].kind = Kind::Scalar,
            _ => {}
        }
    }
    graph.fields = fields;
    graph.mark_live();
}

struct Comparison<'g> {
    graph: &'g Graph,
    field: u32,
    fields: u32,
    left: u32,
}

impl Comparison<'_> {
    fn is_alike(&mut self, first: Node, other: Node) -> bool {
        let (graph, fields) = (self.graph, self.fields);
        let (model, own) = (&graph.nodes[first], &graph.nodes[other]);
        let is_same_kind = match (&model.kind, &own.kind) {
            (&Kind::Load(leader), &Kind::Load(member)) | (&Kind::Store(leader), &Kind::Store(member)) => {
                match [leader, member].map(|index| graph.accesses[index].layout) {
                    [Layout::Uniform, _] => first == other,
                    layouts => layouts == [0, self.field].map(|field| Layout::Group { leader, field, fields }),
                }
            }
            (
                Kind::Invariant(_) | Kind::Compute(_) | Kind::Call(..) | Kind::HighProduct { .. } | Kind::Clamp { .. },
                _,
            ) => model.kind == own.kind && model.ty == own.ty,
            _ => false,
        };
        self.left = self.left.saturating_sub(1);
        is_same_kind && self.left > 0 && model.operands.iter().zip(&own.operands).all(|(&x, &y)| self.is_alike(x, y))
    }
}
