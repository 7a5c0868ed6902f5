//! Calls of every `llvm.x86.*` intrinsic of the extensions that we support, made from LLVM's own list.

use super::{Cases, Vector};
use crate::run_with_input;
use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;

const HEADERS: &str = "/usr/include/llvm-22";

/// The prefixes of intrinsics that compute, with the processors to compile them for.
const COMPUTING: [(&str, &[&str]); 3] = [
    ("sse. sse2. addcarry subborrow", &["x86-64", "x86-64-v3"]),
    ("mmx. sse3. ssse3. sse41. sse42. aesni. pclmulqdq", &["westmere", "haswell"]),
    ("avx. avx2. bmi. fma. vcvtps2ph", &["haswell"]),
];

/// Those that depend on the machine that runs them, and those that older processors lack.
const ONLY_COMPILED: &str = "sha1 sha256 rdrand rdseed rdtsc rdpmc rdpid xgetbv fxsave fxrstor xsave xrstor clflushopt \
    clwb cldemote serialize rdfsbase rdgsbase wrfsbase wrgsbase vgf2p8 sse.ldmxcsr sse.stmxcsr aesni.aesenc.256 \
    aesni.aesenclast.256 aesni.aesdec.256 aesni.aesdeclast.256 pclmulqdq.256 sse3.monitor sse3.mwait avx2.vpdp sse4a \
    tbm xbegin xend xabort xtest xsetbv xsusldtrk xresldtrk rdpkru wrpkru rdpru umonitor umwait tpause monitorx mwaitx \
    clzero wbinvd wbnoinvd directstore movdir64b ptwrite rdssp incssp flags.read.u64 flags.write.u64 vsha512 vsm3 \
    vsm4key4128 vsm4key4256 vsm4rnds4128 vsm4rnds4256 vcvtneps2bf16";
const RARE_FEATURES: &str = "+cldemote,+sse4a,+tbm,+rtm,+tsxldtrk,+rdpru,+mwaitx,+clzero,+wbnoinvd";

struct Intrinsic {
    name: String,
    results: Vec<String>,
    parameters: Vec<String>,
    immediates: Vec<usize>,
}

impl Intrinsic {
    fn is_among(&self, prefixes: &str) -> bool {
        prefixes.split_whitespace().any(|prefix| self.name.starts_with(prefix))
    }

    fn needs_avx512(&self) -> bool {
        self.is_among("avx512. avx512bf16.") || self.name.ends_with(".512")
    }

    /// A call that has `immediate` for each of its constants.
    fn case(&self, immediate: u8) -> (String, String) {
        let (mut body, mut arguments) = (String::new(), Vec::new());
        let is_indexed = self.name.contains("gather") || self.name.contains("scatter");
        let stores = ["maskstore", "maskmov", "movnt", "scatter", ".mem"].iter().any(|part| self.name.contains(part));
        for (index, ty) in self.parameters.iter().enumerate() {
            let loaded = in_memory(ty);
            writeln!(body, "%p{index} = getelementptr i8, ptr %in, i64 {}", 64 * index).unwrap();
            writeln!(body, "%v{index} = load {loaded}, ptr %p{index}").unwrap();
            let argument = match ty.as_str() {
                _ if self.immediates.contains(&index) => immediate.to_string(),
                "ptr" => (if stores { "%out" } else { "%in" }).into(),
                _ if is_indexed && index == 2 => {
                    let lane = ty.trim_end_matches('>').rsplit(' ').next().unwrap();
                    writeln!(body, "%indices = and {ty} %v2, splat ({lane} 63)").unwrap();
                    "%indices".into()
                }
                _ if loaded != *ty => {
                    writeln!(body, "%m{index} = icmp slt {loaded} %v{index}, zeroinitializer").unwrap();
                    format!("%m{index}")
                }
                _ => format!("%v{index}"),
            };
            arguments.push(format!("{ty} {argument}"));
        }
        let call = format!("@llvm.x86.{}({})", self.name, arguments.join(", "));
        let ty = if let [only] = &self.results[..] { only.clone() } else { format!("{{{}}}", self.results.join(", ")) };
        match (self.results.len(), in_memory(&ty)) {
            (0, _) => write!(body, "call void {call}"),
            // Which of several NaNs a fused operation passes on depends on the form of the instruction.
            _ if self.name.contains("fmadd") => {
                let chosen = format!("select {} %is_nan, {ty} zeroinitializer, {ty} %f", mask_for(&ty));
                write!(
                    body,
                    "%f = call {ty} {call}\n%is_nan = fcmp uno {ty} %f, %f\n%r = {chosen}\nstore {ty} %r, ptr %out"
                )
            }
            (1, stored) if stored != ty => {
                write!(body, "%m = call {ty} {call}\n%r = sext {ty} %m to {stored}\nstore {stored} %r, ptr %out")
            }
            _ => write!(body, "%r = call {ty} {call}\nstore {ty} %r, ptr %out"),
        }
        .unwrap();
        (format!("{} {immediate}", self.name), body + "\ncall void @llvm.x86.mmx.emms()")
    }
}

fn mask_for(ty: &str) -> String {
    ty.replace("float", "i1").replace("double", "i1")
}

/// Masks are loaded and stored as bytes.
fn in_memory(ty: &str) -> String {
    ty.replace("x i1>", "x i8>")
}

/// `llvm_v4f32_ty` as `<4 x float>`.
fn type_text(name: &str) -> String {
    let name = name.trim_start_matches("llvm_").trim_end_matches("_ty").replace("x86mmx", "v1i64");
    let (lanes, lane) =
        name.strip_prefix('v').and_then(|rest| Some(rest.split_at(rest.find(['i', 'f', 'b'])?))).unwrap_or(("", &name));
    let lane = lane.replace("bf16", "bfloat").replace("f32", "float").replace("f64", "double");
    if lanes.is_empty() { lane } else { format!("<{lanes} x {lane}>") }
}

