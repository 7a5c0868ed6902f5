//! Calls: markers and hints, block transfers, library routines, and what attributes promise.

use super::Simplifier;
use super::memory::Source;
use crate::address::constant_bytes;
use crate::alias::{ANYWHERE, Object, argument_align};
use crate::bytes::{self, int_of_size};
use crate::constant_intrinsics::{fits, is_plain_constant, object_size};
use crate::library::Routine;
use pilaster_ir::metadata::Attachments;
use pilaster_ir::*;

/// What a rewritten call yields: nothing, if it is `void`.
type Replacement = Option<Value>;

impl Simplifier<'_, '_> {
    pub(super) fn visit_call(
        &mut self,
        operation: Operation,
        operands: &[Value],
        attachments: Attachments,
    ) -> Option<Value> {
        let (module, (&callee, arguments)) = (self.module, operands.split_last().expect("a call has a callee"));
        let site = &module.call_sites[operation.detail.into()];
        let is_ordinary = site.bundles.is_empty() && site.tail != Tail::Must;
        let intrinsic = match self.new.def(callee) {
            Def::Intrinsic(intrinsic) => Some(intrinsic),
            _ => None,
        };
        let replacement = self.nested(|this| match intrinsic {
            _ if !is_ordinary => None,
            Some(intrinsic) => this.rewrite_marker(intrinsic, operation, arguments),
            None => this.rewrite_routine(operation, operands).map(Some),
        });
        if let Some(result) = replacement {
            return result;
        }
        let is_pure =
            |intrinsic: Intrinsic| intrinsic.effects().without(Effects::COMMUTES | Effects::TRAPS) == Effects::NONE;
        if is_ordinary && operation.ty != Type::VOID && intrinsic.is_some_and(is_pure) {
            return Some(self.visit_pure(operation.with_detail(CallSite::PLAIN), operands, Attachments::EMPTY));
        }
        if let (Def::Global(callee), true) = (self.new.def(callee), is_ordinary && operation.ty != Type::VOID) {
            let (declared, own) = (module.function_attributes(callee), module.attributes.of_function(site.attributes));
            let memory = declared.memory().intersect(own.memory());
            let is_special = [AttributeKind::Convergent, AttributeKind::ReturnsTwice]
                .into_iter()
                .any(|kind| declared.has(kind) || own.has(kind));
            if !memory.writes()
                && !is_special
                && !module.attributes.of_result(site.attributes).has(AttributeKind::NoAlias)
            {
                let has_pointers = arguments.iter().any(|&argument| self.ty(argument) == Type::PTR);
                let state = (memory.reads() || has_pointers).then(|| self.tables.memory.state.number());
                let (result, is_new) = self.number(operation, operands, attachments, state);
                if is_new {
                    self.describe_result(result, operation, operands);
                }
                return Some(result);
            }
        }
        let inst = self.append(operation, operands, &[], attachments);
        // Another call may read what one hides from the module. What a hint hides only keeps it in its place.
        let unread = if intrinsic.is_some() { MemoryEffects::INACCESSIBLE.0 } else { 0 };
        if self.new.call_memory(module, inst).intersect(MemoryEffects::WRITE).0 & !unread != 0 {
            self.tables.memory.write(inst);
        }
        match intrinsic {
            Some(Intrinsic::Assume) => self.learn_condition(arguments[0], true),
            Some(intrinsic @ (Intrinsic::Memcpy | Intrinsic::Memset)) if self.new.as_int(arguments[3]) == Some(0) => {
                self.note_transfer(inst, intrinsic, arguments);
            }
            _ => {}
        }
        let result = self.new.dest(inst)?;
        self.describe_result(result, operation, operands);
        Some(result)
    }

    /// The attributes of a call, and those of the function that it names.
    #[inline]
    fn attribute_lists(&self, operation: Operation, operands: &[Value]) -> [AttributeList; 2] {
        let declared = match self.new.def(operands[operands.len() - 1]) {
            Def::Global(callee) => self.module.globals[callee].attributes(),
            _ => AttributeList::EMPTY,
        };
        [self.module.call_sites[operation.detail.into()].attributes, declared]
    }

