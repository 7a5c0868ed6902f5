//! What the optimizer may know of the processor.

use crate::Features;
use crate::policy::without_vectors;
use pilaster_ir::{Attributes, Module, Vectors};

/// Whether a function with these attributes has the feature that LLVM calls `name`.
pub fn implies_feature(module: &Module, attributes: &Attributes, name: &[u8]) -> bool {
    match name {
        b"cmov" | b"cx8" | b"fxsr" | b"mmx" | b"sse" | b"sse2" | b"x87" => true,
        // The back end does not tell these extensions apart.
        _ if name.starts_with(b"avx512") || name.starts_with(b"avx10") => false,
        _ => {
            let wanted = Features::NONE.apply(&[b"+", name].concat());
            wanted != Features::NONE && Features::of_function(module, attributes).is_ok_and(|own| own.contains(wanted))
        }
    }
}

/// What the vectors of a function with these attributes can do.
pub fn vectors(module: &Module, attributes: &Attributes) -> Vectors {
    let features = Features::of_function(module, attributes).unwrap_or(Features::NONE);
    let register_bits = if features.contains(Features::AVX2) { 256 } else { 128 };
    Vectors {
        register_bits: if without_vectors(module, attributes).is_some() { 0 } else { register_bits },
        has_all_lane_widths: features.contains(Features::SSE41),
        shuffles_bytes: features.contains(Features::SSSE3),
        shifts_lanes_apart: features.contains(Features::AVX2),
        has_masked_access: features.contains(Features::AVX),
        fuses: features.contains(Features::FMA),
    }
}
