//! Calls of every `llvm.x86.*` intrinsic of the extensions that we support, made from LLVM's own list.

use super::Cases;
use crate::run_with_input;
use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;

const HEADERS: &str = "/usr/include/llvm-22";

/// The prefixes of intrinsics that compute, with the processors to compile them for.
const COMPUTING: [(&str, &[&str]); 3] = [
    ("sse. sse2. addcarry subborrow", &["x86-64", "x86-64-v3"]),
    ("sse3. ssse3. sse41. sse42. aesni. pclmulqdq", &["westmere", "haswell"]),
    ("avx. avx2. bmi. fma. vcvtps2ph", &["haswell"]),
];

/// Those that depend on the machine that runs them, and those that older processors lack.
const ONLY_COMPILED: &str = "sha1 sha256 rdrand rdseed rdtsc rdpmc rdpid xgetbv fxsave fxrstor xsave xrstor clflushopt \
    clwb cldemote serialize rdfsbase rdgsbase wrfsbase wrgsbase vgf2p8 sse.ldmxcsr sse.stmxcsr aesni.aesenc.256 \
    aesni.aesenclast.256 aesni.aesdec.256 aesni.aesdeclast.256 pclmulqdq.256";

/// Those that need the kernel's privileges, or belong to later extensions.
const UNSUPPORTED: &str = "sse3.monitor sse3.mwait xsaves xrstors avx2.vpdp";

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

    fn case(&self) -> (String, String) {
        let (mut body, mut arguments) = (String::new(), Vec::new());
        for (index, ty) in self.parameters.iter().enumerate() {
            writeln!(
                body,
                "%p{index} = getelementptr i8, ptr %in, i64 {}\n%v{index} = load {ty}, ptr %p{index}",
                64 * index
            )
            .unwrap();
            let argument = match ty.as_str() {
                _ if self.immediates.contains(&index) => (if self.name.contains("gather") { "4" } else { "2" }).into(),
                "ptr" if self.name.contains("maskstore") || self.name.contains("maskmov") => "%out".into(),
                "ptr" => "%in".into(),
                _ if self.name.contains("gather") && index == 2 => {
                    let lane = ty.trim_end_matches('>').rsplit(' ').next().unwrap();
                    writeln!(body, "%indices = and {ty} %v2, splat ({lane} 63)").unwrap();
                    "%indices".into()
                }
                _ => format!("%v{index}"),
            };
            arguments.push(format!("{ty} {argument}"));
        }
        let call = format!("@llvm.x86.{}({})", self.name, arguments.join(", "));
        let ty = if let [only] = &self.results[..] { only.clone() } else { format!("{{{}}}", self.results.join(", ")) };
        match self.results.len() {
            0 => write!(body, "call void {call}"),
            _ => write!(body, "%r = call {ty} {call}\nstore {ty} %r, ptr %out"),
        }
        .unwrap();
        (self.name.clone(), body)
    }
}

/// `llvm_v4f32_ty` as `<4 x float>`.
fn type_text(name: &str) -> String {
    let name = name.trim_start_matches("llvm_").trim_end_matches("_ty");
    let (lanes, lane) =
        name.strip_prefix('v').and_then(|rest| Some(rest.split_at(rest.find(['i', 'f'])?))).unwrap_or(("", name));
    let lane = lane.replace("f32", "float").replace("f64", "double");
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
    let is_mmx =
        |intrinsic: &Intrinsic| intrinsic.results.iter().chain(&intrinsic.parameters).any(|ty| ty == "<1 x i64>");
    intrinsics.retain(|intrinsic| !is_mmx(intrinsic) && !intrinsic.is_among(UNSUPPORTED));
    intrinsics.sort_by(|a, b| a.name.cmp(&b.name));
    intrinsics
}

#[test]
#[ignore = "needs LLVM"]
fn machine_intrinsics_agree_with_llvm() {
    let intrinsics = intrinsics_of_llvm();
    let cases = |test: &dyn Fn(&Intrinsic) -> bool| {
        let cases = Cases(
            intrinsics
                .iter()
                .filter(|intrinsic| test(intrinsic) && !intrinsic.name.ends_with(".512"))
                .map(Intrinsic::case)
                .collect(),
        );
        assert!(cases.0.len() > 20);
        cases
    };
    for (prefixes, processors) in COMPUTING {
        let cases = cases(&|intrinsic| intrinsic.is_among(prefixes) && !intrinsic.is_among(ONLY_COMPILED));
        processors.iter().for_each(|cpu| cases.compare(cpu, "+aes,+pclmul", true));
    }
    cases(&|intrinsic| intrinsic.is_among(ONLY_COMPILED)).compare("alderlake", "+cldemote", false);
}
