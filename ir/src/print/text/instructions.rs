//! Blocks, instructions and debug records.

use super::locals::{LocalName, Locals};
use super::references::{Callee, NumberedNode, Reference};
use super::writer::Writer;
use crate::*;

/// What starts the continuation of an instruction on another line.
const NEXT_LINE: &str = "\n          ";

pub struct Body<'b, 'm> {
    pub writer: &'b mut Writer<'m>,
    pub function: &'b Function,
    pub locals: &'b Locals,
    /// Whether the function takes more arguments than it names.
    pub variadic: bool,
}

impl Body<'_, '_> {
    pub fn blocks(&mut self) {
        let function = self.function;
        let mut records = function.debug_records().iter().peekable();
        self.text(" {\n");
        for (index, block) in function.blocks().enumerate() {
            let name = self.locals.block(block);
            if index > 0 || matches!(name, LocalName::Name(_)) {
                self.writer.text_if(index > 0, "\n");
                name.write(self.writer.module, &mut self.writer.part.text);
                self.text(":\n");
            }
            for inst in function.rows(block) {
                // A record cannot stand among phis or before a pad, so it waits for the next row.
                let opcode = function.opcode(inst);
                let has_room = opcode != Opcode::Phi && !opcode.effects().contains(Effects::PAD);
                while let Some((_, record)) = records.next_if(|record| has_room && record.0 <= inst) {
                    self.debug_record(record);
                }
                self.text("  ");
                self.row(inst);
                self.text("\n");
            }
        }
        self.text("}");
    }

