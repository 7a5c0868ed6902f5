//! What a back end tells the passes about its processor.

/// A processor's vector unit, as far as it decides what is worth vectorizing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vectors {
    /// The width of a register that has integer and floating-point lanes, or 0.
    pub register_bits: u32,
    /// Extensions, products, minima, blends and rounding are single instructions for most widths of lanes.
    pub has_all_lane_widths: bool,
    /// One instruction puts a register's bytes in any order.
    pub shuffles_bytes: bool,
    /// Each lane of a shift may have its own count.
    pub shifts_lanes_apart: bool,
    /// Loads and stores of 32-bit and 64-bit lanes take a mask.
    pub has_masked_access: bool,
    /// It has fused multiplication and addition.
    pub fuses: bool,
}
