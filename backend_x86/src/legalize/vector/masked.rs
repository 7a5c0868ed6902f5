//! Masked loads and stores of every kind. A lane that is off is never touched.

use crate::legalize::rebuild::{Rebuild, Values};
use pilaster_ir::Intrinsic::*;
use pilaster_ir::*;

/// The operands of a masked access.
#[derive(Clone, Copy)]
struct Masked {
    intrinsic: Intrinsic,
    is_load: bool,
    /// What is stored, or what a load yields in the lanes that are off.
    data: Value,
    address: Value,
    mask: Value,
    align: Align,
}

impl Rebuild<'_, '_> {
    pub fn lower_masked(&mut self, intrinsic: Intrinsic, operation: Operation, operands: &[Value]) -> Option<Value> {
        let (module, is_load) = (self.module(), operation.ty != Type::VOID);
        let [address, mask, data] = if is_load { [0, 1, 2] } else { [1, 2, 0] };
        let attributes = module.attributes.of_parameter(module.call_sites[operation.detail.into()].attributes, address);
        let [address, mask, data] = [address, mask, data].map(|index| operands[index]);
        let access =
            Masked { intrinsic, is_load, data, address, mask, align: attributes.align().unwrap_or(Align::ONE) };
        let ty = self.ty(data);
        let is_contiguous = matches!(intrinsic, MaskedLoad | MaskedStore);
        if !matches!(intrinsic, MaskedGather | MaskedScatter) && self.uniform(mask) == Some(-1) {
            let result = self.access(access, data, address, access.align);
            return is_load.then_some(result);
        }
        let result = match is_contiguous && self.is_packed(ty) {
            true => self.access_registers(access, operation, operands[operands.len() - 1]),
            false => None,
        };
        let result = result.unwrap_or_else(|| self.access_lanes(access));
        is_load.then_some(result)
    }

    /// Loads the like of `data`, or stores it.
    fn access(&mut self, access: Masked, data: Value, address: Value, align: Align) -> Value {
        if access.is_load {
            return self.load(self.ty(data), address, align);
        }
        self.store(data, address, align);
        data
    }

    /// Uses the processor's masked moves, if it has them and no register has spare lanes.
    fn access_registers(&mut self, access: Masked, operation: Operation, callee: Value) -> Option<Value> {
        let (ty, register) = (self.ty(access.data), self.register_type(self.ty(access.data)));
        let operation = Operation { ty: if access.is_load { register } else { Type::VOID }, ..operation };
        let (zero, probe) = (self.zero(register), self.poison(self.with_width(register, self.width(ty))));
        let arrange = |address, mask, data| {
            if access.is_load { [address, mask, zero, callee] } else { [data, address, mask, callee] }
        };
        let is_full = self.types.bits(ty).is_multiple_of(self.types.bits(register));
        if !is_full || !self.machine.takes(self.function(), operation, &arrange(access.address, probe, zero)) {
            return None;
        }
        let masks = self.mask_as(access.mask, self.with_width(ty, self.width(ty)));
        let mut results = Values::new();
        for (index, (mask, data)) in (0..).zip(self.parts(masks).into_iter().zip(self.parts(access.data))) {
            let address = self.offset(access.address, index * self.types.size(register) as i64);
            let loaded = self.out.emit(operation, &arrange(address, mask, data), &[]);
            let keeps_zeros = matches!(self.function().def(data), Def::Zero | Def::Undef | Def::Poison);
            results
                .push(loaded.map_or(data, |loaded| if keeps_zeros { loaded } else { self.select(mask, loaded, data) }));
        }
        Some(self.join(ty, &results))
    }

    fn access_lanes(&mut self, access: Masked) -> Value {
        let ty = self.ty(access.data);
        let (element, (enabled, mut lanes)) =
            (self.types.scalar(ty), (self.lanes(access.mask), self.lanes(access.data)));
        let is_scattered = matches!(access.intrinsic, MaskedGather | MaskedScatter);
        let addresses = if is_scattered { self.lanes(access.address) } else { Values::new() };
        let (size, mut next) = (self.types.size(element), access.address);
        let align = if is_scattered { access.align } else { access.align.at_offset(size) };
        for (index, (lane, enabled)) in lanes.iter_mut().zip(enabled).enumerate() {
            let address = match access.intrinsic {
                MaskedGather | MaskedScatter => addresses[index],
                MaskedLoad | MaskedStore => self.offset(access.address, index as i64 * size as i64),
                _ => {
                    let (address, step) = (next, self.cast(Opcode::ZExt, enabled, Type::I64));
                    next = self.element_address(element, address, step);
                    address
                }
            };
            [*lane] = self.when(enabled, [*lane], |this| [this.access(access, *lane, address, align)]);
        }
        if access.is_load { self.join_lanes(ty, &lanes) } else { access.data }
    }
}
