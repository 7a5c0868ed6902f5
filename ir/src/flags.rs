//! The flags column: bits that a sweep can mask without looking at the opcode.

/// Declares a set of named bits with the usual operators.
#[macro_export]
macro_rules! bit_set {
    ($(#[$doc:meta])* $visibility:vis $name:ident($bits:ty) { $($(#[$member_doc:meta])* $member:ident = $value:expr;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
        $visibility struct $name(#[doc(hidden)] pub $bits);

        impl $name {
            /// The empty set.
            pub const NONE: Self = Self(0);
            $($(#[$member_doc])* pub const $member: Self = Self($value);)*

            /// Whether every bit of `other` is set.
            #[inline(always)]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any bit of `other` is set.
            #[inline(always)]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// These bits, less those of `other`.
            #[inline(always)]
            pub const fn without(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }

            /// These bits if `condition` holds, else none.
            #[inline(always)]
            pub const fn when(self, condition: bool) -> Self {
                if condition { self } else { Self::NONE }
            }
        }

        impl core::ops::BitOr for $name {
            type Output = Self;

            #[inline(always)]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl core::ops::BitOrAssign for $name {
            #[inline(always)]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl core::ops::BitAnd for $name {
            type Output = Self;

            #[inline(always)]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }
    };
}

bit_set! {
    /// An instruction's optional flags. Where one but `VOLATILE` does not hold, the result is poison or less exact.
    pub Flags(u16) {
        /// No unsigned wrap, on `add`, `sub`, `mul`, `shl`, `trunc` and `getelementptr`.
        NUW = 1 << 0;
        /// No signed wrap, on `add`, `sub`, `mul`, `shl` and `trunc`.
        NSW = 1 << 1;
        /// A division or a right shift loses no bit that is set.
        EXACT = 1 << 2;
        /// The operands of `or` have no set bit in common.
        DISJOINT = 1 << 3;
        /// The operand of `zext` or `uitofp` is not negative.
        NNEG = 1 << 4;
        /// The operands of `icmp` have the same sign.
        SAMESIGN = 1 << 5;
        /// A `getelementptr` stays within its object. Always set together with `NUSW`.
        INBOUNDS = 1 << 6;
        /// A `getelementptr` adds its signed offset without unsigned wrap.
        NUSW = 1 << 7;
        /// Neither an operand nor the result is a NaN.
        NNAN = 1 << 8;
        /// Neither an operand nor the result is infinite.
        NINF = 1 << 9;
        /// The sign of a zero does not matter.
        NSZ = 1 << 10;
        /// A division may become a multiplication by the reciprocal.
        ARCP = 1 << 11;
        /// It may be fused with its neighbours, as in a fused multiply-add.
        CONTRACT = 1 << 12;
        /// A function such as `sqrt` or `sin` may be approximated.
        AFN = 1 << 13;
        /// It may be regrouped as if floats were real numbers.
        REASSOC = 1 << 14;
        /// The access to memory happens exactly as written, and in order with other such.
        VOLATILE = 1 << 15;
        /// `NUW` and `NSW`.
        WRAP = 0b11;
        /// What `getelementptr` may have.
        GEP = 0b1100_0001;
        /// All seven fast-math flags.
        FAST = 0x7f00;
        /// The flags whose violation yields poison.
        POISON_GENERATING = 0x03ff;
    }
}

impl Flags {
    /// Each flag's keyword, in the order that LLVM prints them. A keyword that implies others comes before them.
    #[doc(hidden)]
    pub const KEYWORDS: &[(Flags, &str)] = &[
        (Flags::FAST, "fast"),
        (Flags::REASSOC, "reassoc"),
        (Flags::NNAN, "nnan"),
        (Flags::NINF, "ninf"),
        (Flags::NSZ, "nsz"),
        (Flags::ARCP, "arcp"),
        (Flags::CONTRACT, "contract"),
        (Flags::AFN, "afn"),
        (Flags(Flags::INBOUNDS.0 | Flags::NUSW.0), "inbounds"),
        (Flags::NUSW, "nusw"),
        (Flags::NUW, "nuw"),
        (Flags::NSW, "nsw"),
        (Flags::EXACT, "exact"),
        (Flags::DISJOINT, "disjoint"),
        (Flags::NNEG, "nneg"),
        (Flags::SAMESIGN, "samesign"),
        (Flags::VOLATILE, "volatile"),
    ];
}
