//! `__builtin_setjmp` and `__builtin_longjmp`.

use super::Select;
use crate::machine::*;
use pilaster_ir::{Type, Value};

impl Select<'_> {
    /// The front end has stored the frame and stack pointers in the buffer's first and third words.
    pub(super) fn set_jump(&mut self, dst: Reg, buffer: Value) {
        let (resume, done, frame) = (self.inner_block(0.0), self.inner_block(1.0), &mut self.out.frame);
        (frame.returns_twice, frame.dynamic) = (true, true);
        let (memory, address) = (self.memory(buffer), self.lea(resume.into()));
        self.store_register(address, Type::PTR, memory.plus(8));
        if self.target.has_shadow_stack {
            // xor %ecx, %ecx; rdsspq %rcx; mov %rcx, 24(%rax)
            const SAVE_SHADOW: &[u8] = &[0x31, 0xc9, 0xf3, 0x48, 0x0f, 0x1e, 0xc9, 0x48, 0x89, 0x48, 0x18];
            self.move_into(Reg::RAX, buffer);
            self.bytes(SAVE_SHADOW, Reg::RAX.bit(), Reg::RCX.bit());
        }
        self.emit(Row::of(Op::Nop).writes(RegSet::ALL.without(RegSet::STACK)));
        self.edges([resume]);
        self.set_number(dst, 0);
        self.label(done);
        self.aside(resume, |this| {
            if this.target.tracks_branches {
                this.emit(Row::of(Op::Endbr64));
            }
            this.set_number(dst, 1);
            this.jump(Condition::Always, done);
        });
    }

    pub(super) fn long_jump(&mut self, buffer: Value) {
        // mov (%rax), %rbp; mov 16(%rax), %rsp; jmp *8(%rax). No allocated code may run after the first.
        const RESUME: &[u8] = &[0x48, 0x8b, 0x28, 0x48, 0x8b, 0x60, 0x10, 0xff, 0x60, 0x08];
        // Pops the shadow stack, if there is one, back to where it was:
        // xor %ecx, %ecx; rdsspq %rcx; test %rcx, %rcx; jz 2f; mov $1, %edx
        // 1: cmp 24(%rax), %rcx; jae 2f; incsspq %rdx; add $8, %rcx; jmp 1b; 2:
        const POP_SHADOW: &[u8] = &[
            0x31, 0xc9, 0xf3, 0x48, 0x0f, 0x1e, 0xc9, 0x48, 0x85, 0xc9, 0x74, 0x16, 0xba, 1, 0, 0, 0, 0x48, 0x3b, 0x48,
            0x18, 0x73, 0x0b, 0xf3, 0x48, 0x0f, 0xae, 0xea, 0x48, 0x83, 0xc1, 0x08, 0xeb, 0xef,
        ];
        self.move_into(Reg::RAX, buffer);
        let code = [if self.target.has_shadow_stack { POP_SHADOW } else { &[] }, RESUME].concat();
        self.bytes(&code, Reg::RAX.bit(), RegSet::NONE);
    }
}
