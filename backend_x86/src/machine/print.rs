//! A compact text form of machine functions, for debugging.

use super::{Condition, Form, MachineFunction, Op, Reg, RegSet, Rm, RmKind, Row, Segment, Via};
use core::fmt::{Display, Formatter, Result};

impl Display for Reg {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        const NAMES: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
        match (self.as_virtual(), NAMES.get(self.index())) {
            (Some(value), _) => write!(out, "%{}", value.number()),
            _ if !self.is_some() => out.write_str("_"),
            (_, Some(name)) => out.write_str(name),
            _ => write!(out, "{}{}", if self.is_vector() { "xmm" } else { "r" }, self.code()),
        }
    }
}

impl Display for RegSet {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let all_vectors = self.contains(RegSet::VECTOR);
        self.without(RegSet::VECTOR.when(all_vectors)).iter().try_for_each(|register| write!(out, " {register}"))?;
        out.write_str(if all_vectors { " xmm*" } else { "" })
    }
}

impl Display for Rm {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        match (self.kind, self.as_block(), self.as_slot(), self.as_symbol()) {
            (RmKind::Register, ..) => return self.base.fmt(out),
            (_, Some(block), ..) => return write!(out, "b{}", block.number()),
            (_, _, Some(slot), _) => write!(out, "[s{} ", slot.number())?,
            (.., Some(symbol)) => write!(out, "[{symbol:?} ")?,
            (RmKind::Incoming, ..) => out.write_str("[incoming ")?,
            _ => out.write_str("[")?,
        }
        if self.via != Via::Direct {
            write!(out, "{:?} ", self.via)?;
        }
        if self.segment != Segment::None {
            write!(out, "{:?} ", self.segment)?;
        }
        if self.base.is_some() {
            write!(out, "{} ", self.base)?;
        }
        if self.index.is_some() {
            write!(out, "{}*{} ", self.index, 1 << self.shift)?;
        }
        write!(out, "{:+}]", self.offset)
    }
}

impl Display for Row {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        if self.dst.is_some() {
            write!(out, "{} = ", self.dst)?;
        }
        write!(out, "{:?}.{}", self.op, self.size.bytes())?;
        if self.condition != Condition::Always {
            write!(out, " {:?}", self.condition)?;
        }
        [self.a, self.b].iter().filter(|source| source.is_some()).try_for_each(|source| write!(out, " {source}"))?;
        if self.rm.kind != RmKind::None {
            write!(out, " {}", self.rm)?;
        }
        if self.op == Op::Constant {
            write!(out, " {}", self.constant_value())?;
        } else if self.imm != 0 || self.op.form().intersects(Form::IMM_BYTE | Form::IMM_SIZED) {
            write!(out, " {}", self.imm)?;
        }
        for (name, registers) in [("reads", self.reads), ("writes", self.writes)] {
            if registers != RegSet::NONE {
                write!(out, "; {name}{registers}")?;
            }
        }
        Ok(())
    }
}

impl Display for MachineFunction {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        for (index, row) in self.rows.iter().enumerate() {
            match row.op {
                Op::Label => write!(out, "{}: {}", row.rm, self.blocks[row.block()].frequency)?,
                Op::Edges => {
                    write!(out, "{index:6}  Edges")?;
                    self.table(row.table()).iter().try_for_each(|block| write!(out, " b{}", block.number()))?;
                }
                _ => write!(out, "{index:6}  {row}")?,
            }
            out.write_str("\n")?;
        }
        Ok(())
    }
}
