//! Expands the masked loads, stores, gathers and scatters that the target lacks. A lane that is off is never touched.
//! Linear.

use super::{MAX_LANES, lane_count};
use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::*;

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
