//! Makes and unmakes the frame, telling the unwinder of each step.

use super::Encoder;
use crate::call_frame::FrameRule;
use crate::machine::{Block, MachineFunction, Op, Reg, Rm, Row, Size};

/// Up to this many pages of a frame are touched without a loop.
const MAX_UNROLLED_PROBES: i32 = 3;

impl Encoder {
    pub(super) fn start(&mut self, function: &MachineFunction) {
        if function.frame.branch_target {
            self.code.put(&Row::of(Op::Endbr64));
        }
        self.code.split_vectors(function.frame.upper_halves);
        self.framed = !function.frame.deferred;
        if self.framed {
            self.prologue(function);
        }
    }

    pub(super) fn enter(&mut self, function: &MachineFunction) {
        self.rule(FrameRule::Remember);
        self.framed = true;
        self.prologue(function);
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn label(&mut self, function: &MachineFunction, block: Block) {
        self.code.label(block, &function.blocks[block]);
        if function.blocks[block].frameless && core::mem::take(&mut self.framed) {
            self.rule(FrameRule::Restore);
        }
    }

    fn prologue(&mut self, function: &MachineFunction) {
        let mut depth = 8;
        if self.frame.has_pointer {
            depth += 8;
            self.code.in_opcode(Op::Push, Reg::RBP);
            self.rule(FrameRule::Depth(depth));
            self.rule(FrameRule::Saved(Reg::RBP.dwarf_number(), depth));
            self.code.extend(&MOV_RBP_RSP);
            self.rule(FrameRule::Base(Reg::RBP.dwarf_number()));
        }
        let first_push = depth;
        for register in self.frame.pushed.iter() {
            depth += 8;
            self.code.in_opcode(Op::Push, register);
            self.stack_moved(depth);
        }
        self.reserve(function);
        for (register, count) in self.frame.pushed.iter().zip(1..) {
            self.rule(FrameRule::Saved(register.dwarf_number(), first_push + 8 * count));
        }
        if let Some(align) = function.frame.realign.filter(|_| self.frame.has_pointer) {
            self.on_stack_pointer(Op::AndImm, -(align.bytes() as i32));
        }
        for (register, depth, size, address) in self.frame.vector_saves(function) {
            self.code.put(&Row::new(Op::Storeups, size).a(register).rm(address));
            self.rule(FrameRule::Saved(register.dwarf_number(), depth));
        }
    }

    /// Lowers the stack pointer past the slots, never skipping a guard page.
    fn reserve(&mut self, function: &MachineFunction) {
        let (mut depth, bottom) = (self.frame.pushed_depth, self.frame.pushed_depth + self.frame.reserved);
        if let Some(interval) = function.frame.probe_interval {
            let pages = self.frame.reserved / interval;
            if pages > MAX_UNROLLED_PROBES {
                depth += pages * interval;
                self.probe_in_loop(interval, pages * interval, depth);
            }
            while bottom - depth >= interval {
                depth += interval;
                self.on_stack_pointer(Op::SubImm, interval);
                self.stack_moved(depth);
                self.touch_stack();
            }
        }
        if bottom > depth {
            self.on_stack_pointer(Op::SubImm, bottom - depth);
            self.stack_moved(bottom);
        }
    }

    /// `r11` holds the end. Some conventions pass or preserve a value in it, which waits at the top of the new space.
    fn probe_in_loop(&mut self, interval: i32, distance: i32, final_depth: i32) {
        self.code.in_opcode(Op::Push, Reg::R11);
        self.stack_moved(final_depth - distance + 8);
        self.code.put(&Row::new(Op::Lea, Size::B8).dst(Reg::R11).rm(Rm::at(Reg::RSP).plus(8 - distance)));
        if !self.frame.has_pointer {
            self.rule(FrameRule::BaseAndDepth(Reg::R11.dwarf_number(), final_depth));
        }
        self.probe_down_to(Reg::R11, interval);
        if !self.frame.has_pointer {
            self.rule(FrameRule::Base(Reg::RSP.dwarf_number()));
        }
        self.code.put(&Row::new(Op::Mov, Size::B8).dst(Reg::R11).rm(Rm::at(Reg::RSP).plus(distance - 8)));
    }

    pub(super) fn probe_to(&mut self, function: &MachineFunction, end: Reg) {
        self.probe_down_to(end, function.frame.probe_interval.expect("only a function with probes has such a row"));
    }

    fn probe_down_to(&mut self, end: Reg, interval: i32) {
        let start = self.code.here().offset;
        self.touch_stack();
        self.on_stack_pointer(Op::SubImm, interval);
        self.code.put(&Row::new(Op::Cmp, Size::B8).a(Reg::RSP).rm(end));
        let distance = start.wrapping_sub(self.code.here().offset + 2);
        self.code.extend(&[JUMP_IF_ABOVE, distance as u8]);
        self.code.copy(Size::B8, Reg::RSP, end);
        self.touch_stack();
    }

    fn touch_stack(&mut self) {
        self.code.put(&Row::of(Op::OrImm).rm(Rm::at(Reg::RSP)));
    }

    pub(super) fn epilogue(&mut self, function: &MachineFunction) {
        for (register, _, size, address) in self.frame.vector_saves(function) {
            self.code.put(&Row::new(Op::Movups, size).dst(register).rm(address));
        }
        let (pushed, reserved, mut depth) = (self.frame.pushed, self.frame.reserved, self.frame.pushed_depth);
        let has_moved = self.frame.has_pointer && (function.frame.dynamic || function.frame.realign.is_some());
        if self.frame.has_pointer && pushed.count() == 0 && (has_moved || reserved != 0) {
            self.code.in_opcode(Op::Leave, Reg::NONE);
            return self.rule(FrameRule::BaseAndDepth(Reg::RSP.dwarf_number(), 8));
        }
        if has_moved {
            self.code.put(&Row::new(Op::Lea, Size::B8).dst(Reg::RSP).rm(Rm::INCOMING.plus(-depth)));
        } else if reserved != 0 {
            self.on_stack_pointer(Op::AddImm, reserved);
            self.stack_moved(depth);
        }
        let mut left = pushed;
        while let Some(register) = left.last() {
            left = left.without(register.bit());
            depth -= 8;
            self.pop(register);
            self.stack_moved(depth);
        }
        if self.frame.has_pointer {
            self.pop(Reg::RBP);
            self.rule(FrameRule::BaseAndDepth(Reg::RSP.dwarf_number(), 8));
        }
    }

    fn pop(&mut self, register: Reg) {
        self.code.in_opcode(Op::Pop, register);
    }

    fn on_stack_pointer(&mut self, op: Op, amount: i32) {
        self.code.put(&Row::new(op, Size::B8).rm(Reg::RSP).imm(amount));
    }

    fn stack_moved(&mut self, depth: i32) {
        if !self.frame.has_pointer {
            self.rule(FrameRule::Depth(depth));
        }
    }

    #[inline]
    pub(super) fn rule(&mut self, rule: FrameRule) {
        self.unwind.add(self.code.here(), rule);
    }
}

/// In the one of its two encodings that debuggers and profilers look for.
const MOV_RBP_RSP: [u8; 3] = [0x48, 0x89, 0xe5];
const JUMP_IF_ABOVE: u8 = 0x77;
