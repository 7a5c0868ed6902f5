//! Writes the assembler's table of instruction forms, from what iced-x86 knows of each op code.
//!
//! iced builds that knowledge on first use, which takes longer than compiling a typical module.

#[cfg(feature = "assembler")]
#[path = "src/assemble/instruction/record.rs"]
mod record;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "assembler")]
    {
        let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
        std::fs::write(std::path::Path::new(&folder).join("forms.bin"), forms::table().as_flattened())?;
    }
    Ok(())
}

#[cfg(feature = "assembler")]
mod forms {
    use crate::record::*;
    use iced_x86::{Code, EncodingKind, Mnemonic, OpCodeInfo, OpCodeOperandKind as Kind, OpKind, Register};
    use std::collections::HashMap;
    use std::sync::LazyLock;

    static REGISTERS: LazyLock<HashMap<String, Register>> = LazyLock::new(|| {
        Register::values().map(|register| (format!("{register:?}").to_lowercase(), register)).collect()
    });

    /// Sorted by name, and within one name in iced's order, which puts the customary encoding first.
    pub fn table() -> Vec<Record> {
        let mut records = Vec::new();
        for info in Code::values().map(Code::op_code) {
            if !info.is_instruction()
                || !info.mode64()
                || info.is_reserved_nop()
                || info.encoding() == EncodingKind::D3NOW
            {
                continue;
            }
            let Some(operands) = info.op_kinds().iter().map(|&kind| operand(info, kind)).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let name = name(info);
            records.push(record(info, &name, &operands));
            // `movsb` is also `movs` with a suffix or with sized operands.
            if is_string(info) {
                records.push(record(info, &name[..name.len() - 1], &operands));
            }
        }
        records.sort_by(|a, b| a[NAME].cmp(&b[NAME]));
        records
    }

    fn is_string(info: &OpCodeInfo) -> bool {
        info.op_kinds().iter().any(|kind| matches!(kind, Kind::seg_rSI | Kind::es_rDI))
    }

    fn name(info: &OpCodeInfo) -> String {
        let name = format!("{:?}", info.mnemonic()).to_lowercase();
        match info.mnemonic() {
            Mnemonic::Call | Mnemonic::Jmp if info.op0_kind() == Kind::mem => format!("l{name}"),
            _ => name,
        }
    }

    fn record(info: &OpCodeInfo, name: &str, operands: &[[u8; 2]]) -> Record {
        let mut record = [0; size_of::<Record>()];
        record[NAME][..name.len()].copy_from_slice(name.as_bytes());
        record[CODE].copy_from_slice(&(info.code() as u16).to_le_bytes());
        record[OPERANDS][..operands.len() * 2].copy_from_slice(operands.as_flattened());
        record[MEMORY_SIZE] = info.memory_size().size().try_into().unwrap_or(0);
        record[BROADCAST_SIZE] = info.broadcast_memory_size().size() as u8;
        record[SUFFIX_SIZE] = suffix_size(info, operands);
        record[FLAGS] = flags(info);
        record
    }

    fn suffix_size(info: &OpCodeInfo, operands: &[[u8; 2]]) -> u8 {
        let registers = operands.iter().filter(|[kind, _]| matches!(kind & !OPTIONAL, CLASS | CLASS_OR_MEMORY | FIXED));
        let registers = registers.filter_map(|&[_, register]| Register::try_from(usize::from(register)).ok());
        let mut sizes = registers.filter_map(|register| {
            let fits = [register.is_gpr8(), register.is_gpr16(), register.is_gpr32(), register.is_gpr64()];
            fits.iter().position(|&fits| fits).map(|log| 1 << log)
        });
        let size = match info.mnemonic() {
            _ if is_string(info) => Some(info.memory_size().size()),
            Mnemonic::Lgdt | Mnemonic::Lidt | Mnemonic::Sgdt | Mnemonic::Sidt => Some(8),
            Mnemonic::Crc32 | Mnemonic::Out => sizes.next_back(),
            _ if info.operand_size() != 0 => Some(info.operand_size() as usize / 8),
            _ => sizes.next(),
        };
        size.unwrap_or(0) as u8
    }

