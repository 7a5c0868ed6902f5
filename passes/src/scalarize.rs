//! Takes vector operations apart into one operation for each lane. Both passes are linear.

use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Lanes of a vector that is taken apart.
const MAX_LANES: u32 = 256;

type Lanes = SmallVec<[Value; 8]>;

/// A vector with `value` in each of its lanes.
pub fn splat<'m>(out: &mut impl Build<'m>, value: Value, lanes: u32) -> Value {
    let module = out.module();
    let ty = module.types.vector(out.ty(value), lanes);
    if let Some(constant) = out.function().as_constant(module, value) {
        return out.constant(module.splat(ty, constant));
    }
    let unused = out.poison(ty);
    let first = out.insert_lane(unused, value, 0);
    out.shuffle(first, unused, &alloc::vec![0; lanes as usize])
}

struct Scalarizer<'m, 'f> {
    editor: Editor<'m, 'f>,
    lanes: HashMap<Value, Lanes>,
}

/// Splits arithmetic, comparisons, casts, selects, phis and lane operations. A vector is put together again for the
/// rows that need one, such as stores and calls.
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

fn lane_count(module: &Module, ty: Type) -> Option<u32> {
    match *module.types.kind(ty) {
        TypeKind::Vector { scalable: false, .. } => module.types.as_vector(ty).map(|vector| vector.1),
        _ => None,
    }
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

/// Expands the masked loads, stores, gathers and scatters that the target lacks. A lane that is off is never touched.
pub fn masked_accesses(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, has_masks) = (context.module, context.vectors().has_masked_access);
    let rows = Vec::from_iter(function.insts().filter_map(|inst| {
        let access = MaskedAccess::of(module, function, inst)?;
        let is_native = has_masks
            && matches!(access.intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore)
            && matches!(module.types.bits(access.element), 32 | 64);
        (!is_native || function.is_constant(access.mask)).then_some((inst, access))
    }));
    if rows.is_empty() {
        return false;
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    for (inst, access) in rows.into_iter().rev() {
        editor.before(inst);
        let result = access.expand(&mut editor, inst);
        editor.replace(inst, result);
    }
    editor.commit();
    true
}

struct MaskedAccess {
    intrinsic: Intrinsic,
    is_load: bool,
    address: Value,
    mask: Value,
    /// What is stored, or what the lanes that are off yield.
    data: Value,
    element: Type,
    lanes: u32,
    align: Align,
}

impl MaskedAccess {
    fn of(module: &Module, function: &Function, inst: Inst) -> Option<Self> {
        use Intrinsic::*;
        let intrinsic = function.intrinsic(inst).filter(|_| function.opcode(inst) == Opcode::Call)?;
        let (is_load, address, mask, data) = match (intrinsic, function.operands(inst)) {
            (MaskedLoad | MaskedGather | MaskedExpandLoad, &[address, mask, data, _]) => (true, address, mask, data),
            (MaskedStore | MaskedScatter | MaskedCompressStore, &[data, address, mask, _]) => {
                (false, address, mask, data)
            }
            _ => return None,
        };
        let (types, ty) = (&module.types, function.ty(data));
        let (element, lanes) = (types.scalar(ty), lane_count(module, ty).filter(|&lanes| lanes <= MAX_LANES)?);
        let align = crate::alias::argument_align(module, function.detail(inst), usize::from(!is_load));
        (types.bits(element) == 8 * types.size(element)).then_some(Self {
            intrinsic,
            is_load,
            address,
            mask,
            data,
            element,
            lanes,
            align,
        })
    }

    /// Returns what was loaded, if anything.
    fn expand(&self, editor: &mut Editor<'_, '_>, inst: Inst) -> Value {
        use Intrinsic::*;
        let module = editor.module();
        let known = |editor: &Editor<'_, '_>, lane: u32| {
            let bit = module.element(editor.as_constant(module, self.mask)?, lane.into())?;
            if let ConstantKind::Int(bit) = module.constants[bit].kind { Some(bit != 0) } else { None }
        };
        let (is_gather, is_packed) = (
            matches!(self.intrinsic, MaskedGather | MaskedScatter),
            matches!(self.intrinsic, MaskedExpandLoad | MaskedCompressStore),
        );
        if !is_gather && (0..self.lanes).all(|lane| known(editor, lane) == Some(true)) {
            if self.is_load {
                return editor.load(editor.ty(self.data), self.address, self.align);
            }
            editor.store(self.data, self.address, self.align);
            return self.data;
        }
        let align = if is_gather { self.align } else { self.align.at_offset(module.types.size(self.element)) };
        let (mut vector, mut taken) = (self.data, editor.int(Type::I64, 0));
        let mut block = editor.block_of(inst);
        let rest = (0..self.lanes).any(|lane| known(editor, lane).is_none()).then(|| {
            let rest = editor.split_before(inst);
            editor.erase(editor.terminator(block));
            editor.position = Position::End(block);
            rest
        });
        for lane in 0..self.lanes {
            let is_on = match known(editor, lane) {
                Some(false) => continue,
                Some(true) => editor.int(Type::I1, 1),
                None => editor.extract_lane(self.mask, lane),
            };
            let branch = known(editor, lane).is_none().then(|| {
                let (join, taken) = (editor.add_block_after(block), editor.add_block_after(block));
                editor.cond_br(is_on, taken, join);
                editor.position = Position::End(taken);
                (taken, join)
            });
            let index = if is_packed { taken } else { editor.int(Type::I64, lane.into()) };
            let address = match is_gather {
                true => editor.extract_lane(self.address, lane),
                false => editor.element_address(self.element, self.address, index),
            };
            let before = vector;
            if self.is_load {
                let value = editor.load(self.element, address, align);
                vector = editor.insert_lane(vector, value, lane);
            } else {
                let value = editor.extract_lane(vector, lane);
                editor.store(value, address, align);
            }
            if let Some((taken, join)) = branch {
                editor.br(join);
                editor.position = Position::End(join);
                if self.is_load {
                    vector = editor.phi(editor.ty(vector), &[vector, before], &[taken, block]);
                }
                block = join;
            }
            if is_packed {
                let one = editor.cast(Opcode::ZExt, is_on, Type::I64);
                taken = editor.binary(Opcode::Add, taken, one);
            }
        }
        rest.into_iter().for_each(|rest| editor.br(rest));
        vector
    }
}