    #[inline]
    fn has_attribute(&self, operation: Operation, operands: &[Value], kind: AttributeKind) -> bool {
        self.attribute_lists(operation, operands)
            .into_iter()
            .any(|list| self.module.attributes.of_function(list).has(kind))
    }

    pub(super) fn describe_result(&mut self, result: Value, operation: Operation, operands: &[Value]) {
        let [own, declared] =
            self.attribute_lists(operation, operands).map(|list| self.module.attributes.of_result(list));
        let facts = self.promised(operation.ty, own).and(self.promised(operation.ty, declared));
        self.describe(result, facts, own.has(AttributeKind::NoUndef) && operation.flags == Flags::NONE);
    }

    pub(super) fn may_unwind(&self, operation: Operation, operands: &[Value]) -> bool {
        !self.has_attribute(operation, operands, AttributeKind::NoUnwind)
    }

    /// Whether the rows behind the call never run.
    #[inline]
    pub(super) fn never_returns(&self, operation: Operation, operands: &[Value]) -> bool {
        match self.new.def(operands[operands.len() - 1]) {
            Def::Intrinsic(Intrinsic::Assume) => self.new.as_int(operands[0]) == Some(0),
            Def::Intrinsic(intrinsic) => intrinsic == Intrinsic::Trap,
            _ => {
                self.has_attribute(operation, operands, AttributeKind::NoReturn)
                    && self.module.call_sites[operation.detail.into()].tail != Tail::Must
            }
        }
    }

    /// The intrinsics that are not plain computations.
    #[inline]
    fn rewrite_marker(
        &mut self,
        intrinsic: Intrinsic,
        operation: Operation,
        arguments: &[Value],
    ) -> Option<Replacement> {
        use Intrinsic::*;
        match intrinsic {
            Expect | ExpectWithProbability | SsaCopy => {
                self.has_expectations = true;
                Some(Some(arguments[0]))
            }
            NoAliasScopeDecl | DoNothing => Some(None),
            LifetimeStart | LifetimeEnd => self.row_of(arguments[0], Opcode::Alloca).is_none().then_some(None),
            Assume => self.new.is_constant(arguments[0]).then_some(None),
            IsConstant => is_plain_constant(self.module, self.new, arguments[0]).then(|| Some(self.int(Type::I1, 1))),
            ObjectSize => {
                let size = object_size(self.module, self.new, arguments[0]).filter(|&size| fits(size, operation.ty))?;
                Some(Some(self.int(operation.ty, size)))
            }
            Memcpy | Memmove | Memset if self.new.as_int(arguments[3]) == Some(0) => {
                self.rewrite_transfer(intrinsic, operation.detail.into(), arguments).then_some(None)
            }
            _ => None,
        }
    }

    fn rewrite_transfer(&mut self, intrinsic: Intrinsic, site: CallSite, arguments: &[Value]) -> bool {
        let (to, from, size) = (arguments[0], arguments[1], self.new.as_int(arguments[2]));
        let [to_align, from_align] = [0, 1].map(|index| argument_align(self.module, site, index));
        let value = match (intrinsic, size) {
            _ if size == Some(0) || to == from => return true,
            (Intrinsic::Memset, Some(size @ (1 | 2 | 4 | 8))) if let Some(byte) = self.new.as_int(from) => {
                bytes::repeat(self, byte as u8, int_of_size(size as u64))
            }
            (Intrinsic::Memset, _) => return false,
            (_, Some(size @ (1 | 2 | 4 | 8))) => self.load(int_of_size(size as u64), from, from_align),
            (Intrinsic::Memmove, _) => {
                let aliases = self.aliases();
                let (written, read) = (aliases.place(to, ANYWHERE), aliases.place(from, ANYWHERE));
                if !read.constant && aliases.may_overlap(&written, &read) {
                    return false;
                }
                let callee = self.new.intern(Type::PTR, Def::Intrinsic(Intrinsic::Memcpy));
                self.call(Type::VOID, site, callee, arguments);
                return true;
            }
            _ => return false,
        };
        self.store(value, to, to_align);
        true
    }

