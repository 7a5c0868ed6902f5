//! The one table of machine instructions.
//!
//! A row of the table gives the opcode as `0xPP_MMMMOO` (mandatory prefix, escape bytes, opcode), then either
//! `/ digit` for the ModRM extension or `+ byte` for a fixed second byte, then its [`Form`].
//!
//! Operands are placed by one rule. ModRM's register field is the digit, else `a` or `b` if the form says
//! so, else `dst`. Its r/m field is `rm` if the row has one, else `dst`. In a VEX encoding `a` goes in `vvvv`
//! unless it is in the register field; with a digit, `dst` goes there and `a` takes the r/m field.

use super::Size;
use pilaster_ir::bit_set;

bit_set! {
    /// How an instruction's operands and size are encoded.
    pub Form(u32) {
        /// The encoder has code for it.
        PSEUDO = 1 << 0;
        /// A size of eight bytes sets REX.W, and one of two bytes adds the operand-size prefix.
        WIDE = 1 << 1;
        /// As `WIDE`, and a size of one byte clears the opcode's low bit.
        SIZED = 1 << 2 | Form::WIDE.0;
        /// REX.W or VEX.W is always set.
        W1 = 1 << 3;
        /// It is encoded with VEX in a function that has AVX. A size of 32 bytes sets VEX.L.
        VECTOR = 1 << 4;
        VEX_ONLY = 1 << 5;
        /// Without VEX, `dst` and `a` are one register.
        TIED = 1 << 6;
        /// `dst` and `a` are one register even with VEX, and `b` goes in `vvvv`.
        ACCUMULATES = 1 << 7;
        /// `a` and a register `rm` can be exchanged.
        COMMUTES = 1 << 8;
        FROM_A = 1 << 9;
        FROM_B = 1 << 10;
        /// A register in the r/m field is a byte register, whatever the size.
        BYTE_RM = 1 << 11;
        IMM_BYTE = 1 << 12;
        /// The immediate has the operand's size, up to four bytes.
        IMM_SIZED = 1 << 13;
        /// An immediate that fits a byte is one, with bit 1 of the opcode set.
        IMM_SHORT = 1 << 14;
        /// `b` is encoded in the high bits of an immediate byte.
        B_IN_IMM = 1 << 15;
        /// The condition is added to the opcode.
        CONDITIONAL = 1 << 16;
        /// `dst`, or else `a`, is added to the opcode.
        REGISTER_IN_OPCODE = 1 << 17;
        /// It has no ModRM byte, or a fixed one.
        BARE = 1 << 18;
        LOCKED = 1 << 19;
        /// Control never reaches the next row.
        ENDS = 1 << 20;
        /// `dst = a op rm` on vectors.
        BINARY = Form::VECTOR.0 | Form::TIED.0;
        SYMMETRIC = Form::BINARY.0 | Form::COMMUTES.0;
        /// Its memory form is missing or does something else, so `rm` must stay a register.
        REGISTER_RM = 1 << 21;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    pub form: Form,
    /// The mandatory prefix, or zero.
    pub prefix: u8,
    /// 0 for none, then the escapes `0f`, `0f 38` and `0f 3a`, numbered as VEX numbers them.
    pub map: u8,
    pub opcode: u8,
    /// The ModRM extension, or the fixed second byte of a bare instruction.
    pub extension: Option<u8>,
    /// It works on general registers, has a ModRM byte, and has neither a prefix nor a peculiar operand.
    pub is_ordinary: bool,
}

impl Encoding {
    const fn new(code: u32, extension: &[u8], form: Form) -> Encoding {
        let [prefix, first, second, opcode] = code.to_be_bytes();
        let map = match (first, second) {
            (0, 0) => 0,
            (0, 0x0f) => 1,
            (0x0f, 0x38) => 2,
            (0x0f, 0x3a) => 3,
            _ => panic!("not an opcode escape"),
        };
        let ordinary = Form::SIZED.0 | Form::TIED.0 | Form::COMMUTES.0 | Form::FROM_A.0 | Form::BYTE_RM.0;
        let is_ordinary = prefix == 0 && map <= 1 && form.0 & !(ordinary | Form::IMM_SIZED.0 | Form::IMM_SHORT.0) == 0;
        Encoding { form, prefix, map, opcode, extension: extension.first().copied(), is_ordinary }
    }
}

macro_rules! ops {
    ($($(#[$doc:meta])* $op:ident [$code:literal $(/ $digit:literal)? $(+ $second:literal)?] $($form:ident)|*;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[repr(u16)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];
        }

        static ENCODINGS: [Encoding; Op::ALL.len()] =
            [$(Encoding::new($code, &[$($digit)? $($second)?], Form(0 $(| Form::$form.0)*))),*];
    };
}

impl Op {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn encoding(self) -> &'static Encoding {
        &ENCODINGS[self as usize]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn form(self) -> Form {
        self.encoding().form
    }

    /// Loads four bytes or more into a vector register, from any address.
    pub fn vector_load(size: Size) -> Op {
        match size {
            Size::B16 | Size::B32 => Op::Movups,
            Size::B8 => Op::Movsd,
            _ => Op::Movss,
        }
    }

    /// Stores four bytes or more from a vector register, to any address.
    pub fn vector_store(size: Size) -> Op {
        match size {
            Size::B16 | Size::B32 => Op::Storeups,
            Size::B8 => Op::Storesd,
            _ => Op::Storess,
        }
    }

    /// Whether a row with a `dst` needs it to be `a`, in a function with or without AVX.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn ties(self, avx: bool) -> bool {
        let form = self.form();
        form.intersects(Form::ACCUMULATES) || (form.intersects(Form::TIED) && !(avx && form.intersects(Form::VECTOR)))
    }
}

ops! {
    // Rows that the encoder expands itself
    /// Starts the block in `rm`.
    Label [0] PSEUDO;
    /// `dst = a`, within one kind of register.
    Copy [0] PSEUDO;
    /// Stores all of `a` to the slot in `rm`. Only allocators make these.
    Spill [0] PSEUDO;
    /// Loads all of `dst` from the slot in `rm`. Only allocators make these.
    Reload [0] PSEUDO;
    /// See [`super::Row::constant`].
    Constant [0] PSEUDO;
    /// Clears `dst`. For a general register it changes flags.
    Zero [0] PSEUDO;
    /// Starts the life of `dst` with no code.
    Undefined [0] PSEUDO;
    /// Keeps `a` alive with no code.
    Keep [0] PSEUDO;
    /// Goes to the block in `rm` if the condition holds.
    Jump [0] PSEUDO;
    /// Lists the blocks that the row before it may have gone to. No code.
    Edges [0] PSEUDO;
    /// The call before it may unwind to the block in `rm`. No code.
    Unwind [0] PSEUDO;
    /// Calls the register, or the address in memory, in `rm`. A symbol reached directly is itself the callee.
    Call [0] PSEUDO;
    /// Leaves the frame, then jumps as `Call` would call. An indirect callee is in a physical register.
    TailCall [0] PSEUDO | ENDS;
    /// Makes the frame, in a function that puts that off.
    Enter [0] PSEUDO;
    Return [0] PSEUDO | ENDS;
    /// Puts the address of the thread-local variable in `rm` in `rax`, by the general-dynamic call.
    ThreadAddress [0] PSEUDO;
    /// Puts the address of the thread-local block that holds the variable in `rm` in `rax`, by the local-dynamic call.
    ThreadBlock [0] PSEUDO;
    /// Lowers the stack pointer to `a`, touching every page on the way.
    ProbeTo [0] PSEUDO;
    /// `dst = a +` the size of the outgoing arguments, times `imm`.
    AboveArguments [0] PSEUDO | TIED;
    /// The blob with the index `imm`.
    Bytes [0] PSEUDO;
    // Integer moves
    Mov [0x8b] SIZED;
    Store [0x89] SIZED | FROM_A;
    StoreImm [0xc7 / 0] SIZED | IMM_SIZED;
    Lea [0x8d] WIDE;
    Movzx8 [0x0fb6] WIDE | BYTE_RM;
    Movzx16 [0x0fb7] WIDE;
    Movsx8 [0x0fbe] WIDE | BYTE_RM;
    Movsx16 [0x0fbf] WIDE;
    Movsx32 [0x63] WIDE;
    Cmov [0x0f40] WIDE | TIED | CONDITIONAL;
    Set [0x0f90 / 0] BYTE_RM | CONDITIONAL;
    Bswap [0x0fc8] WIDE | TIED | REGISTER_IN_OPCODE;
    // Integer arithmetic: `dst = a op rm`, `rm op= a` (To), and `dst = a op imm` or `rm op= imm` (Imm)
    Add [0x03] SIZED | TIED | COMMUTES;
    AddTo [0x01] SIZED | FROM_A;
    AddImm [0x81 / 0] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    Or [0x0b] SIZED | TIED | COMMUTES;
    OrTo [0x09] SIZED | FROM_A;
    OrImm [0x81 / 1] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    Adc [0x13] SIZED | TIED | COMMUTES;
    AdcImm [0x81 / 2] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    Sbb [0x1b] SIZED | TIED;
    SbbImm [0x81 / 3] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    And [0x23] SIZED | TIED | COMMUTES;
    AndTo [0x21] SIZED | FROM_A;
    AndImm [0x81 / 4] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    Sub [0x2b] SIZED | TIED;
    SubTo [0x29] SIZED | FROM_A;
    SubImm [0x81 / 5] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    Xor [0x33] SIZED | TIED | COMMUTES;
    XorTo [0x31] SIZED | FROM_A;
    XorImm [0x81 / 6] SIZED | TIED | IMM_SIZED | IMM_SHORT;
    LockAdd [0x01] SIZED | FROM_A | LOCKED;
    LockOr [0x09] SIZED | FROM_A | LOCKED;
    LockAnd [0x21] SIZED | FROM_A | LOCKED;
    LockSub [0x29] SIZED | FROM_A | LOCKED;
    LockXor [0x31] SIZED | FROM_A | LOCKED;
    LockOrImm [0x81 / 1] SIZED | IMM_SIZED | IMM_SHORT | LOCKED;
    Cmp [0x3b] SIZED | FROM_A;
    CmpTo [0x39] SIZED | FROM_A;
    CmpImm [0x81 / 7] SIZED | IMM_SIZED | IMM_SHORT;
    Test [0x85] SIZED | FROM_A;
    TestImm [0xf7 / 0] SIZED | IMM_SIZED;
    BitTest [0x0fa3] WIDE | FROM_A;
    Not [0xf7 / 2] SIZED | TIED;
    Neg [0xf7 / 3] SIZED | TIED;
    Imul [0x0faf] WIDE | TIED | COMMUTES;
    ImulImm [0x69] WIDE | IMM_SIZED | IMM_SHORT;
    MulWide [0xf7 / 4] SIZED;
    ImulWide [0xf7 / 5] SIZED;
    Div [0xf7 / 6] SIZED;
    Idiv [0xf7 / 7] SIZED;
    SignIntoRdx [0x99] WIDE | BARE;
    RolImm [0xc1 / 0] SIZED | TIED | IMM_BYTE;
    RolCl [0xd3 / 0] SIZED | TIED;
    RorImm [0xc1 / 1] SIZED | TIED | IMM_BYTE;
    RorCl [0xd3 / 1] SIZED | TIED;
    ShlImm [0xc1 / 4] SIZED | TIED | IMM_BYTE;
    ShlCl [0xd3 / 4] SIZED | TIED;
    ShrImm [0xc1 / 5] SIZED | TIED | IMM_BYTE;
    ShrCl [0xd3 / 5] SIZED | TIED;
    SarImm [0xc1 / 7] SIZED | TIED | IMM_BYTE;
    SarCl [0xd3 / 7] SIZED | TIED;
    ShldImm [0x0fa4] WIDE | TIED | FROM_B | IMM_BYTE;
    ShldCl [0x0fa5] WIDE | TIED | FROM_B;
    ShrdImm [0x0fac] WIDE | TIED | FROM_B | IMM_BYTE;
    ShrdCl [0x0fad] WIDE | TIED | FROM_B;
    Shlx [0x66_0f38f7] WIDE | VEX_ONLY;
    Shrx [0xf2_0f38f7] WIDE | VEX_ONLY;
    Sarx [0xf3_0f38f7] WIDE | VEX_ONLY;
    Bsf [0x0fbc] WIDE;
    Bsr [0x0fbd] WIDE;
    Tzcnt [0xf3_000fbc] WIDE;
    Lzcnt [0xf3_000fbd] WIDE;
    Popcnt [0xf3_000fb8] WIDE;
    // Atomics and the machine
    Xchg [0x87] SIZED | TIED;
    Xadd [0x0fc1] SIZED | TIED | LOCKED;
    Cmpxchg [0x0fb1] SIZED | FROM_A | LOCKED;
    Cmpxchg16 [0x0fc7 / 1] WIDE | LOCKED;
    JumpIndirect [0xff / 4] ENDS;
    JumpUntracked [0x3e_0000ff / 4] ENDS;
    Ud2 [0x0f0b] BARE;
    Unreachable [0x0f0b] BARE | ENDS;
    Int3 [0xcc] BARE;
    Nop [0x90] BARE;
    Endbr64 [0xf3_000f1e + 0xfa] BARE;
    Rdtsc [0x0f31] BARE;
    PrefetchNta [0x0f18 / 0];
    PrefetchT0 [0x0f18 / 1];
    PrefetchT1 [0x0f18 / 2];
    PrefetchT2 [0x0f18 / 3];
    Push [0x50] REGISTER_IN_OPCODE;
    Pop [0x58] REGISTER_IN_OPCODE;
    Leave [0xc9] BARE;
    Ret [0xc3] BARE;
    CallIndirect [0xff / 2];
    RepMovsb [0xf3_0000a4] BARE;
    RepStosb [0xf3_0000aa] BARE;
    // x87
    Fld32 [0xd9 / 0];
    Fld64 [0xdd / 0];
    Fld80 [0xdb / 5];
    Fstp32 [0xd9 / 3];
    Fstp64 [0xdd / 3];
    Fstp80 [0xdb / 7];
    Fild64 [0xdf / 5];
    Fistp64 [0xdf / 7];
    Fisttp64 [0xdd / 1];
    Fnstcw [0xd9 / 7];
    Fldcw [0xd9 / 5];
    Faddp [0xde + 0xc1] BARE;
    Fsubp [0xde + 0xe9] BARE;
    Fmulp [0xde + 0xc9] BARE;
    Fdivp [0xde + 0xf9] BARE;
    Fchs [0xd9 + 0xe0] BARE;
    Fabs [0xd9 + 0xe1] BARE;
    Fsqrt [0xd9 + 0xfa] BARE;
    Fucomip [0xdf + 0xe9] BARE;
    Fpop [0xdd + 0xd8] BARE;
    // Scalar floating point, and moves of vector registers
    Movss [0xf3_000f10] VECTOR;
    Storess [0xf3_000f11] VECTOR | FROM_A;
    Addss [0xf3_000f58] VECTOR | TIED | COMMUTES;
    Mulss [0xf3_000f59] VECTOR | TIED | COMMUTES;
    Subss [0xf3_000f5c] VECTOR | TIED;
    Minss [0xf3_000f5d] VECTOR | TIED;
    Divss [0xf3_000f5e] VECTOR | TIED;
    Maxss [0xf3_000f5f] VECTOR | TIED;
    Sqrtss [0xf3_000f51] VECTOR | TIED;
    Cmpss [0xf3_000fc2] VECTOR | TIED | IMM_BYTE;
    Cvtsi2ss [0xf3_000f2a] VECTOR | TIED | WIDE;
    Cvttss2si [0xf3_000f2c] VECTOR | WIDE;
    Movsd [0xf2_000f10] VECTOR;
    Storesd [0xf2_000f11] VECTOR | FROM_A;
    Addsd [0xf2_000f58] VECTOR | TIED | COMMUTES;
    Mulsd [0xf2_000f59] VECTOR | TIED | COMMUTES;
    Subsd [0xf2_000f5c] VECTOR | TIED;
    Minsd [0xf2_000f5d] VECTOR | TIED;
    Divsd [0xf2_000f5e] VECTOR | TIED;
    Maxsd [0xf2_000f5f] VECTOR | TIED;
    Sqrtsd [0xf2_000f51] VECTOR | TIED;
    Cmpsd [0xf2_000fc2] VECTOR | TIED | IMM_BYTE;
    Cvtsi2sd [0xf2_000f2a] VECTOR | TIED | WIDE;
    Cvttsd2si [0xf2_000f2c] VECTOR | WIDE;
    Cvtss2sd [0xf3_000f5a] VECTOR | TIED;
    Cvtsd2ss [0xf2_000f5a] VECTOR | TIED;
    Ucomiss [0x0f2e] VECTOR | FROM_A;
    Ucomisd [0x66_000f2e] VECTOR | FROM_A;
    Roundss [0x66_0f3a0a] VECTOR | TIED | IMM_BYTE;
    Roundsd [0x66_0f3a0b] VECTOR | TIED | IMM_BYTE;
    FmaddScalar [0x66_0f38a9] VEX_ONLY | WIDE | ACCUMULATES;
    FmaddScalarTo [0x66_0f38b9] VEX_ONLY | WIDE | ACCUMULATES;
    Movaps [0x0f28] VECTOR;
    Movups [0x0f10] VECTOR;
    Storeups [0x0f11] VECTOR | FROM_A;
    MovToVector [0x66_000f6e] VECTOR | WIDE;
    MovFromVector [0x66_000f7e] VECTOR | WIDE | FROM_A;
    Andps [0x0f54] VECTOR | TIED | COMMUTES;
    Andnps [0x0f55] VECTOR | TIED;
    Orps [0x0f56] VECTOR | TIED | COMMUTES;
    Xorps [0x0f57] VECTOR | TIED | COMMUTES;
    Pinsrw [0x66_000fc4] VECTOR | TIED | IMM_BYTE;
    Pextrw [0x66_000fc5] VECTOR | IMM_BYTE | REGISTER_RM;
    Pshufd [0x66_000f70] VECTOR | IMM_BYTE;
    Vzeroupper [0x0f77] VEX_ONLY | BARE;
    Stmxcsr [0x0fae / 3] VECTOR;
    Ldmxcsr [0x0fae / 2] VECTOR;
    // Packed floating point
    Addps [0x0f58] SYMMETRIC;
    Mulps [0x0f59] SYMMETRIC;
    Subps [0x0f5c] BINARY;
    Minps [0x0f5d] BINARY;
    Divps [0x0f5e] BINARY;
    Maxps [0x0f5f] BINARY;
    Sqrtps [0x0f51] VECTOR;
    Cmpps [0x0fc2] BINARY | IMM_BYTE;
    Movmskps [0x0f50] VECTOR | REGISTER_RM;
    Addpd [0x66_000f58] SYMMETRIC;
    Mulpd [0x66_000f59] SYMMETRIC;
    Subpd [0x66_000f5c] BINARY;
    Minpd [0x66_000f5d] BINARY;
    Divpd [0x66_000f5e] BINARY;
    Maxpd [0x66_000f5f] BINARY;
    Sqrtpd [0x66_000f51] VECTOR;
    Cmppd [0x66_000fc2] BINARY | IMM_BYTE;
    Movmskpd [0x66_000f50] VECTOR | REGISTER_RM;
    Rsqrtps [0x0f52] VECTOR;
    Rcpps [0x0f53] VECTOR;
    Cvtps2pd [0x0f5a] VECTOR;
    Cvtdq2ps [0x0f5b] VECTOR;
    Rsqrtss [0xf3_000f52] BINARY;
    Rcpss [0xf3_000f53] BINARY;
    Cvtpd2ps [0x66_000f5a] VECTOR;
    Cvtps2dq [0x66_000f5b] VECTOR;
    Cvttpd2dq [0x66_000fe6] VECTOR;
    Cvttps2dq [0xf3_000f5b] VECTOR;
    Cvtdq2pd [0xf3_000fe6] VECTOR;
    Cvtpd2dq [0xf2_000fe6] VECTOR;
    Cvtss2si [0xf3_000f2d] VECTOR | WIDE;
    Cvtsd2si [0xf2_000f2d] VECTOR | WIDE;
    Comiss [0x0f2f] VECTOR | FROM_A;
    Comisd [0x66_000f2f] VECTOR | FROM_A;
    Addsubps [0xf2_000fd0] BINARY;
    Haddps [0xf2_000f7c] BINARY;
    Hsubps [0xf2_000f7d] BINARY;
    Addsubpd [0x66_000fd0] BINARY;
    Haddpd [0x66_000f7c] BINARY;
    Hsubpd [0x66_000f7d] BINARY;
    Roundps [0x66_0f3a08] VECTOR | IMM_BYTE;
    Roundpd [0x66_0f3a09] VECTOR | IMM_BYTE;
    Dpps [0x66_0f3a40] BINARY | IMM_BYTE;
    Dppd [0x66_0f3a41] BINARY | IMM_BYTE;
    Vfmadd213ps [0x66_0f38a8] VEX_ONLY | ACCUMULATES;
    Vfmadd231ps [0x66_0f38b8] VEX_ONLY | ACCUMULATES;
    Vfnmadd231ps [0x66_0f38bc] VEX_ONLY | ACCUMULATES;
    Vfmaddsub213ps [0x66_0f38a6] VEX_ONLY | ACCUMULATES;
    Vfmadd213pd [0x66_0f38a8] VEX_ONLY | ACCUMULATES | W1;
    Vfmadd231pd [0x66_0f38b8] VEX_ONLY | ACCUMULATES | W1;
    Vfnmadd231pd [0x66_0f38bc] VEX_ONLY | ACCUMULATES | W1;
    Vfmaddsub213pd [0x66_0f38a6] VEX_ONLY | ACCUMULATES | W1;
    Vcvtps2ph [0x66_0f3a1d] VEX_ONLY | FROM_A | IMM_BYTE;
    // Packed integers
    Paddb [0x66_000ffc] SYMMETRIC;
    Paddw [0x66_000ffd] SYMMETRIC;
    Paddd [0x66_000ffe] SYMMETRIC;
    Paddq [0x66_000fd4] SYMMETRIC;
    Paddsb [0x66_000fec] SYMMETRIC;
    Paddsw [0x66_000fed] SYMMETRIC;
    Paddusb [0x66_000fdc] SYMMETRIC;
    Paddusw [0x66_000fdd] SYMMETRIC;
    Pand [0x66_000fdb] SYMMETRIC;
    Por [0x66_000feb] SYMMETRIC;
    Pxor [0x66_000fef] SYMMETRIC;
    Pmullw [0x66_000fd5] SYMMETRIC;
    Pmulhw [0x66_000fe5] SYMMETRIC;
    Pmulhuw [0x66_000fe4] SYMMETRIC;
    Pmuludq [0x66_000ff4] SYMMETRIC;
    Pmaddwd [0x66_000ff5] SYMMETRIC;
    Pavgb [0x66_000fe0] SYMMETRIC;
    Pavgw [0x66_000fe3] SYMMETRIC;
    Psadbw [0x66_000ff6] SYMMETRIC;
    Pcmpeqb [0x66_000f74] SYMMETRIC;
    Pcmpeqw [0x66_000f75] SYMMETRIC;
    Pcmpeqd [0x66_000f76] SYMMETRIC;
    Pminub [0x66_000fda] SYMMETRIC;
    Pmaxub [0x66_000fde] SYMMETRIC;
    Pminsw [0x66_000fea] SYMMETRIC;
    Pmaxsw [0x66_000fee] SYMMETRIC;
    Psubb [0x66_000ff8] BINARY;
    Psubw [0x66_000ff9] BINARY;
    Psubd [0x66_000ffa] BINARY;
    Psubq [0x66_000ffb] BINARY;
    Psubsb [0x66_000fe8] BINARY;
    Psubsw [0x66_000fe9] BINARY;
    Psubusb [0x66_000fd8] BINARY;
    Psubusw [0x66_000fd9] BINARY;
    Pandn [0x66_000fdf] BINARY;
    Pcmpgtb [0x66_000f64] BINARY;
    Pcmpgtw [0x66_000f65] BINARY;
    Pcmpgtd [0x66_000f66] BINARY;
    Psllw [0x66_000ff1] BINARY;
    Pslld [0x66_000ff2] BINARY;
    Psllq [0x66_000ff3] BINARY;
    Psrlw [0x66_000fd1] BINARY;
    Psrld [0x66_000fd2] BINARY;
    Psrlq [0x66_000fd3] BINARY;
    Psraw [0x66_000fe1] BINARY;
    Psrad [0x66_000fe2] BINARY;
    PsllwImm [0x66_000f71 / 6] BINARY | IMM_BYTE | REGISTER_RM;
    PslldImm [0x66_000f72 / 6] BINARY | IMM_BYTE | REGISTER_RM;
    PsllqImm [0x66_000f73 / 6] BINARY | IMM_BYTE | REGISTER_RM;
    PsrlwImm [0x66_000f71 / 2] BINARY | IMM_BYTE | REGISTER_RM;
    PsrldImm [0x66_000f72 / 2] BINARY | IMM_BYTE | REGISTER_RM;
    PsrlqImm [0x66_000f73 / 2] BINARY | IMM_BYTE | REGISTER_RM;
    PsrawImm [0x66_000f71 / 4] BINARY | IMM_BYTE | REGISTER_RM;
    PsradImm [0x66_000f72 / 4] BINARY | IMM_BYTE | REGISTER_RM;
    Pslldq [0x66_000f73 / 7] BINARY | IMM_BYTE | REGISTER_RM;
    Psrldq [0x66_000f73 / 3] BINARY | IMM_BYTE | REGISTER_RM;
    Pmovmskb [0x66_000fd7] VECTOR | REGISTER_RM;
    Pmulld [0x66_0f3840] SYMMETRIC;
    Pmuldq [0x66_0f3828] SYMMETRIC;
    Pmulhrsw [0x66_0f380b] SYMMETRIC;
    Pcmpeqq [0x66_0f3829] SYMMETRIC;
    Pminsb [0x66_0f3838] SYMMETRIC;
    Pminsd [0x66_0f3839] SYMMETRIC;
    Pminuw [0x66_0f383a] SYMMETRIC;
    Pminud [0x66_0f383b] SYMMETRIC;
    Pmaxsb [0x66_0f383c] SYMMETRIC;
    Pmaxsd [0x66_0f383d] SYMMETRIC;
    Pmaxuw [0x66_0f383e] SYMMETRIC;
    Pmaxud [0x66_0f383f] SYMMETRIC;
    Pcmpgtq [0x66_0f3837] BINARY;
    Phaddw [0x66_0f3801] BINARY;
    Phaddd [0x66_0f3802] BINARY;
    Phaddsw [0x66_0f3803] BINARY;
    Pmaddubsw [0x66_0f3804] BINARY;
    Phsubw [0x66_0f3805] BINARY;
    Phsubd [0x66_0f3806] BINARY;
    Phsubsw [0x66_0f3807] BINARY;
    Psignb [0x66_0f3808] BINARY;
    Psignw [0x66_0f3809] BINARY;
    Psignd [0x66_0f380a] BINARY;
    Pabsb [0x66_0f381c] VECTOR;
    Pabsw [0x66_0f381d] VECTOR;
    Pabsd [0x66_0f381e] VECTOR;
    Phminposuw [0x66_0f3841] VECTOR;
    Pmovsxbw [0x66_0f3820] VECTOR;
    Pmovsxbd [0x66_0f3821] VECTOR;
    Pmovsxbq [0x66_0f3822] VECTOR;
    Pmovsxwd [0x66_0f3823] VECTOR;
    Pmovsxwq [0x66_0f3824] VECTOR;
    Pmovsxdq [0x66_0f3825] VECTOR;
    Pmovzxbw [0x66_0f3830] VECTOR;
    Pmovzxbd [0x66_0f3831] VECTOR;
    Pmovzxbq [0x66_0f3832] VECTOR;
    Pmovzxwd [0x66_0f3833] VECTOR;
    Pmovzxwq [0x66_0f3834] VECTOR;
    Pmovzxdq [0x66_0f3835] VECTOR;
    Mpsadbw [0x66_0f3a42] BINARY | IMM_BYTE;
    Ptest [0x66_0f3817] VECTOR | FROM_A;
    Vtestps [0x66_0f380e] VEX_ONLY | FROM_A;
    Vtestpd [0x66_0f380f] VEX_ONLY | FROM_A;
    Vpsllvd [0x66_0f3847] VEX_ONLY;
    Vpsrlvd [0x66_0f3845] VEX_ONLY;
    Vpsravd [0x66_0f3846] VEX_ONLY;
    Vpsllvq [0x66_0f3847] VEX_ONLY | W1;
    Vpsrlvq [0x66_0f3845] VEX_ONLY | W1;
    Pcmpestrm [0x66_0f3a60] VECTOR | FROM_A | IMM_BYTE;
    Pcmpestri [0x66_0f3a61] VECTOR | FROM_A | IMM_BYTE;
    Pcmpistrm [0x66_0f3a62] VECTOR | FROM_A | IMM_BYTE;
    Pcmpistri [0x66_0f3a63] VECTOR | FROM_A | IMM_BYTE;
    // Moving lanes
    Punpcklbw [0x66_000f60] BINARY;
    Punpcklwd [0x66_000f61] BINARY;
    Punpckldq [0x66_000f62] BINARY;
    Punpcklqdq [0x66_000f6c] BINARY;
    Punpckhbw [0x66_000f68] BINARY;
    Punpckhwd [0x66_000f69] BINARY;
    Punpckhdq [0x66_000f6a] BINARY;
    Punpckhqdq [0x66_000f6d] BINARY;
    Packsswb [0x66_000f63] BINARY;
    Packssdw [0x66_000f6b] BINARY;
    Packuswb [0x66_000f67] BINARY;
    Unpcklpd [0x66_000f14] BINARY;
    Unpckhpd [0x66_000f15] BINARY;
    Unpcklps [0x0f14] BINARY;
    Unpckhps [0x0f15] BINARY;
    Packusdw [0x66_0f382b] BINARY;
    Pshufb [0x66_0f3800] BINARY;
    Shufps [0x0fc6] BINARY | IMM_BYTE;
    Pshuflw [0xf2_000f70] VECTOR | IMM_BYTE;
    Pshufhw [0xf3_000f70] VECTOR | IMM_BYTE;
    MergeSs [0xf3_000f10] BINARY | REGISTER_RM;
    MergeSd [0xf2_000f10] BINARY | REGISTER_RM;
    Blendps [0x66_0f3a0c] BINARY | IMM_BYTE;
    Pblendw [0x66_0f3a0e] BINARY | IMM_BYTE;
    Palignr [0x66_0f3a0f] BINARY | IMM_BYTE;
    Pinsrb [0x66_0f3a20] BINARY | IMM_BYTE;
    Insertps [0x66_0f3a21] BINARY | IMM_BYTE | REGISTER_RM;
    Pinsrd [0x66_0f3a22] BINARY | IMM_BYTE | WIDE;
    Pextrb [0x66_0f3a14] VECTOR | FROM_A | IMM_BYTE;
    Pextrd [0x66_0f3a16] VECTOR | FROM_A | IMM_BYTE | WIDE;
    // Without AVX the mask of a blend is in `xmm0`.
    Pblendvb [0x66_0f3810] TIED;
    Blendvps [0x66_0f3814] TIED;
    Blendvpd [0x66_0f3815] TIED;
    Vpblendvb [0x66_0f3a4c] VEX_ONLY | B_IN_IMM;
    Vblendvps [0x66_0f3a4a] VEX_ONLY | B_IN_IMM;
    Vblendvpd [0x66_0f3a4b] VEX_ONLY | B_IN_IMM;
    Vpbroadcastb [0x66_0f3878] VEX_ONLY;
    Vpbroadcastw [0x66_0f3879] VEX_ONLY;
    Vpbroadcastd [0x66_0f3858] VEX_ONLY;
    Vpbroadcastq [0x66_0f3859] VEX_ONLY;
    Vbroadcastss [0x66_0f3818] VEX_ONLY;
    Vbroadcastsd [0x66_0f3819] VEX_ONLY;
    Vpermd [0x66_0f3836] VEX_ONLY;
    Vpermps [0x66_0f3816] VEX_ONLY;
    Vpermilps [0x66_0f380c] VEX_ONLY;
    Vpermilpd [0x66_0f380d] VEX_ONLY;
    VpermilpsImm [0x66_0f3a04] VEX_ONLY | IMM_BYTE;
    Vpblendd [0x66_0f3a02] VEX_ONLY | IMM_BYTE;
    Vperm2f128 [0x66_0f3a06] VEX_ONLY | IMM_BYTE;
    Vinsertf128 [0x66_0f3a18] VEX_ONLY | IMM_BYTE;
    Vpermq [0x66_0f3a00] VEX_ONLY | IMM_BYTE | W1;
    Vextractf128 [0x66_0f3a19] VEX_ONLY | FROM_A | IMM_BYTE;
    // Vectors and memory. A masked load has its mask in `a`; a masked store and a gather have it in `b`.
    Lddqu [0xf2_000ff0] VECTOR;
    Maskmovdqu [0x66_000ff7] VECTOR | FROM_A | REGISTER_RM;
    Vmaskmovps [0x66_0f382c] VEX_ONLY;
    Vmaskmovpd [0x66_0f382d] VEX_ONLY;
    VmaskmovpsTo [0x66_0f382e] VEX_ONLY | FROM_A;
    VmaskmovpdTo [0x66_0f382f] VEX_ONLY | FROM_A;
    Vpgatherdd [0x66_0f3890] VEX_ONLY | ACCUMULATES;
    Vpgatherqd [0x66_0f3891] VEX_ONLY | ACCUMULATES;
    Vpgatherdq [0x66_0f3890] VEX_ONLY | ACCUMULATES | W1;
    Vpgatherqq [0x66_0f3891] VEX_ONLY | ACCUMULATES | W1;
    // Ciphers, hashes and bit fields
    Aesenc [0x66_0f38dc] BINARY;
    Aesenclast [0x66_0f38dd] BINARY;
    Aesdec [0x66_0f38de] BINARY;
    Aesdeclast [0x66_0f38df] BINARY;
    Gf2p8mulb [0x66_0f38cf] BINARY;
    Aesimc [0x66_0f38db] VECTOR;
    Aeskeygenassist [0x66_0f3adf] VECTOR | IMM_BYTE;
    Pclmulqdq [0x66_0f3a44] BINARY | IMM_BYTE;
    Gf2p8affineqb [0x66_0f3ace] BINARY | IMM_BYTE | W1;
    Gf2p8affineinvqb [0x66_0f3acf] BINARY | IMM_BYTE | W1;
    Sha1nexte [0x0f38c8] TIED;
    Sha1msg1 [0x0f38c9] TIED;
    Sha1msg2 [0x0f38ca] TIED;
    Sha256rnds2 [0x0f38cb] TIED;
    Sha256msg1 [0x0f38cc] TIED;
    Sha256msg2 [0x0f38cd] TIED;
    Sha1rnds4 [0x0f3acc] TIED | IMM_BYTE;
    Crc32 [0xf2_0f38f1] SIZED | TIED;
    Bextr [0x0f38f7] WIDE | VEX_ONLY;
    Bzhi [0x0f38f5] WIDE | VEX_ONLY;
    Pdep [0xf2_0f38f5] WIDE | VEX_ONLY;
    Pext [0xf3_0f38f5] WIDE | VEX_ONLY;
    // The system
    Lfence [0x0fae + 0xe8] BARE;
    Mfence [0x0fae + 0xf0] BARE;
    Sfence [0x0fae + 0xf8] BARE;
    Xgetbv [0x0f01 + 0xd0] BARE;
    Rdtscp [0x0f01 + 0xf9] BARE;
    Rdpmc [0x0f33] BARE;
    Serialize [0x0f01 + 0xe8] BARE;
    Pause [0xf3_000090] BARE;
    Rdrand [0x0fc7 / 6] WIDE | REGISTER_RM;
    Rdseed [0x0fc7 / 7] WIDE | REGISTER_RM;
    Rdpid [0xf3_000fc7 / 7] REGISTER_RM;
    Rdfsbase [0xf3_000fae / 0] WIDE | REGISTER_RM;
    Rdgsbase [0xf3_000fae / 1] WIDE | REGISTER_RM;
    Wrfsbase [0xf3_000fae / 2] WIDE | REGISTER_RM;
    Wrgsbase [0xf3_000fae / 3] WIDE | REGISTER_RM;
    Clflush [0x0fae / 7];
    Cldemote [0x0f1c / 0];
    Clflushopt [0x66_000fae / 7];
    Clwb [0x66_000fae / 6];
    Fxsave [0x0fae / 0] WIDE;
    Fxrstor [0x0fae / 1] WIDE;
    Xsave [0x0fae / 4] WIDE;
    Xrstor [0x0fae / 5] WIDE;
    Xsaveopt [0x0fae / 6] WIDE;
    Xsavec [0x0fc7 / 4] WIDE;
}
