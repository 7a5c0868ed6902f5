//! The instruction-set extensions that a function may use.

use pilaster_ir::{Attributes, Module, Result, bit_set, error};

macro_rules! features {
    ($($feature:ident $bit:literal $name:literal $($implied:ident)*;)*) => {
        bit_set! {
            /// A set of extensions. SSE2 is always there.
            pub Features(u64) { $($feature = 1 << $bit $(| Features::$implied.0)*;)* }
        }

        /// Each feature's name, its own bit, and that bit with all those it implies.
        const NAMES: &[(&str, u64, Features)] = &[$(($name, 1 << $bit, Features::$feature)),*];
    };
}

features! {
    SSE3 0 "sse3";
    SSSE3 1 "ssse3" SSE3;
    SSE41 2 "sse4.1" SSSE3;
    SSE42 3 "sse4.2" SSE41;
    AVX 4 "avx" SSE42;
    AVX2 5 "avx2" AVX;
    FMA 6 "fma" AVX;
    F16C 7 "f16c" AVX;
    AVX512F 8 "avx512f" AVX2 FMA F16C;
    POPCNT 9 "popcnt";
    LZCNT 10 "lzcnt";
    BMI 11 "bmi";
    BMI2 12 "bmi2";
    CX16 13 "cx16";
    MOVBE 14 "movbe";
    AES 15 "aes";
    PCLMUL 16 "pclmul";
    SHA 17 "sha";
    CRC32 18 "crc32";
    ADX 19 "adx";
    // These matter for what they imply, which decides how vectors are passed.
    SSE4A 20 "sse4a" SSE3;
    FMA4 21 "fma4" AVX SSE4A;
    XOP 22 "xop" FMA4;
    SM3 23 "sm3" AVX;
    SM4 24 "sm4" AVX2;
    SHA512 25 "sha512" AVX2;
    VAES 26 "vaes" AVX2 AES;
    VPCLMULQDQ 27 "vpclmulqdq" AVX PCLMUL;
    AVXIFMA 28 "avxifma" AVX2;
    AVXNECONVERT 29 "avxneconvert" AVX2;
    AVXVNNI 30 "avxvnni" AVX2;
    AVXVNNIINT8 31 "avxvnniint8" AVX2;
    AVXVNNIINT16 32 "avxvnniint16" AVX2;
}

const fn all(parts: &[Features]) -> Features {
    match parts {
        [] => Features::NONE,
        [first, rest @ ..] => Features(first.0 | all(rest).0),
    }
}

const V2: Features = all(&[Features::SSE42, Features::POPCNT, Features::CX16, Features::CRC32]);
const SCALAR_V3: Features = all(&[Features::LZCNT, Features::BMI, Features::BMI2, Features::MOVBE]);
const V3: Features = all(&[V2, SCALAR_V3, Features::AVX2, Features::FMA, Features::F16C]);

/// LLVM's names of the 64-bit processors, by the least that they have.
const CPUS: &[(Features, &str)] = &[
    (Features::NONE, "x86-64 generic k8 opteron athlon64 athlon-fx"),
    (all(&[Features::SSE3, Features::CX16]), "nocona k8-sse3 opteron-sse3 athlon64-sse3 amdfam10 barcelona"),
    (all(&[Features::SSSE3, Features::CX16]), "core2 core_2_duo_ssse3 atom bonnell btver1"),
    (all(&[Features::SSE41, Features::CX16]), "penryn core_2_duo_sse4_1"),
    (
        V2,
        "x86-64-v2 nehalem corei7 core_i7_sse4_2 westmere core_aes_pclmulqdq silvermont slm atom_sse4_2 \
         atom_sse4_2_movbe goldmont goldmont-plus goldmont_plus tremont",
    ),
    (all(&[V2, Features::AVX]), "sandybridge corei7-avx core_2nd_gen_avx bdver1"),
    (all(&[V2, Features::F16C]), "ivybridge core-avx-i core_3rd_gen_avx btver2 bdver2 bdver3"),
    (
        V3,
        "x86-64-v3 haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx broadwell core_5th_gen_avx \
         core_5th_gen_avx_tsx skylake alderlake raptorlake meteorlake gracemont arrowlake arrowlake-s arrowlake_s \
         lunarlake pantherlake wildcatlake sierraforest grandridge clearwaterforest bdver4 znver1 znver2 znver3",
    ),
    (
        all(&[V3, Features::AVX512F]),
        "x86-64-v4 knl knm mic_avx512 skylake-avx512 skylake_avx512 skx cascadelake cooperlake cannonlake \
         icelake-client icelake_client icelake-server icelake_server rocketlake tigerlake sapphirerapids \
         emeraldrapids graniterapids graniterapids-d graniterapids_d diamondrapids novalake znver4 znver5",
    ),
];

impl Features {
    /// An unknown processor is an error, since any guess could pass vectors in other registers than its code does.
    fn of_cpu(name: &[u8]) -> Result<Features> {
        let listed = CPUS.iter().find(|(_, names)| names.split(' ').any(|listed| listed.as_bytes() == name));
        listed.map(|cpu| cpu.0).ok_or_else(|| error!("`{}` is not a known x86-64 processor", name.escape_ascii()))
    }

    /// Applies a list such as `+avx2,-bmi`. Features that change no code of ours are passed over.
    pub fn apply(mut self, list: &[u8]) -> Features {
        for (sign, name) in list.split(|&byte| byte == b',').filter_map(<[u8]>::split_first) {
            // Every AVX-512 and AVX10 extension implies the foundation.
            let extends_avx512 = *sign == b'+' && (name.starts_with(b"avx512") || name.starts_with(b"avx10"));
            let name = if extends_avx512 { b"avx512f" } else { name };
            let Some(&(_, own, implied)) = NAMES.iter().find(|feature| feature.0.as_bytes() == name) else { continue };
            if *sign == b'+' {
                self |= implied;
            } else {
                let dependent = NAMES.iter().filter(|feature| feature.2.0 & own != 0);
                self.0 &= !dependent.fold(0, |bits, feature| bits | feature.1);
            }
        }
        self
    }

    /// The features of a function with these attributes.
    pub fn of_function(module: &Module, attributes: &Attributes) -> Result<Features> {
        let name = attributes.string(module, "target-cpu").filter(|name| !name.is_empty());
        let cpu = name.map_or(Ok(Features::NONE), Features::of_cpu)?;
        Ok(cpu.apply(attributes.string(module, "target-features").unwrap_or_default()))
    }
}