    fn note_transfer(&mut self, inst: Inst, intrinsic: Intrinsic, arguments: &[Value]) {
        let place = self.aliases().transferred(inst, 0);
        let source = match self.new.as_int(arguments[1]) {
            Some(byte) => Source::Filled(byte as u8),
            None if intrinsic == Intrinsic::Memcpy && place.object != Object::Unknown => Source::Copied(arguments[1]),
            None => return,
        };
        if place.size != ANYWHERE {
            self.note(&place, source);
        }
    }

    #[inline]
    fn rewrite_routine(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        let (module, ty) = (self.module, operation.ty);
        let routine = self.tables.library.called(module, self.global, self.new, operation, operands)?;
        let bytes = |index: usize| constant_bytes(module, self.new.def(operands[index]));
        let string = |index| bytes(index).and_then(|bytes| Some(&bytes[..bytes.iter().position(|&byte| byte == 0)?]));
        let count = operands.get(2).and_then(|&count| usize::try_from(self.new.as_int(count)?).ok());
        let answer = match routine {
            Routine::Strlen => string(0)?.len() as i64,
            Routine::Strcmp => string(0)?.cmp(string(1)?) as i64,
            Routine::Memcmp | Routine::Bcmp | Routine::Strncmp if count == Some(0) || operands[0] == operands[1] => 0,
            Routine::Memcmp | Routine::Bcmp | Routine::Strncmp if count == Some(1) => {
                let [left, right] = [0, 1].map(|index| {
                    let byte = self.load(Type::I8, operands[index], Align::ONE);
                    self.cast(Opcode::ZExt, byte, ty)
                });
                return Some(self.binary(Opcode::Sub, left, right));
            }
            Routine::Memcmp | Routine::Bcmp => bytes(0)?.get(..count?)?.cmp(bytes(1)?.get(..count?)?) as i64,
            Routine::Strncmp => string(0)?.iter().take(count?).cmp(string(1)?.iter().take(count?)) as i64,
            Routine::Strcpy => {
                let size = string(1)?.len() as u64 + 1;
                bytes::transfer(self, Intrinsic::Memcpy, operands[0], operands[1], size);
                return Some(operands[0]);
            }
            Routine::Memcpy | Routine::Memmove | Routine::Memset => {
                let (intrinsic, from) = match routine {
                    Routine::Memcpy => (Intrinsic::Memcpy, operands[1]),
                    Routine::Memmove => (Intrinsic::Memmove, operands[1]),
                    _ => (Intrinsic::Memset, self.cast(Opcode::Trunc, operands[1], Type::I8)),
                };
                let volatile = self.int(Type::I1, 0);
                self.call_intrinsic(Type::VOID, intrinsic, &[operands[0], from, operands[2], volatile]);
                return Some(operands[0]);
            }
            _ => return None,
        };
        Some(self.int(ty, answer))
    }

    /// memcmp(p, q, n) == 0  ==>  one or two comparisons of words, if the call is the row just placed.
    pub(super) fn compare_blocks(&mut self, result: Value, predicate: IntPredicate) -> Option<Value> {
        let inst = self
            .row_of(result, Opcode::Call)
            .filter(|inst| inst.index() + 1 == self.new.inst_count() && self.is_single_use(result))?;
        let (operation, operands) = (self.new.operation(inst), self.new.operands(inst));
        let (Routine::Memcmp | Routine::Bcmp) =
            self.tables.library.called(self.module, self.global, self.new, operation, operands)?
        else {
            return None;
        };
        let (blocks, size) =
            ([operands[0], operands[1]], self.new.as_int(operands[2]).filter(|size| (2..=16).contains(size))?);
        let word = 1 << size.ilog2().min(3);
        let [head, tail] = [0, size - word].map(|offset| {
            let [left, right] = blocks.map(|block| {
                let address = self.offset(block, offset);
                self.load(int_of_size(word as u64), address, Align::ONE)
            });
            self.binary(Opcode::Xor, left, right)
        });
        let difference = self.binary(Opcode::Or, head, tail);
        Some(self.icmp_int(predicate, difference, 0))
    }
}
