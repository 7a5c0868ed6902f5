//! The loads and stores of a vector loop, for each [`Layout`].

use super::{Body, apply_with_flags};
use crate::loops::Nest;
use crate::loops::vectorize::graph::{Kind, Node};
use crate::loops::vectorize::memory::{Access, Layout};
use crate::loops::vectorize::shuffles;
use crate::scalarize::splat;
use alloc::vec::Vec;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

impl Body<'_, '_, '_> {
    /// The address that access number `index` has in this lane of the current part.
    fn address(&mut self, index: usize, lane: u32) -> Value {
        let graph = &self.plan.graph;
        let (access, trips) = (&graph.accesses[index], i64::from(self.part * self.lanes / graph.fields + lane));
        let start = self.site.starts[index].expect("the access is live");
        let (step, types) = (&access.address.step, &self.nest.module().types);
        if let Some(step @ 1..=0xffff) = step.as_constant() {
            let unit = if matches!(step, 1 | 2 | 4 | 8) {
                Type::int(8 * step as u32)
            } else {
                types.array(Type::I8, step as u64)
            };
            let address = self.nest.element_address(unit, start, self.site.trip);
            return self.nest.offset(address, trips * step);
        }
        let step = self.outside(|body| body.nest.expand(step, Type::I64));
        let trip = self.nest.binary_int(Add, self.site.trip, trips);
        let distance = self.nest.binary(Mul, trip, step);
        self.nest.advance(start, distance)
    }

    /// Makes the next rows stand for `access`, and returns its alignment in any trip.
    fn follow(&mut self, access: &Access) -> Align {
        let (module, attachments) = (self.nest.module(), self.nest.attachments(access.inst));
        // A group is wider than the field that its type's tag names.
        let is_own = !matches!(access.layout, Layout::Group { .. }) && self.plan.graph.fields == 1;
        let kept = self.nest.hints.of(module, attachments).speculated;
        self.nest.editor.origin.attachments = if is_own { kept } else { metadata::Attachments::EMPTY };
        let align = self.nest.detail::<pilaster_ir::Access>(access.inst).align();
        if access.is_conditional { Align::ONE } else { align.min(Align::at_least(access.size as u64)) }
    }

    /// Places one load or store for `access`.
    fn touch<T>(&mut self, access: &Access, write: impl FnOnce(&mut Nest<'_, '_>, Align) -> T) -> T {
        let align = self.follow(access);
        let result = write(self.nest, align);
        self.nest.editor.origin.attachments = metadata::Attachments::EMPTY;
        result
    }

    /// Brings the lanes of a backward access into the order of the loop's other vectors, or out of it.
    fn reverse(&mut self, vector: Value) -> Value {
        if self.plan.graph.is_reversed {
            return vector;
        }
        let unused = self.nest.poison(self.nest.ty(vector));
        self.nest.shuffle(vector, unused, &Vec::from_iter((0..self.lanes).rev()))
    }

    pub(super) fn load(&mut self, index: usize) -> Value {
        let (graph, lanes) = (&self.plan.graph, self.lanes);
        let access = &graph.accesses[index];
        let element = graph.nodes[access.node].ty;
        let ty = self.vector(element);
        match access.layout {
            Layout::Uniform => {
                let (key, value) = ((access.node, 0), self.site.starts[index].expect("the access is live"));
                let known = self.invariants.get(&key).copied();
                let vector = known.unwrap_or_else(|| self.outside(|body| body.spread(value, element)));
                *self.invariants.entry(key).or_insert(vector)
            }
            Layout::Forward | Layout::Backward | Layout::Blended | Layout::Merged => {
                let address = self.address(index, if access.layout == Layout::Backward { lanes - 1 } else { 0 });
                let vector = self.touch(access, |nest, align| nest.load(ty, address, align));
                if access.layout == Layout::Backward { self.reverse(vector) } else { vector }
            }
            Layout::Masked => {
                let arguments = [self.address(index, 0), self.operands(access.node)[0], self.nest.zero(ty)];
                apply_with_flags(self.nest, Intrinsic::MaskedLoad, Flags::NONE, ty, &arguments)
            }
            Layout::Group { leader, field, fields } => {
                if self.groups.iter().all(|group| group.0 != leader) {
                    let (address, ty) =
                        (self.address(leader, 0), self.nest.module().types.vector(element, lanes * fields));
                    let whole = self.touch(&graph.accesses[leader], |nest, align| nest.load(ty, address, align));
                    self.groups.push((leader, whole, shuffles::split(self.nest, whole, fields)));
                }
                self.groups.iter().find(|group| group.0 == leader).expect("it has been loaded").2[field as usize]
            }
            Layout::Scattered => (0..lanes).fold(self.nest.poison(ty), |vector, lane| {
                let address = self.address(index, lane);
                let value = self.touch(access, |nest, align| nest.load(element, address, align));
                self.nest.insert_lane(vector, value, lane)
            }),
            Layout::Indexed(entry) => {
                let (subscripts, table) =
                    (self.operands(access.node)[0], self.site.starts[index].expect("the access is live"));
                let data = &graph.nodes[graph.nodes[access.node].operands[0]];
                let extension = if data.is_signed || data.width == data.bits() { SExt } else { ZExt };
                (0..lanes).fold(self.nest.poison(ty), |vector, lane| {
                    let subscript = self.nest.extract_lane(subscripts, lane);
                    let subscript = self.nest.cast(extension, subscript, Type::I64);
                    let address = self.nest.element_address(entry, table, subscript);
                    let value = self.touch(access, |nest, align| nest.load(element, address, align));
                    self.nest.insert_lane(vector, value, lane)
                })
            }
        }
    }

    pub(super) fn store(&mut self, index: usize) {
        let (graph, lanes) = (&self.plan.graph, self.lanes);
        let (access, operands) = (&graph.accesses[index], self.operands(graph.accesses[index].node));
        let (place, value) = match access.layout {
            Layout::Uniform | Layout::Indexed(_) => return,
            Layout::Forward => ((index, 0), operands[0]),
            Layout::Backward => ((index, lanes - 1), self.reverse(operands[0])),
            Layout::Merged => ((index, 0), self.latest(&operands)),
            Layout::Blended => {
                let old = self.load(index);
                ((index, 0), self.nest.select(operands[1], operands[0], old))
            }
            Layout::Masked => {
                let mask =
                    operands[2..].chunks(2).fold(operands[1], |mask, store| self.nest.binary(Or, mask, store[1]));
                let arguments = [self.latest(&operands), self.address(index, 0), mask];
                self.nest.call_intrinsic(Type::VOID, Intrinsic::MaskedStore, &arguments);
                return;
            }
            Layout::Group { .. } if access.position != index => return,
            Layout::Group { leader, fields, .. } => ((leader, 0), self.interleave(leader, fields)),
            Layout::Scattered => {
                return (0..lanes).for_each(|lane| {
                    let (value, address) = (self.nest.extract_lane(operands[0], lane), self.address(index, lane));
                    self.touch(access, |nest, align| nest.store(value, address, align));
                });
            }
        };
        let address = self.address(place.0, place.1);
        self.touch(&graph.accesses[place.0], |nest, align| nest.store(value, address, align));
    }

    /// What is left by a store and those that it stands for, in the lanes that any of them writes.
    fn latest(&mut self, operands: &[Value]) -> Value {
        let mut stores = operands[2..].chunks(2).chain([&operands[..2]]);
        let first = stores.next().expect("there is the store itself")[0];
        stores.fold(first, |value, store| self.nest.select(store[1], store[0], value))
    }

    /// The values that a group of stores writes, in the order of their addresses.
    fn interleave(&mut self, leader: usize, fields: u32) -> Value {
        let graph = &self.plan.graph;
        let member = |field| {
            let access = graph.accesses.iter().find(|access| access.layout == Layout::Group { leader, field, fields });
            access.expect("a group of stores is complete").node
        };
        let stores = SmallVec::<[Node; 4]>::from_iter((0..fields).map(member));
        if let Some(moved) = self.rearrange(&stores) {
            return moved;
        }
        let values = SmallVec::<[Value; 4]>::from_iter(stores.iter().map(|&store| self.operands(store)[0]));
        shuffles::join(self.nest, &values)
    }

    /// One shuffle for `stores` that only copy the fields of another record, or fill some with one invariant.
    fn rearrange(&mut self, stores: &[Node]) -> Option<Value> {
        let (graph, lanes) = (&self.plan.graph, self.lanes);
        let (mut record, mut filler, mut picks) = (None, None, SmallVec::<[Option<u32>; 4]>::new());
        for source in stores.iter().map(|&store| graph.nodes[store].operands[0]) {
            picks.push(match graph.nodes[source].kind {
                Kind::Invariant(value) if *filler.get_or_insert(value) == value => None,
                Kind::Load(index)
                    if let Layout::Group { leader, field, fields } = graph.accesses[index].layout
                        && *record.get_or_insert((leader, fields)) == (leader, fields) =>
                {
                    Some(field)
                }
                _ => return None,
            });
        }
        let (leader, fields) = record?;
        let whole = self.groups.iter().find(|group| group.0 == leader)?.1;
        let rest = filler.map_or(whole, |filler| self.outside(|body| splat(body.nest, filler, lanes * fields)));
        let mask = (0..lanes)
            .flat_map(|lane| picks.iter().map(move |pick| pick.map_or(lanes * fields, |field| lane * fields + field)));
        Some(self.nest.shuffle(whole, rest, &Vec::from_iter(mask)))
    }
}
