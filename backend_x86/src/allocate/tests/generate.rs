//! Random machine functions that keep the selector's rules.

use crate::Features;
use crate::machine::{Block, Class, Condition, Goal, MachineFunction, Op, Reg, RegSet, Rm, Row, Size};
use pilaster_ir::Align;

use alloc::vec::Vec;

const ARGUMENTS: [Reg; 6] = [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9];

struct Generator {
    random: fastrand::Rng,
    /// Whether every bit that a row reads is specified.
    defined: bool,
    function: MachineFunction,
    /// The values that rows may name, of the two kinds.
    integers: Vec<Reg>,
    floats: Vec<Reg>,
    blocks: Vec<Block>,
    pads: Vec<Block>,
}

pub fn function(seed: u64, goal: Goal, defined: bool) -> MachineFunction {
    let function = MachineFunction { goal, ..MachineFunction::default() };
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        defined,
        function,
        integers: Vec::new(),
        floats: Vec::new(),
        blocks: Vec::new(),
        pads: Vec::new(),
    };
    generator.fill();
    generator.function
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.usize(..limit)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn push(&mut self, row: Row) {
        self.function.rows.push(row);
    }

    fn pool(&mut self, class: Class) -> &mut Vec<Reg> {
        if class == Class::Int { &mut self.integers } else { &mut self.floats }
    }

    fn source(&mut self, class: Class) -> Reg {
        let pool = self.pool(class).clone();
        self.pick(&pool)
    }

    /// Either an old value to write again, or a new one that takes an old one's place.
    fn result(&mut self, class: Class) -> Reg {
        let count = self.pool(class).len();
        let index = self.below(count);
        if self.below(3) == 0 {
            self.pool(class)[index] = self.function.add_register(class);
        }
        self.pool(class)[index]
    }

    fn address(&mut self) -> Rm {
        let address = Rm::at(self.source(Class::Int));
        if self.below(2) == 0 { address.indexed(self.source(Class::Int), 2) } else { address }
    }

    fn target(&mut self) -> Block {
        let block = self.pick(&self.blocks.clone());
        self.function.blocks[block].entered = true;
        block
    }

    fn label(&mut self, block: Block) {
        self.function.blocks[block].frequency = self.pick(&[0.0, 0.01, 0.5, 1.0, 8.0, 64.0]);
        self.push(Row::label(block));
    }

    fn fill(&mut self) {
        self.function.features = Features::AVX.when(self.below(4) == 0);
        self.function.frame.frame_pointer = self.below(2) == 0;
        self.function.frame.returns_twice = self.below(16) == 0;
        self.function.frame.preserved = RegSet::CALLEE_SAVED;
        let entry = self.function.add_block();
        self.blocks = (0..=self.below(10)).map(|_| self.function.add_block()).collect();
        self.pads = (0..self.below(3)).map(|_| self.function.add_block()).collect();
        self.label(entry);
        let most = self.pick(&[3, 24]);
        for index in 0..=self.below(most) {
            let (integer, float) = (self.function.add_register(Class::Int), self.function.add_register(Class::Float));
            self.integers.push(integer);
            self.floats.push(float);
            if let Some(&argument) = ARGUMENTS.get(index) {
                self.push(Row::copy(Size::B8, integer, argument));
                self.push(Row::copy(Size::B8, float, Reg::xmm(index)));
            } else {
                let data = Rm::data(self.function.add_data(&[0; 8], Align::ONE));
                self.push(Row::constant(integer, index as i64));
                self.push(Row::new(Op::Movsd, Size::B8).dst(float).rm(data));
            }
        }
        if self.defined && self.below(2) == 0 {
            self.return_early();
        }
        let shared = (self.integers.clone(), self.floats.clone());
        for block in self.blocks.clone().into_iter().chain(self.pads.clone()) {
            if self.pads.contains(&block) {
                self.end_block(true);
                self.function.blocks[block].entered = true;
                self.function.exceptions.pads.push((block, 0..block.number()));
            }
            self.label(block);
            if self.pads.contains(&block) {
                self.receive(&[Reg::RAX, Reg::RDX]);
            }
            (0..self.below(2 + most / 2)).for_each(|_| self.instruction());
            self.end_block(false);
            // New values mostly stay in their block. The others are undefined on some paths.
            if self.defined || self.below(4) != 0 {
                (self.integers, self.floats) = shared.clone();
            }
        }
        self.end_block(true);
    }

    /// A quick way out that needs no frame, for shrink-wrapping to find.
    fn return_early(&mut self) {
        let (subject, rest) = (self.source(Class::Int), self.blocks[0]);
        self.function.blocks[rest].entered = true;
        self.push(Row::new(Op::TestImm, Size::B4).rm(subject).imm(1));
        self.push(Row::jump(rest).condition(Condition::NotEqual));
        self.send(&[Reg::RAX]);
        self.push(Row::of(Op::Return).reads(Reg::RAX.bit()));
    }

    fn copy_size(&mut self) -> Size {
        if self.defined { Size::B8 } else { self.pick(&[Size::B4, Size::B8]) }
    }

    fn send(&mut self, registers: &[Reg]) {
        for &register in registers {
            let source = self.source(if register.is_vector() { Class::Float } else { Class::Int });
            let size = self.copy_size();
            self.push(Row::copy(size, register, source));
        }
    }

    fn receive(&mut self, registers: &[Reg]) {
        for &register in registers {
            let result = self.result(if register.is_vector() { Class::Float } else { Class::Int });
            self.push(Row::copy(Size::B8, result, register));
        }
    }

    fn instruction(&mut self) {
        let size = self.pick(&[Size::B4, Size::B4, Size::B8]);
        let (a, b, x, y) =
            (self.source(Class::Int), self.source(Class::Int), self.source(Class::Float), self.source(Class::Float));
        let operand = if self.below(3) == 0 { self.address() } else { b.into() };
        let row = match self.below(18) {
            0..3 => Row::new(self.pick(&[Op::Add, Op::Sub, Op::And, Op::Imul, Op::Xor]), size).a(a).rm(operand),
            3 => Row::new(self.pick(&[Op::AddImm, Op::SubImm, Op::ShlImm]), size).a(a).imm(3),
            4 => Row::new(self.pick(&[Op::Mov, Op::Movzx8]), size).rm(operand),
            5 | 6 => Row::new(Op::Copy, self.copy_size()).a(a),
            7 if !self.defined && self.below(3) == 0 => Row::of(Op::Undefined),
            7 => self.pick(&[Row::constant(Reg::NONE, -7), Row::constant(Reg::NONE, 0), Row::of(Op::Zero)]),
            8 => {
                let address = self.address();
                return self.push(Row::new(Op::Store, size).a(a).rm(address));
            }
            9 => {
                let dst = self.result(Class::Int);
                self.push(Row::new(Op::Add, size).dst(dst).a(a).rm(operand));
                Row::new(Op::Cmov, size).condition(Condition::Less).a(self.source(Class::Int)).rm(b)
            }
            10 => {
                self.send(&[Reg::RCX]);
                Row::new(Op::ShldCl, size).a(a).b(b).reads(Reg::RCX.bit())
            }
            11 => {
                let pair = RegSet::of(&[Reg::RAX, Reg::RDX]);
                self.send(&[Reg::RAX]);
                self.push(Row::new(Op::SignIntoRdx, size).reads(Reg::RAX.bit()).writes(Reg::RDX.bit()));
                self.push(Row::new(Op::Idiv, size).rm(operand).reads(pair).writes(pair));
                return self.receive(&[Reg::RDX, Reg::RAX]);
            }
            12 => return self.call(operand),
            13 | 14 => {
                let (op, dst) = (self.pick(&[Op::Addsd, Op::Divsd, Op::Xorps]), self.result(Class::Float));
                return self.push(Row::new(op, Size::B8).dst(dst).a(x).rm(y));
            }
            15 => {
                let dst = self.result(Class::Float);
                return self.push(Row::copy(Size::B8, dst, x));
            }
            _ => return self.branch(size, a, operand),
        };
        let dst = self.result(Class::Int);
        self.push(row.dst(dst));
    }

    fn branch(&mut self, size: Size, a: Reg, operand: Rm) {
        let latest =
            self.function.rows.last().map(|row| row.dst).filter(|dst| self.integers.contains(dst)).unwrap_or(a);
        let comparison =
            self.pick(&[Row::new(Op::Cmp, size).a(a).rm(operand), Row::new(Op::Test, size).a(latest).rm(latest)]);
        for _ in 0..=self.below(2) {
            let condition = self.pick(&[Condition::Below, Condition::Equal, Condition::Sign, Condition::Greater]);
            let target = self.target();
            self.push(comparison);
            self.push(Row::jump(target).condition(condition));
        }
    }

    fn call(&mut self, callee: Rm) {
        let arguments = [&ARGUMENTS[..self.below(7)], &[Reg::xmm(0)]].concat();
        self.send(&arguments);
        self.push(
            Row::new(Op::Call, Size::B8)
                .rm(callee)
                .reads(RegSet::of(&arguments))
                .writes(RegSet::ALL.without(RegSet::CALLEE_SAVED)),
        );
        if !self.pads.is_empty() && self.below(2) == 0 {
            let pad = self.pick(&self.pads.clone());
            self.push(Row::of(Op::Unwind).rm(pad));
        }
        self.receive(&[Reg::RAX, Reg::xmm(0)]);
    }

    fn end_block(&mut self, must_leave: bool) {
        match self.below(if must_leave { 4 } else { 9 }) {
            0 => {
                self.send(&[Reg::RAX]);
                self.push(Row::of(Op::Return).reads(Reg::RAX.bit()));
            }
            1 => {
                let targets: Vec<Block> = (0..=self.below(4)).map(|_| self.target()).collect();
                let (table, address) = (self.function.add_table(targets), self.address());
                self.function.tables[table].data_offset = self.pick(&[None, Some(0)]);
                self.push(Row::of(Op::JumpIndirect).rm(address));
                self.push(Row::of(Op::Edges).imm(table.number() as i32));
            }
            2 | 3 => {
                let target = self.target();
                self.push(Row::jump(target));
            }
            _ => {}
        }
    }
}