    pub fn row(&mut self, inst: Inst) {
        let (function, operation) = (self.function, self.function.operation(inst));
        if let Some(dest) = function.dest(inst) {
            self.local(self.locals.value(dest));
            self.text(" = ");
        }
        match operation.opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(inst, operation),
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => {
                self.access(function.operands(inst), operation)
            }
            opcode => {
                self.text(opcode.name());
                self.writer.flags(operation.flags);
                if opcode.is_terminator() || opcode.effects().contains(Effects::PAD) {
                    self.control(operation, function.operands(inst), function.targets(inst));
                } else {
                    self.computation(operation, function.operands(inst), function.targets(inst));
                }
            }
        }
        if let Some(location) = function.location(inst) {
            self.text(", !dbg ");
            self.writer.refer(Reference::Node(NumberedNode::Location(location)));
        }
        self.writer.attachments(", ", function.attachments(inst));
    }

    fn computation(&mut self, Operation { opcode, detail, ty, .. }: Operation, operands: &[Value], blocks: &[Block]) {
        self.writer.predicate(opcode, detail);
        match (opcode, operands) {
            (Opcode::Phi, _) => {
                self.type_after(" ", ty);
                for (index, (&value, &block)) in operands.iter().zip(blocks).enumerate() {
                    self.text(if index == 0 { " [ " } else { ", [ " });
                    self.value(value);
                    self.text(", ");
                    self.local(self.locals.block(block));
                    self.text(" ]");
                }
            }
            (Opcode::Alloca, &[count]) => {
                let allocation = Allocation::from(detail);
                self.writer.text_if(allocation.inalloca, " inalloca");
                self.writer.text_if(allocation.swifterror, " swifterror");
                self.type_after(" ", allocation.ty);
                if (self.function.ty(count), self.function.as_int(count)) != (Type::I32, Some(1)) {
                    self.operands(", ", operands);
                }
                self.alignment(allocation.align);
                self.writer.address_space(", ", ty);
            }
            (Opcode::Gep, _) => {
                self.type_after(" ", detail.into());
                self.operands(", ", operands);
            }
            (_, &[left, right])
                if matches!(opcode, Opcode::ICmp | Opcode::FCmp)
                    || matches!(opcode.shape(), Shape::IntBinary | Shape::FloatBinary) =>
            {
                self.operands(" ", &[left]);
                self.text(", ");
                self.value(right);
            }
            _ => {
                self.operands(" ", operands);
                self.writer.after_operands(opcode, detail, ty);
            }
        }
    }

    fn access(&mut self, operands: &[Value], Operation { opcode, flags, detail, ty }: Operation) {
        let access = Access::from(detail);
        self.text(opcode.name());
        self.writer.text_if(matches!(opcode, Opcode::Load | Opcode::Store) && access.is_atomic(), " atomic");
        self.writer.text_if(access.weak(), " weak");
        self.writer.flags(flags);
        match opcode {
            Opcode::Load => self.type_after(" ", ty),
            Opcode::AtomicRmw => self.writer.word(access.operation().name()),
            _ => {}
        }
        self.operands(if opcode == Opcode::Load { ", " } else { " " }, operands);
        if access.is_atomic() {
            if access.scope() != SyncScope::SYSTEM {
                self.text(" syncscope(");
                self.writer.quoted(self.writer.module.sync_scope_name(access.scope()));
                self.text(")");
            }
            self.writer.word(access.ordering().name());
        }
        if opcode == Opcode::CmpXchg {
            self.writer.word(access.failure_ordering().name());
        }
        if opcode != Opcode::Fence {
            self.alignment(access.align());
        }
    }

    /// Terminators and pads.
    fn control(&mut self, Operation { opcode, detail, ty, .. }: Operation, operands: &[Value], targets: &[Block]) {
        match (opcode, operands) {
            (Opcode::Ret, []) => self.text(" void"),
            (Opcode::Switch, [value, cases @ ..]) => {
                self.operands(" ", &[*value]);
                self.targets(", ", &targets[..1]);
                self.text(" [");
                for (&case, &target) in cases.iter().zip(&targets[1..]) {
                    self.operands("\n    ", &[case]);
                    self.targets(", ", &[target]);
                }
                self.text("\n  ]");
            }
            (Opcode::IndirectBr, _) => {
                self.operands(" ", operands);
                self.text(",");
                self.target_list(targets);
            }
            (Opcode::LandingPad, _) => self.landing_pad(ty, detail.into(), operands),
            (Opcode::CatchSwitch | Opcode::CatchPad | Opcode::CleanupPad, [parent, arguments @ ..]) => {
                self.text(" within ");
                self.value(*parent);
                if opcode == Opcode::CatchSwitch {
                    let (handlers, unwind) = targets.split_at(targets.len().saturating_sub(bool::from(detail).into()));
                    self.target_list(handlers);
                    return self.unwind_target(unwind);
                }
                self.text(" [");
                self.operands("", arguments);
                self.text("]");
            }
            (Opcode::CatchRet | Opcode::CleanupRet, &[pad]) => {
                self.text(" from ");
                self.value(pad);
                if opcode == Opcode::CatchRet { self.targets(" to ", targets) } else { self.unwind_target(targets) }
            }
            _ => {
                self.operands(" ", operands);
                self.targets(if operands.is_empty() { " " } else { ", " }, targets);
            }
        }
    }

    fn landing_pad(&mut self, ty: Type, is_cleanup: bool, clauses: &[Value]) {
        self.type_after(" ", ty);
        if is_cleanup {
            self.text(NEXT_LINE);
            self.text("cleanup");
        }
        for &clause in clauses {
            let is_filter = matches!(self.writer.module.types.kind(self.function.ty(clause)), TypeKind::Array { .. });
            self.text(NEXT_LINE);
            self.operands(if is_filter { "filter " } else { "catch " }, &[clause]);
        }
    }

    fn call(&mut self, inst: Inst, Operation { opcode, flags, ty, .. }: Operation) {
        let (module, function, call) = (self.writer.module, self.function, self.function.call(inst));
        let (site, arguments) = (&module.call_sites[call.site], call.arguments(module));
        let attributes = &module.attributes[site.attributes];
        let signature = || {
            let named = arguments.iter().take(site.fixed.map_or(usize::MAX, |fixed| fixed as usize));
            let parameters = SmallVec::<[Type; 8]>::from_iter(named.map(|&argument| function.ty(argument)));
            module.types.function(ty, &parameters, site.fixed.is_some())
        };
        if site.tail != Tail::None && opcode == Opcode::Call {
            self.text(site.tail.name());
            self.text(" ");
        }
        self.text(opcode.name());
        self.writer.flags(flags);
        self.writer.convention(site.convention);
        self.writer.attributes(attributes.result);
        self.writer.address_space(" ", function.ty(call.callee));
        self.type_after(" ", if site.fixed.is_some() { signature() } else { ty });
        self.text(" ");
        match function.def(call.callee) {
            Def::Intrinsic(intrinsic) => {
                self.writer.refer(Reference::Callee(Callee::Intrinsic(intrinsic), signature()))
            }
            Def::Constant(constant) if let ConstantKind::Symbol(name) = module.constants[constant].kind => {
                self.writer.refer(Reference::Callee(Callee::Symbol(name), signature()))
            }
            _ => self.value(call.callee),
        }
        self.text("(");
        for (index, &argument) in arguments.iter().enumerate() {
            self.type_after(if index == 0 { "" } else { ", " }, function.ty(argument));
            self.writer.attributes(attributes.parameter(index));
            self.text(" ");
            self.value(argument);
        }
        self.text(crate::print::types::parameters_end(arguments.len(), site.tail == Tail::Must && self.variadic));
        self.writer.group_reference(attributes.function);
        self.bundles(&site.bundles, &call.operands[arguments.len()..]);
        if let Some((&normal, others)) = function.targets(inst).split_first() {
            self.text(NEXT_LINE);
            self.targets("to ", &[normal]);
            if opcode == Opcode::Invoke { self.unwind_target(others) } else { self.target_list(others) }
        }
    }

    fn bundles(&mut self, bundles: &[Bundle], mut operands: &[Value]) {
        for (index, bundle) in bundles.iter().enumerate() {
            self.writer.string(if index == 0 { " [ " } else { ", " }, bundle.tag);
            self.text("(");
            self.operands("", operands.split_off(..bundle.len as usize).unwrap_or_default());
            self.text(")");
        }
        self.writer.text_if(!bundles.is_empty(), " ]");
    }

    fn debug_record(&mut self, record: &DebugRecord) {
        self.text(match record.kind {
            DebugRecordKind::Value => "    #dbg_value(",
            DebugRecordKind::Declare => "    #dbg_declare(",
            DebugRecordKind::DeclareValue => "    #dbg_declare_value(",
            DebugRecordKind::Label => "    #dbg_label(",
        });
        if record.kind != DebugRecordKind::Label {
            self.writer.text_if(record.is_list, "!DIArgList(");
            self.writer.text_if(!record.is_list && record.values.is_empty(), "!{}");
            for (index, &value) in record.values.iter().enumerate() {
                self.type_after(if index == 0 { "" } else { ", " }, self.function.ty(value));
                self.text(" ");
                let is_gone = !self.function.is_constant(value) && self.locals.value(value) == LocalName::Missing;
                if is_gone { self.text("poison") } else { self.value(value) }
            }
            self.text(if record.is_list { "), " } else { ", " });
        }
        for node in [record.subject].into_iter().chain(record.expression) {
            self.writer.metadata(node);
            self.text(", ");
        }
        self.writer.refer(Reference::Node(NumberedNode::Location(record.location)));
        self.text(")\n");
    }
}

