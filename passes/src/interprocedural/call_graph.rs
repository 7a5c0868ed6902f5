//! Puts all functions in one order, callees first.
//!
//! A caller may learn only from functions that come before it, so within a cycle some edges must be given up. The
//! components of the graph are found four times, each time within the last ones and over stronger edges only. Thus
//! the edges that go are those that inlining would least miss, and a large recursive component, such as a parser's,
//! still has work for all threads. Linear but for a sort of each component.

use super::references::{Reference, References};
use alloc::vec::Vec;
use pilaster_ir::*;

/// The size up to which a callee is likely to be inlined.
const SMALL_ROWS: usize = 100;
/// The size past which a callee is not inlined and has no useful attributes, so that nobody need wait for it.
const MAX_AWAITED_ROWS: usize = 4000;
const UNVISITED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// It may become a call, once an address has been passed down or loaded from a table.
    Mention,
    Call,
    LikelyInlined,
    AlwaysInlined,
}

pub struct CallGraph {
    pub references: References,
    /// The functions that have a body.
    pub order: Vec<Global>,
    pub nodes: Column<Global, Node>,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub rank: u32,
    pub rows: usize,
    /// Whether a chain of direct calls leads back to it.
    pub is_recursive: bool,
    /// The function that has the one call of it, if nothing else can reach it.
    pub sole_caller: Option<Global>,
    /// That of the edges that call it.
    strength: Option<Strength>,
}

impl CallGraph {
    pub fn new(program: &Program, references: References) -> Self {
        let module = &program.module;
        let nodes = program.bodies.entries().map(|(global, body)| {
            let Some(rows) = body.as_ref().map(|body| body.inst_count()) else { return Node::default() };
            let (incoming, attributes) = (references.to[global], module.function_attributes(global));
            let sole_caller =
                incoming.caller.filter(|_| incoming.calls == 1 && references.is_only_called(module, global));
            let strength = match () {
                _ if attributes.has(AttributeKind::AlwaysInline) => Strength::AlwaysInlined,
                _ if attributes.has(AttributeKind::NoInline) => Strength::Call,
                _ if rows <= SMALL_ROWS || sole_caller.is_some() => Strength::LikelyInlined,
                _ => Strength::Call,
            };
            Node { rank: 0, rows, is_recursive: false, sole_caller, strength: Some(strength) }
        });
        let mut graph = Self { nodes: nodes.collect(), references, order: module.globals.keys().collect() };
        let mut components = Column::filled(module.globals.len(), 0);
        for least in [Strength::Mention, Strength::Call, Strength::LikelyInlined, Strength::AlwaysInlined] {
            components = graph.refine(&components, least);
            if least == Strength::Call {
                graph.order.retain(|&global| program.bodies[global].is_some());
                for &global in &graph.order {
                    let returns = |call: &Reference| call.calls > 0 && components[call.to] == components[global];
                    graph.nodes[global].is_recursive = graph.references.from[global].iter().any(returns);
                }
            }
        }
        for (rank, &global) in graph.order.iter().enumerate() {
            graph.nodes[global].rank = rank as u32;
        }
        graph
    }

    /// Whether `caller` gets to see what has become of `callee`, a function with a body.
    #[inline]
    pub fn awaits(&self, caller: Global, callee: Global) -> bool {
        let Node { rank, rows, strength, .. } = self.nodes[callee];
        rank < self.nodes[caller].rank && (rows <= MAX_AWAITED_ROWS || strength == Some(Strength::AlwaysInlined))
    }

    /// The callees that `caller` awaited when the graph was made.
    pub fn awaited(&self, caller: Global) -> impl Iterator<Item = Global> + Clone {
        let calls = self.references.from[caller].iter().filter(|reference| reference.calls > 0);
        calls.map(|call| call.to).filter(move |&callee| self.awaits(caller, callee))
    }

    /// Tarjan's algorithm, over the edges of `least` strength or more that stay within one of `groups`. It reorders
    /// the members of each group, and returns the component of each.
    fn refine(&mut self, groups: &Column<Global, u32>, least: Strength) -> Column<Global, u32> {
        let (nodes, edges) = (&self.nodes, &self.references.from);
        let mut components = Column::filled(nodes.len(), UNVISITED);
        // A node's place on `open`, and the lowest place that it is known to reach.
        let mut places = Column::<Global, [u32; 2]>::filled(nodes.len(), [UNVISITED; 2]);
        let (mut open, mut path) = (Vec::new(), Vec::<(Global, usize)>::new());
        let roots = core::mem::take(&mut self.order);
        for root in roots {
            path.extend(Some((root, 0)).filter(|_| places[root][0] == UNVISITED));
            while let Some((global, next)) = path.pop() {
                if next == 0 && places[global][0] == UNVISITED {
                    places[global] = [open.len() as u32; 2];
                    open.push(global);
                }
                let Some(edge) = edges[global].get(next) else {
                    let [own, lowest] = places[global];
                    if own == lowest {
                        let (members, number) = (&mut open[own as usize..], self.order.len() as u32);
                        members.arrange_by_key(|&member| (nodes[member].rows, member));
                        members.iter().for_each(|&member| components[member] = number);
                        self.order.extend(open.drain(own as usize..));
                    }
                    continue;
                };
                let strength = nodes[edge.to].strength.filter(|_| edge.calls > 0).unwrap_or(Strength::Mention);
                if strength < least || groups[edge.to] != groups[global] || components[edge.to] != UNVISITED {
                    path.push((global, next + 1));
                } else if places[edge.to][0] == UNVISITED {
                    path.extend([(global, next), (edge.to, 0)]);
                } else {
                    places[global][1] = places[global][1].min(places[edge.to][1]);
                    path.push((global, next + 1));
                }
            }
        }
        components
    }
}
