//! The flags column: bits that a sweep can mask without looking at the opcode.

/// Declares a set of named bits with the usual operators.
#[macro_export]
macro_rules! bit_set {
    ($(#[$doc:meta])* $visibility:vis $name:ident($bits:ty) { $($(#[$member_doc:meta])* $member:ident = $value:expr;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
        $visibility struct $name(pub $bits);

        impl $name {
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
    /// An instruction's optional flags. [`crate::Opcode::allowed_flags`] says which ones it may have.
    pub Flags(u16) {
        NUW = 1 << 0;
        NSW = 1 << 1;
        EXACT = 1 << 2;
        DISJOINT = 1 << 3;
        NNEG = 1 << 4;
        SAMESIGN = 1 << 5;
        /// Always set together with `NUSW`.
        INBOUNDS = 1 << 6;
        NUSW = 1 << 7;
        NNAN = 1 << 8;
        NINF = 1 << 9;
        NSZ = 1 << 10;
        ARCP = 1 << 11;
        CONTRACT = 1 << 12;
        AFN = 1 << 13;
        REASSOC = 1 << 14;
        VOLATILE = 1 << 15;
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
