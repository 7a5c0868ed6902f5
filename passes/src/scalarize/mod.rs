//! The passes that take vectors apart into their lanes.

mod lanes;
mod masked;

pub use lanes::operations;
pub use masked::masked_accesses;

use pilaster_ir::*;

/// Lanes of a vector that is taken apart.
const MAX_LANES: u32 = 256;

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

fn lane_count(module: &Module, ty: Type) -> Option<u32> {
    match *module.types.kind(ty) {
        TypeKind::Vector { scalable: false, .. } => module.types.as_vector(ty).map(|vector| vector.1),
        _ => None,
    }
}
