//! Calls, and the ways out of a function.

use super::Encoder;
use super::code::Code;
use crate::abi::{UPPER_HALVES, upper_half};
use crate::call_frame::FrameRule;
use crate::machine::{MachineFunction, Op, Reg, RegSet, Rm, RmKind, Row, Size, Via};
use crate::object::Symbol;
use object::elf;
use pilaster_ir::{Result, bail};

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;

impl Encoder {
    /// The row's immediate counts its 512-bit results.
    #[inline]
    pub(super) fn call(&mut self, row: &Row) {
        if self.frame.uses_upper_halves && row.writes.contains(RegSet::VECTOR) {
            self.clear_upper_halves(row);
        }
        self.code.join_vectors(row.reads);
        let start = self.code.here();
        self.code.transfer(CALL, Op::CallIndirect, row.rm);
        self.call_sites.add(start, self.code.here());
        if let Some(blob) = self.awaited_statepoint.take() {
            self.statepoints.push((blob, self.code.here()));
        }
        (0..row.imm as usize).for_each(|number| self.code.split_vectors(upper_half(number).bit()));
    }

    /// A return or a tail call.
    pub(super) fn leave(&mut self, function: &MachineFunction, row: &Row) {
        if self.frame.uses_upper_halves && !function.frame.preserved.intersects(RegSet::VECTOR) {
            self.clear_upper_halves(row);
        }
        let has_frame = self.framed && self.frame.pushed_depth + self.frame.reserved > 8;
        let code_follows = has_frame && !function.rows.last().is_some_and(|last| core::ptr::eq(last, row));
        if code_follows {
            self.rule(FrameRule::Remember);
        }
        if self.framed {
            self.epilogue(function);
        }
        self.code.join_vectors(row.reads);
        if row.op == Op::Return {
            self.wipe(function, row.reads);
        }
        match function.frame.return_thunk {
            _ if row.op == Op::TailCall => self.code.transfer(JUMP, Op::JumpIndirect, row.rm),
            Some(thunk) => self.code.direct(JUMP, thunk, 0),
            None => self.code.in_opcode(Op::Ret, Reg::NONE),
        }
        if code_follows {
            self.rule(FrameRule::Restore);
        }
    }

    #[inline]
    fn wipe(&mut self, function: &MachineFunction, results: RegSet) {
        /// `fldz` and `fstp %st`. The two deepest registers are left out: results may need the room, and no code fills them.
        const X87_STEPS: [[[u8; 2]; 6]; 2] = [[[0xd9, 0xee]; 6], [[0xdd, 0xd8]; 6]];
        let spared = function.frame.preserved | RegSet::STACK | results.without(UPPER_HALVES);
        function.frame.wiped.without(spared).iter().for_each(|register| self.code.zero(register));
        if function.frame.wipes_x87 {
            self.code.extend(X87_STEPS.as_flattened().as_flattened());
        }
    }

    fn clear_upper_halves(&mut self, row: &Row) {
        let passes_one = row.size == Size::B32;
        if !passes_one {
            self.code.put(&Row::of(Op::Vzeroupper));
        }
    }

    /// Linkers rewrite these sequences, so every byte is as the psABI gives it.
    pub(super) fn thread_lookup(&mut self, function: &MachineFunction, row: &Row) -> Result<()> {
        let (Some(variable), Some(routine)) = (row.rm.as_symbol(), function.thread_lookup) else {
            bail!("a thread-local lookup lacks its variable or its routine");
        };
        let padding: &[u8] = if routine.via == Via::Got { &[0x66, 0x48] } else { &[0x66, 0x66, 0x48] };
        let (lea, kind, padding): (&[u8], _, &[u8]) = match row.op {
            Op::ThreadAddress => (&[0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0], elf::R_X86_64_TLSGD, padding),
            _ => (&[0x48, 0x8d, 0x3d, 0, 0, 0, 0], elf::R_X86_64_TLSLD, &[]),
        };
        self.code.extend(lea);
        self.code.relocate(4, kind, variable, -4);
        self.code.extend(padding);
        self.code.transfer(CALL, Op::CallIndirect, routine);
        Ok(())
    }
}

impl Code {
    /// `vinsertf64x4` for each upper half of a 512-bit register among `registers`.
    #[inline]
    fn join_vectors(&mut self, registers: RegSet) {
        for number in (registers & UPPER_HALVES).iter().map(|half| half.code() & 7) {
            self.extend(&[0x62, 0xd3, 0xfd ^ number << 3, 0x48, 0x1a, 0xc0 | number << 3 | number, 1]);
        }
    }

    /// `vextractf64x4` into each of `halves`.
    #[inline]
    pub(super) fn split_vectors(&mut self, halves: RegSet) {
        for number in halves.iter().map(|half| half.code() & 7) {
            self.extend(&[0x62, 0xd3, 0xfd, 0x48, 0x1b, 0xc0 | number << 3 | number, 1]);
        }
    }

    #[inline]
    fn transfer(&mut self, direct: u8, indirect: Op, target: Rm) {
        match target.as_symbol() {
            Some(symbol) if target.via == Via::Direct && target.kind != RmKind::Data => {
                self.direct(direct, symbol, target.offset);
            }
            _ => self.put(&Row::of(indirect).rm(target)),
        }
    }

    #[inline]
    fn direct(&mut self, opcode: u8, target: Symbol, offset: i32) {
        self.write(|out| {
            out.byte(opcode);
            out.field(0, 4);
        });
        self.relocate(4, elf::R_X86_64_PLT32, target, i64::from(offset) - 4);
    }
}
