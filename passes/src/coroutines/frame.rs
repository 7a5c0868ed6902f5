//! Lays out the frame, and makes the coroutine use it.

use super::handles::promise_offset;
use super::shape::{Shape, after_definition};
use super::storage::{Storage, fixed_allocation};
use super::{DESTROY_OFFSET, HEADER_SIZE, POINTER_ALIGN, RESUME_OFFSET};
use alloc::vec::Vec;
use pilaster_ir::*;

/// What `operator new` guarantees. A variable that wants more gets room to be aligned at run time.
const HEAP_ALIGN: Align = Align::at_least(16);
const MAX_FRAME_SIZE: u64 = 1 << 40;

pub const STATE_TYPE: Type = Type::I32;
pub const STATE_ALIGN: Align = Align::at_least(4);

pub struct Frame {
    pub size: u64,
    pub align: Align,
    /// The address of the number of the suspension that the coroutine is at.
    pub state: Value,
    /// The addresses of all fields, each after those that it is computed from.
    pub addresses: Vec<Value>,
}

struct Layout<'a, 'm, 'f> {
    editor: &'a mut Editor<'m, 'f>,
    shape: &'a Shape,
    storage: &'a Storage,
    frame: Frame,
}

pub fn build(editor: &mut Editor<'_, '_>, shape: &Shape, storage: &Storage, parts: [Global; 2]) -> Result<Frame> {
    for inst in Vec::from_iter(editor.insts().filter(|&inst| editor.is_lifetime_marker(inst))) {
        editor.erase(inst);
    }
    let frame = Frame { size: HEADER_SIZE, align: POINTER_ALIGN, state: shape.frame, addresses: Vec::new() };
    let mut layout = Layout { editor, shape, storage, frame };
    for (part, offset) in parts.into_iter().zip([RESUME_OFFSET, DESTROY_OFFSET]) {
        let editor = layout.at_beginning();
        let (part, address) = (editor.global(part), editor.offset(shape.frame, offset));
        editor.store(part, address, POINTER_ALIGN);
    }
    let mut moved = storage.moved.clone();
    let align = |variable| fixed_allocation(layout.editor, variable).map(|found| found.0.align);
    moved.arrange_stably_by_key(|&variable| (Some(variable) != shape.promise, core::cmp::Reverse(align(variable))));
    for variable in moved {
        layout.move_variable(variable)?;
    }
    for (value, landings) in &storage.mirrored {
        let variable = if fixed_allocation(layout.editor, *value).is_some() { *value } else { layout.demote(*value) };
        layout.mirror(variable, landings)?;
    }
    layout.frame.state = layout.field(4, STATE_ALIGN)?;
    layout.frame.size = layout.frame.size.next_multiple_of(layout.frame.align.bytes());
    Ok(layout.frame)
}

