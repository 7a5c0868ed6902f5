//! The instruction-set extensions that a function may use.

use pilaster_ir::{Attributes, Module, bit_set};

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
}

impl Features {
    pub const V2: Features = Features(Features::SSE42.0 | Features::POPCNT.0 | Features::CX16.0 | Features::CRC32.0);
    pub const V3: Features = Features(
        Features::V2.0
            | Features::AVX2.0
            | Features::FMA.0
            | Features::F16C.0
            | Features::LZCNT.0
            | Features::BMI.0
            | Features::BMI2.0
            | Features::MOVBE.0,
    );
    pub const V4: Features = Features(Features::V3.0 | Features::AVX512F.0);

    /// What a processor has, by LLVM's name for it. One that is not listed has the baseline.
    pub fn of_cpu(name: &[u8]) -> Features {
        const CPUS: &[(Features, &str)] = &[
            (Features::NONE, "x86-64"),
            (Features::SSE3, "nocona prescott k8-sse3 opteron-sse3 athlon64-sse3 amdfam10 barcelona"),
            (Features::SSSE3, "core2 atom bonnell btver1"),
            (Features::SSE41, "penryn"),
            (Features::V2, "x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont"),
            (
                Features(Features::V2.0 | Features::AVX.0),
                "sandybridge corei7-avx ivybridge core-avx-i btver2 bdver1 bdver2 bdver3",
            ),
            (
                Features::V3,
                "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake gracemont arrowlake \
                 arrowlake-s lunarlake pantherlake wildcatlake sierraforest grandridge clearwaterforest bdver4 znver1 \
                 znver2 znver3",
            ),
            (
                Features::V4,
                "x86-64-v4 knl knm skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client icelake-server \
                 rocketlake tigerlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids \
                 novalake znver4 znver5",
            ),
        ];
        let listed = CPUS.iter().find(|(_, names)| names.split(' ').any(|listed| listed.as_bytes() == name));
        listed.map_or(Features::NONE, |cpu| cpu.0)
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
    pub fn of_function(module: &Module, attributes: &Attributes) -> Features {
        let cpu = attributes.string(module, "target-cpu").map_or(Features::NONE, Features::of_cpu);
        cpu.apply(attributes.string(module, "target-features").unwrap_or_default())
    }
}
