//! The shortcut for calls. Most of them are *plain*, as [`crate::verify`] defines that, and then no stage before
//! selection need look at them.
//!
//! Calls that agree in their attributes, markers and function type share one verdict on those, as do the calls of one
//! callee. So a call costs two look-ups, and a comparison for each argument.

use super::Body;
use crate::read::bitcode::stream::{Bits, Window};
use crate::verify::CallShapes;
use crate::*;

/// A call with more is left to the general decoder.
const MAX_ARGUMENTS: usize = 7;
/// Attributes, markers, function type and callee.
const LEADING_FIELDS: u64 = 4;

#[derive(Default)]
pub struct PlainCalls {
    /// By the first three fields of a record.
    shapes: HashMap<u64, Option<Shape>>,
    checker: CallShapes,
}

/// What plain calls with the same first fields have in common.
#[derive(Clone, Copy)]
struct Shape {
    site: CallSite,
    result: Type,
    count: usize,
    parameters: [Type; MAX_ARGUMENTS],
}

impl Body<'_> {
    /// Decodes a plain call, whose count of fields comes next, and returns where it ends.
    #[inline(never)]
    pub(super) fn short_call(&mut self, mut window: Window, bytes: &[u8]) -> Option<usize> {
        let count = window.vbr6();
        let mut window = Window::at(bytes, window.end().filter(|_| !self.scratch.calls.has_bundles())?)?;
        let fields = [window.vbr6(), window.vbr6(), window.vbr6()];
        let mut bits = Bits::new(bytes, window.end()?);
        // A window's numbers have 20 bits at most.
        let key = fields[0] << 40 | fields[1] << 20 | fields[2];
        let shape = match self.scratch.plain_calls.shapes.get(&key) {
            Some(&shape) => shape,
            None => self.new_shape(key, fields),
        };
        let shape = shape.filter(|shape| shape.count as u64 + LEADING_FIELDS == count)?;
        let callee = self.known(bits.vbr6()).filter(|callee| callee.plain == Type::PTR)?.value;
        if self.function.as_global(callee).is_some_and(|global| self.tables.special_callees[global]) {
            return None;
        }
        let mut operands = [callee; MAX_ARGUMENTS + 1];
        for (operand, &ty) in operands.iter_mut().zip(&shape.parameters).take(shape.count) {
            *operand = self.known(bits.vbr6()).filter(|argument| argument.plain == ty)?.value;
        }
        let end = Some(bits.position()).filter(|&end| end <= bytes.len() * 8)?;
        let dest = if shape.result == Type::VOID { None } else { Some(self.define_unnamed(shape.result, true)?) };
        let call = Operation::new(Opcode::Call, shape.result).with_detail(shape.site);
        self.function.push_open_row(call, dest, &operands[..=shape.count], &[]);
        Some(end)
    }

    #[cold]
    fn new_shape(&mut self, key: u64, fields: [u64; 3]) -> Option<Shape> {
        let shape = self.shape(fields);
        self.scratch.plain_calls.shapes.insert(key, shape);
        shape
    }

    fn shape(&mut self, [attributes, markers, ty]: [u64; 3]) -> Option<Shape> {
        let (result, types, false) = self.module.types.as_function(self.tables.types.row(ty)?.ty)? else { return None };
        let mut parameters = [Type::VOID; MAX_ARGUMENTS];
        parameters.get_mut(..types.len())?.copy_from_slice(types);
        let site = self.simple_site(attributes, markers)?;
        let is_plain = self.scratch.plain_calls.checker.is_plain(self.module, site, result, types);
        is_plain.then_some(Shape { site, result, count: types.len(), parameters })
    }
}