    fn flags(info: &OpCodeInfo) -> u8 {
        use Mnemonic::*;
        let is_vex = info.encoding() == EncodingKind::VEX;
        let mnemonic = info.mnemonic();
        // These were EVEX before they were VEX, and assemblers keep to that.
        let came_later =
            matches!(mnemonic, Vpdpbusd | Vpdpbusds | Vpdpwssd | Vpdpwssds | Vpmadd52huq | Vpmadd52luq | Vcvtneps2bf16);
        let is_evex = info.encoding() == EncodingKind::EVEX;
        let defaults_to_long = matches!(
            mnemonic,
            Bt | Btc | Btr | Bts | Nop | Cvtsi2sd | Cvtsi2ss | Vcvtsi2sd | Vcvtsi2ss | Lar | Lsl | Call | Jmp
        );
        let is_default = defaults_to_long && matches!(info.memory_size().size(), 4 | 6);
        let is_reluctant = info.operand_size() == 16 || if came_later { is_vex } else { is_evex };
        [(is_vex, VEX), (is_evex, EVEX), (is_reluctant, RELUCTANT), (is_default, DEFAULT_SIZE)]
            .iter()
            .fold(0, |flags, &(set, flag)| if set { flags | flag } else { flags })
    }

    /// `None` if no assembler offers the form in 64-bit code.
    fn operand(info: &OpCodeInfo, kind: Kind) -> Option<[u8; 2]> {
        use Kind::*;
        let spelling = format!("{kind:?}");
        let named = |name: &str| REGISTERS.get(name).copied();
        let immediate = |kind: OpKind| [IMMEDIATE, kind as u8];
        let [role, parameter] = match kind {
            None | farbr2_2 | farbr4_2 | br16_1 | br32_1 | br16_2 | br32_4 | xbegin_2 | brdisp_2 | brdisp_4 => {
                return Option::None;
            }
            mem | mem_mpx | mem_mib | sibmem => [MEMORY, 0],
            mem_offs => [ABSOLUTE, 0],
            mem_vsib32x | mem_vsib64x => [GATHERED, Register::XMM0 as u8],
            mem_vsib32y | mem_vsib64y => [GATHERED, Register::YMM0 as u8],
            mem_vsib32z | mem_vsib64z => [GATHERED, Register::ZMM0 as u8],
            es | cs | ss | ds | fs | gs | al | cl | ax | dx | eax | rax | st0 => [FIXED, named(&spelling)? as u8],
            imm8 | imm4_m2z => immediate(OpKind::Immediate8),
            imm8sex16 => immediate(OpKind::Immediate8to16),
            imm8sex32 => immediate(OpKind::Immediate8to32),
            imm8sex64 => immediate(OpKind::Immediate8to64),
            imm16 => immediate(OpKind::Immediate16),
            imm32 => immediate(OpKind::Immediate32),
            imm32sex64 => immediate(OpKind::Immediate32to64),
            imm64 => immediate(OpKind::Immediate64),
            imm8_const_1 => [ONE | OPTIONAL, 0],
            seg_rSI => [STRING, OpKind::MemorySegRSI as u8],
            es_rDI => [STRING, OpKind::MemoryESRDI as u8],
            seg_rDI => [STRING | OPTIONAL, OpKind::MemorySegRDI as u8],
            seg_rBX_al => [TRANSLATION | OPTIONAL, 0],
            br64_1 => [BRANCH, 1],
            br64_4 | xbegin_4 => [BRANCH, 4],
            _ => {
                let first = match spelling.split('_').next()? {
                    "r8" => Register::AL,
                    "r16" => Register::AX,
                    "r32" => Register::EAX,
                    "r64" => Register::RAX,
                    "seg" => Register::ES,
                    "sti" => Register::ST0,
                    class => named(&format!("{}0", class.trim_end_matches("p1").trim_end_matches("p3")))?,
                };
                let role = match kind {
                    r16_reg_mem | r32_reg_mem | r64_reg_mem => CLASS,
                    _ if spelling.contains("or_mem") => CLASS_OR_MEMORY,
                    _ => CLASS,
                };
                [role, first as u8]
            }
        };
        let is_optional = match kind {
            st0 => true,
            cl => matches!(info.mnemonic(), Mnemonic::Shld | Mnemonic::Shrd),
            ax if matches!(info.mnemonic(), Mnemonic::Fnstsw | Mnemonic::Fstsw) => true,
            _ => is_string(info),
        };
        Some([if is_optional { role | OPTIONAL } else { role }, parameter])
    }
}