/// Operands.
impl Body<'_, '_> {
    fn text(&mut self, text: &str) {
        self.writer.text(text);
    }

    fn type_after(&mut self, before: &str, ty: Type) {
        self.text(before);
        self.writer.ty(ty);
    }

    fn alignment(&mut self, align: Align) {
        self.text(", align ");
        self.writer.number(align.bytes());
    }

    fn local(&mut self, name: LocalName) {
        self.text("%");
        name.write(self.writer.module, &mut self.writer.part.text);
    }

    fn value(&mut self, value: Value) {
        let kind = match self.function.def(value) {
            Def::Inst(_) | Def::Argument(_) | Def::Unset => return self.local(self.locals.value(value)),
            Def::Constant(constant) => return self.writer.constant(constant),
            Def::Int(value) => ConstantKind::Int(value),
            Def::Global(global) => ConstantKind::Global(global),
            Def::Intrinsic(intrinsic) => ConstantKind::Intrinsic(intrinsic),
            Def::Zero => ConstantKind::Zero,
            Def::Undef => ConstantKind::Undef,
            Def::Poison => ConstantKind::Poison,
        };
        self.writer.constant_of(self.function.ty(value), &kind);
    }

    /// Typed values, with `before` in front of the first and commas between them.
    fn operands(&mut self, before: &str, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.type_after(if index == 0 { before } else { ", " }, self.function.ty(value));
            self.text(" ");
            self.value(value);
        }
    }

    fn targets(&mut self, before: &str, blocks: &[Block]) {
        for (index, &block) in blocks.iter().enumerate() {
            self.text(if index == 0 { before } else { ", " });
            self.text("label ");
            self.local(self.locals.block(block));
        }
    }

    fn target_list(&mut self, blocks: &[Block]) {
        self.text(" [");
        self.targets("", blocks);
        self.text("]");
    }

    fn unwind_target(&mut self, block: &[Block]) {
        self.writer.text_if(block.is_empty(), " unwind to caller");
        self.targets(" unwind ", block);
    }
}
