//! Splits arithmetic, comparisons, casts, selects, phis and lane operations. A vector is put together again for the
//! rows that need one, such as stores and calls. Linear.

use super::{MAX_LANES, lane_count};
use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::*;

type Lanes = SmallVec<[Value; 8]>;

struct Scalarizer<'m, 'f> {
    editor: Editor<'m, 'f>,
    lanes: HashMap<Value, Lanes>,
}

pub fn operations(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let module = context.module;
    scratch.cfg.compute(function);
    let rows = scratch.cfg.reverse_post_order().iter().flat_map(|&block| function.rows(block));
    let rows = Vec::from_iter(rows.filter(|&inst| is_lanewise(module, function, inst)));
    if rows.is_empty() {
        return false;
    }
    let mut own = Scalarizer { editor: Editor::new(module, function, &mut scratch.edit), lanes: HashMap::default() };
    rows.iter().for_each(|&inst| own.split(inst));
    for &phi in &rows {
        if own.editor.opcode(phi) == Opcode::Phi {
            own.complete(phi);
        }
    }
    rows.iter().for_each(|&inst| own.gather(inst));
    own.editor.commit();
    crate::dce::sweep(module, &mut scratch.dce, function);
    true
}

fn is_lanewise(module: &Module, function: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let lanes = |value: Value| lane_count(module, function.ty(value));
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    let whole = if opcode == ExtractElement { Some(operands[0]) } else { function.dest(inst) };
    let Some(count @ ..=MAX_LANES) = whole.and_then(lanes) else { return false };
    let is_lane = |index| function.as_int(index).is_some_and(|index| (0..count.into()).contains(&index));
    match opcode {
        ExtractElement | InsertElement => is_lane(operands[operands.len() - 1]),
        ShuffleVector => lanes(operands[0]) <= Some(MAX_LANES),
        // Nothing can stand between an `invoke` and the phi that takes its result, nor in front of a `catchswitch`.
        Phi => function.targets(inst).iter().chain([&function.block_of(inst)]).all(|&block| {
            matches!(function.opcode(function.terminator(block)), Br | CondBr | Switch | Ret | Unreachable)
        }),
        BitCast => lanes(operands[0]) == Some(count),
        Call => function.intrinsic(inst).is_some_and(|intrinsic| {
            (Intrinsic::Abs..Intrinsic::ReduceAdd).contains(&intrinsic) && lanes(operands[0]) == Some(count)
        }),
        FNeg | ICmp | FCmp | Select | Freeze | Gep => true,
        _ => matches!(opcode.shape(), Shape::IntBinary | Shape::FloatBinary | Shape::Cast),
    }
}

impl Scalarizer<'_, '_> {
    /// A lane of `value`, or `value` itself if it is a scalar that all lanes share.
    fn lane(&mut self, value: Value, lane: u32) -> Value {
        let module = self.editor.module();
        if lane_count(module, self.editor.ty(value)).is_none() {
            return value;
        }
        let constant = self.editor.as_constant(module, value).and_then(|whole| module.element(whole, lane.into()));
        match (self.lanes.get(&value), constant) {
            (Some(lanes), _) => lanes[lane as usize],
            (_, Some(constant)) => self.editor.constant(constant),
            _ => self.editor.extract_lane(value, lane),
        }
    }

    fn split(&mut self, inst: Inst) {
        let (module, operation) = (self.editor.module(), self.editor.operation(inst));
        let (operands, ty) = (Lanes::from_slice(self.editor.operands(inst)), module.types.scalar(operation.ty));
        let index = self.editor.as_int(operands[operands.len() - 1]);
        let Some(count) = lane_count(module, operation.ty) else { return };
        self.editor.before(inst);
        let lanes = (0..count).map(|lane| match operation.opcode {
            Opcode::Phi => self.editor.compute(Operation { ty, ..operation }, &[]),
            Opcode::InsertElement => self.lane(operands[usize::from(index == Some(lane.into()))], lane),
            Opcode::ShuffleVector => {
                let width = lane_count(module, self.editor.ty(operands[0])).expect("it shuffles vectors");
                match module.indices(operation.detail.into())[lane as usize] {
                    Indices::POISON_LANE => self.editor.poison(ty),
                    source => self.lane(operands[(source / width) as usize], source % width),
                }
            }
            opcode => {
                let operands = Lanes::from_iter(operands.iter().map(|&operand| self.lane(operand, lane)));
                // The attributes of a call may name the vector type.
                let detail = if opcode == Opcode::Call { CallSite::PLAIN.into() } else { operation.detail };
                self.editor.compute(Operation { ty, detail, ..operation }, &operands)
            }
        });
        let lanes = lanes.collect();
        self.lanes.insert(self.editor.dest(inst).expect("it has a result"), lanes);
    }

    fn complete(&mut self, phi: Inst) {
        let own = self.lanes[&self.editor.dest(phi).expect("it has a result")].clone();
        for (scalar, lane) in own.into_iter().zip(0..) {
            let scalar = self.editor.defining_inst(scalar).expect("it is a phi");
            for index in 0..self.editor.operands(phi).len() {
                let (value, source) = (self.editor.operand(phi, index), self.editor.targets(phi)[index]);
                // Two edges from one block must carry one value.
                let known = self.editor.incoming_index(scalar, source).map(|entry| self.editor.operand(scalar, entry));
                self.editor.before(self.editor.terminator(source));
                let value = known.unwrap_or_else(|| self.lane(value, lane));
                self.editor.push_entry(scalar, value, source);
            }
        }
    }

    /// Replaces a row by its lanes. What puts them together is swept if nothing needs it.
    fn gather(&mut self, inst: Inst) {
        let value = self.editor.dest(inst).expect("it has a result");
        let replacement = if self.editor.opcode(inst) == Opcode::ExtractElement {
            let (vector, index) = (self.editor.operand(inst, 0), self.editor.as_int(self.editor.operand(inst, 1)));
            let Some((lanes, index)) = self.lanes.get(&vector).zip(index) else { return };
            lanes[index as usize]
        } else {
            let ty = self.editor.ty(value);
            let empty = self.editor.after(inst).poison(ty);
            self.lanes[&value]
                .iter()
                .zip(0..)
                .fold(empty, |vector, (&own, lane)| self.editor.insert_lane(vector, own, lane))
        };
        self.editor.replace_at_commit(value, replacement);
        self.editor.erase(inst);
    }
}