impl<'m, 'f> Layout<'_, 'm, 'f> {
    fn at_beginning(&mut self) -> &mut Editor<'m, 'f> {
        let jump = self.editor.last(self.shape.beginning).expect("it has a terminator");
        self.editor.before(jump)
    }

    fn has_frame(&self, block: Block) -> bool {
        // The blocks that are new split the edge after an `invoke`.
        self.storage.has_frame.get(block).copied().unwrap_or_else(|| self.has_frame(self.successor(block)))
    }

    fn may_suspend(&self, block: Block) -> bool {
        self.storage.may_suspend.get(block).copied().unwrap_or_else(|| self.may_suspend(self.successor(block)))
    }

    fn successor(&self, block: Block) -> Block {
        self.editor.targets(self.editor.last(block).expect("it has a terminator"))[0]
    }

    /// Adds a field at the next offset that has the alignment, and returns its address.
    fn exact_field(&mut self, size: u64, align: Align, slack: u64) -> Result<Value> {
        let (frame, offset) = (self.shape.frame, self.frame.size.next_multiple_of(align.bytes()));
        self.frame.size = (offset + slack).saturating_add(size);
        ensure!(self.frame.size <= MAX_FRAME_SIZE, "the frame of the coroutine has more than {MAX_FRAME_SIZE} bytes");
        self.frame.align = self.frame.align.max(align);
        let address = self.at_beginning().offset(frame, (offset + slack) as i64);
        self.frame.addresses.push(address);
        Ok(address)
    }

    fn field(&mut self, size: u64, align: Align) -> Result<Value> {
        if align <= HEAP_ALIGN {
            return self.exact_field(size, align, 0);
        }
        let beyond = self.exact_field(size, HEAP_ALIGN, align.bytes() - HEAP_ALIGN.bytes())?;
        let mask = self.editor.int(Type::I64, -(align.bytes() as i64));
        let address = self.editor.apply(Intrinsic::PtrMask, &[beyond, mask]);
        self.frame.addresses.push(address);
        Ok(address)
    }

    fn move_variable(&mut self, variable: Value) -> Result<()> {
        let (Allocation { ty, align, .. }, count) = fixed_allocation(self.editor, variable).expect("it was analysed");
        let size = self.editor.module().types.size(ty).saturating_mul(count);
        let address = if self.shape.promise == Some(variable) {
            self.frame.size = promise_offset(align);
            self.exact_field(size, align, 0)?
        } else {
            self.field(size, align)?
        };
        let mut is_used_before = false;
        for used in Vec::from_iter(self.editor.uses(variable)) {
            let editor = &*self.editor;
            let is_phi = editor.opcode(used.inst) == Opcode::Phi;
            let block =
                if is_phi { editor.targets(used.inst)[used.index as usize] } else { editor.block_of(used.inst) };
            if self.has_frame(block) {
                self.editor.set_operand(used.inst, used.index as usize, address);
                continue;
            }
            let derived = editor
                .dest(used.inst)
                .filter(|_| editor.opcode(used.inst) != Opcode::Load && editor.result_type(used.inst) == Type::PTR);
            let outlasts = derived
                .is_some_and(|derived| editor.uses(derived).any(|used| self.has_frame(editor.block_of(used.inst))));
            ensure!(!outlasts, "an address from before `llvm.coro.begin` points into the frame of the coroutine");
            is_used_before = true;
        }
        if is_used_before {
            let editor = self.at_beginning();
            let arguments = [address, variable, editor.int(Type::I64, size as i64), editor.int(Type::I1, 0)];
            editor.call_intrinsic(Type::VOID, Intrinsic::Memcpy, &arguments);
        } else {
            self.editor.replace(self.editor.defining_inst(variable).expect("it is an alloca"), address);
        }
        Ok(())
    }

    /// Passes a value from its definition to its uses through a new variable.
    fn demote(&mut self, value: Value) -> Value {
        let editor = &mut *self.editor;
        let (ty, entry) = (editor.ty(value), editor.entry());
        let align = editor.module().types.align(ty);
        let variable = editor.at(Position::Start(entry)).alloca(ty, align);
        let definition = editor.defining_inst(value).or(editor.defining_inst(variable)).expect("it is an alloca");
        after_definition(editor, definition).store(value, variable, align);
        let mut loads_for_phis = HashMap::default();
        for used in Vec::from_iter(editor.uses(value)) {
            let load = match editor.opcode(used.inst) {
                Opcode::Store if editor.operand(used.inst, 1) == variable => continue,
                Opcode::Phi => {
                    *loads_for_phis.entry(editor.targets(used.inst)[used.index as usize]).or_insert_with_key(|&from| {
                        editor.before(editor.last(from).expect("it has a terminator")).load(ty, variable, align)
                    })
                }
                _ => editor.before(used.inst).load(ty, variable, align),
            };
            editor.set_operand(used.inst, used.index as usize, load);
        }
        variable
    }

    /// Repeats in the frame each store to `variable` that a suspension may follow, and undoes that at `landings`.
    fn mirror(&mut self, variable: Value, landings: &[Block]) -> Result<()> {
        let (Allocation { ty, align, .. }, _) = fixed_allocation(self.editor, variable).expect("it was analysed");
        let types = &self.editor.module().types;
        let field_align = types.align(ty).min(HEAP_ALIGN);
        let address = self.field(types.size(ty), field_align)?;
        let mut is_stored_before = false;
        for store in Vec::from_iter(self.editor.uses(variable).map(|used| used.inst)) {
            let block = self.editor.block_of(store);
            if self.editor.opcode(store) != Opcode::Store || !self.may_suspend(block) {
            } else if self.has_frame(block) {
                let value = self.editor.operand(store, 0);
                self.editor.after(store).store(value, address, field_align);
            } else {
                is_stored_before = true;
            }
        }
        if is_stored_before {
            let value = self.at_beginning().load(ty, variable, align);
            self.editor.store(value, address, field_align);
        }
        for &landing in landings {
            let value = self.editor.at(Position::Start(landing)).load(ty, address, field_align);
            self.editor.store(value, variable, align);
        }
        Ok(())
    }
}
