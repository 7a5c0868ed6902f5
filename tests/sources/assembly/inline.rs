//! `asm!`, `global_asm!` and naked functions, with every kind of operand.

use std::arch::x86_64::*;
use std::arch::{asm, global_asm, naked_asm};
use std::hint::black_box;
use std::mem::transmute;

static TABLE: [u64; 3] = [5, 6, 7];

extern "C" fn double(value: u64) -> u64 {
    value * 2
}

global_asm!(
    ".pushsection .text.scaled, \"ax\", @progbits",
    ".globl scaled",
    "scaled:",
    "imul rdi, qword ptr [rip + {table} + 8], {factor}",
    "jmp {double}",
    ".popsection",
    table = sym TABLE,
    factor = const 3,
    double = sym double,
);
global_asm!(".globl negated", "negated: movq %rdi, %rax; negq %rax; ret", options(att_syntax));

unsafe extern "C" {
    fn scaled() -> u64;
    fn negated(value: i64) -> i64;
}

#[unsafe(naked)]
extern "C" fn sum(left: u64, right: u64) -> u64 {
    naked_asm!(".cfi_startproc", "lea rax, [rdi + rsi]", "ret", ".cfi_endproc")
}

fn is_zero(value: u32) -> bool {
    unsafe { asm!("test {0:e}, {0:e}", "jz {1}", in(reg) value, label { return true }) };
    false
}

#[target_feature(enable = "avx512f,avx512bw")]
fn with_avx512(step: i32) {
    let mut lanes: [i32; 16] = std::array::from_fn(|lane| lane as i32 * step);
    unsafe {
        let (mut wide, mut called): (__m512i, u64) = (transmute(lanes), 4);
        asm!("vpaddd zmm20 {{{}}}, zmm20, {}", in(kreg) 0x8005u16, in(zmm_reg) wide, inout("zmm20") wide);
        asm!("call {}", sym double, in("rdi") called, lateout("rax") called, clobber_abi("C"));
        _mm512_mask_compressstoreu_epi32(lanes.as_mut_ptr(), 0xc0ff, wide);
        println!("{lanes:?} {called} {:?}", _mm512_maskz_expandloadu_epi32(0xf0f, lanes.as_ptr()));
    }
}

fn main() {
    if is_x86_feature_detected!("avx512bw") {
        unsafe { with_avx512(black_box(3)) };
    }
    unsafe {
        println!("{} {} {}", scaled(), negated(4), sum(20, black_box(22)));
        println!("{} {} {}", is_zero(0), is_zero(black_box(1)), __cpuid(0).ebx);

        let (low, high): (u64, u64);
        asm!("mul {}", in(reg) black_box(u64::MAX), inlateout("rax") 3u64 => low, lateout("rdx") high);
        let (mut halves, mut byte) = (0x1234u16, 9u8);
        asm!("xchg {0:l}, {0:h}", "add {1}, {2}", inout(reg_abcd) halves, inout(reg_byte) byte, const 200);
        let mut total = 0u64;
        asm!("mov {n}, 10", "2: add {0}, {n}", "dec {n}", "jnz 2b", inout(reg) total, n = out(reg) _);
        println!("{low} {high} {halves:x} {byte} {total}");

        let called: u64;
        asm!("call {}", sym double, in("rdi") total, lateout("rax") called, clobber_abi("C"));
        let loaded: u64;
        asm!("movq {1}+16(%rip), {0}", out(reg) loaded, sym TABLE, options(att_syntax, readonly, nostack));
        println!("{called} {loaded} {total}");

        let (mut lanes, mut real) = (transmute::<[i32; 4], __m128i>([1, 2, 3, 4]), 2.25f64);
        asm!("pshufd {0}, {0}, 0x1b", "sqrtsd {1}, {1}", inout(xmm_reg) lanes, inout(xmm_reg) real, options(pure, nomem));
        println!("{:?} {real}", transmute::<__m128i, [i32; 4]>(lanes));

        let (text, mut written) = ("written\n", 1isize);
        asm!("syscall", inout("rax") written, in("rdi") 1, in("rsi") text.as_ptr(), in("rdx") text.len(), out("rcx") _, out("r11") _);
        println!("{written}");
    }
}