fn intrinsics_of_llvm() -> Vec<Intrinsic> {
    let list = format!("{HEADERS}/llvm/IR/Intrinsics.td");
    let text =
        String::from_utf8(run_with_input(Command::new("llvm-tblgen-22").args(["-I", HEADERS, &list]), &[])).unwrap();
    let records: HashMap<&str, &str> = text.split("\ndef ").filter_map(|record| record.split_once(' ')).collect();
    let field = |record: &str, name: &str| -> Vec<String> {
        let value = record.split_once(&format!(" {name} = ")).unwrap().1.split_once(';').unwrap().0;
        value.trim_matches(['[', ']']).split(", ").filter(|item| !item.is_empty()).map(String::from).collect()
    };
    let describe = |(name, record): (&&str, &&str)| {
        let name = name.strip_prefix("int_x86_")?.replace('_', ".");
        let [results, parameters] =
            ["RetTypes", "ParamTypes"].map(|list| field(record, list).iter().map(|ty| type_text(ty)).collect());
        let properties = field(record, "IntrProperties");
        let immediates = properties
            .iter()
            .map(|property| records[property.as_str()])
            .filter(|property| property.contains(" ImmArg\n"));
        let immediates = immediates.map(|property| field(property, "ArgNo")[0].parse::<usize>().unwrap() - 1).collect();
        Some(Intrinsic { name, results, parameters, immediates })
    };
    let mut intrinsics: Vec<Intrinsic> = records.iter().filter_map(describe).collect();
    // `add_special_cases` has those whose types vary.
    intrinsics.retain(|intrinsic| !intrinsic.results.iter().any(|ty| ty.starts_with("any")));
    intrinsics.sort_by(|a, b| a.name.cmp(&b.name));
    intrinsics
}

fn cases_of(intrinsics: &[Intrinsic], immediate: u8, test: impl Fn(&Intrinsic) -> bool) -> Cases {
    let chosen = intrinsics.iter().filter(|intrinsic| test(intrinsic));
    let cases = Cases(chosen.map(|intrinsic| intrinsic.case(immediate)).collect());
    assert!(cases.0.len() > 20);
    cases
}

#[test]
#[ignore = "needs LLVM"]
fn machine_intrinsics_agree_with_llvm() {
    let mut intrinsics = intrinsics_of_llvm();
    intrinsics.retain(|intrinsic| !intrinsic.needs_avx512() && intrinsic.name != "mmx.femms");
    for (prefixes, processors) in COMPUTING {
        let cases =
            cases_of(&intrinsics, 2, |intrinsic| intrinsic.is_among(prefixes) && !intrinsic.is_among(ONLY_COMPILED));
        processors.iter().for_each(|cpu| cases.compare(cpu, "+aes,+pclmul", true));
    }
    cases_of(&intrinsics, 2, |intrinsic| intrinsic.is_among(ONLY_COMPILED)).compare(
        "arrowlake-s",
        RARE_FEATURES,
        false,
    );
}

/// The overloaded intrinsics, and the arguments that the generated calls lack.
fn add_special_cases(cases: &mut Cases) {
    for vector in Vector::all(512).chain(Vector::all(128)) {
        let (bits, lanes) = (vector.integers(vector.bits), vector.lanes);
        let suffix = format!("v{lanes}{}{}", if vector.is_float { 'f' } else { 'i' }, vector.bits);
        for name in ["compress", "expand"] {
            let mask = format!("%bits = bitcast {vector} %c to {bits}; %m = icmp slt {bits} %bits, zeroinitializer");
            let call = format!("@llvm.x86.avx512.mask.{name}.{suffix}({vector} %a, {vector} %b, <{lanes} x i1> %m)");
            cases.add(vector, vector, &format!("{mask}; %r = call {vector} {call}"));
        }
    }
    let words = Vector { lanes: 16, bits: 32, is_float: false };
    let floats = Vector { is_float: true, ..words };
    for rounding in 8..12 {
        for name in ["sitofp", "uitofp"] {
            let call = format!("@llvm.x86.avx512.{name}.round.v16f32.v16i32({words} %a, i32 {rounding})");
            cases.add(words, floats, &format!("%r = call {floats} {call}"));
        }
    }
    for count in [3, 32, 256] {
        cases.add(words, words, &format!("%r = call {words} @llvm.x86.avx512.psrai.d.512({words} %a, i32 {count})"));
    }
    let call = format!("@llvm.x86.avx512.rcp14.ps.512({floats} %a, {floats} %b, i16 -1)");
    cases.add(floats, floats, &format!("%r = call {floats} {call}"));
}

#[test]
#[ignore = "needs LLVM"]
fn the_intrinsics_of_avx512_agree_with_llvm() {
    let mut intrinsics = intrinsics_of_llvm();
    intrinsics.retain(|intrinsic| intrinsic.needs_avx512() && !intrinsic.is_among("avx10 avx512fp16 avx512.vp2"));
    // As a rounding mode, 4 asks for nothing and 8 for no exceptions.
    let mut cases = cases_of(&intrinsics, 4, |_| true);
    cases.0.extend(cases_of(&intrinsics, 8, |intrinsic| !intrinsic.immediates.is_empty()).0);
    add_special_cases(&mut cases);
    // Elsewhere they are only compiled. Every processor that has these two has the other extensions.
    cases.compare("znver4", "", is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("gfni"));
}
