//! From a mnemonic as people write it to the names that the table of forms has.

use super::Statement;
use super::operand::{Memory, Operand};
use crate::assemble::Dialect;
use crate::assemble::expression::Expression;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use iced_x86::Register;

/// Each name that the table has, then its other spellings.
const SYNONYMS: [(&str, &str); 27] = [
    ("cbw", "cbtw"),
    ("cwde", "cwtl"),
    ("cdqe", "cltq"),
    ("cwd", "cwtd"),
    ("cdq", "cltd"),
    ("cqo", "cqto"),
    ("shl", "sal"),
    ("wait", "fwait"),
    ("ud2", "ud2a"),
    ("xlatb", "xlat"),
    ("loope", "loopz"),
    ("loopne", "loopnz"),
    ("retf", "lret"),
    ("pushfq", "pushf"),
    ("pushf", "pushfw"),
    ("popfq", "popf"),
    ("popf", "popfw"),
    ("iretd", "iret iretl"),
    ("iret", "iretw"),
    ("sysret", "sysretl"),
    ("sysexit", "sysexitl"),
    ("fcomip", "fcompi"),
    ("fucomip", "fucompi"),
    ("fcmovnbe", "fcmova"),
    ("fcmovnb", "fcmovae"),
    ("fcmovbe", "fcmovna"),
    ("fcmovb", "fcmovnae"),
];

/// The spellings of each condition, in encoding order. The table has one of them.
pub const CONDITIONS: [&str; 16] = [
    "o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p pe", "np po", "l nge", "ge nl",
    "le ng", "g nle",
];

/// The spellings of each immediate of a comparison, in order.
const FLOAT_PREDICATES: &str = "eq,eq_oq lt,lt_os le,le_os unord,unord_q neq,neq_uq nlt,nlt_us nle,nle_us ord,ord_q \
    eq_uq nge,nge_us ngt,ngt_us false,false_oq neq_oq ge,ge_os gt,gt_os true,true_uq eq_os lt_oq le_oq unord_s neq_us \
    nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us";
const FLOAT_ENDINGS: &str = "ps pd ss sd ph sh";
const INTEGER_ENDINGS: &str = "b w d q ub uw ud uq";

/// Instructions whose last operand may be spelled within the name: the start, the endings, and the spellings.
const PREDICATED: [(&str, &str, &str); 4] = [
    ("cmp", FLOAT_ENDINGS, FLOAT_PREDICATES),
    ("vcmp", FLOAT_ENDINGS, FLOAT_PREDICATES),
    ("vpcmp", INTEGER_ENDINGS, "eq lt le false neq nlt nle true"),
    ("vpcom", INTEGER_ENDINGS, "lt le gt ge eq neq false true"),
];

/// Instructions whose registers are fixed, and may still be written.
const IMPLICIT: &str = "monitor monitorx mwait mwaitx clzero invlpga invlpgb vmrun vmload vmsave skinit";

/// The number of the condition that is spelled so.
pub fn condition(spelling: &str) -> Option<usize> {
    CONDITIONS.iter().position(|spellings| is_among(spellings, spelling))
}

fn is_among(words: &str, word: &str) -> bool {
    words.split([' ', ',']).any(|listed| listed == word)
}

fn integer_size(suffix: &str) -> Option<u8> {
    ["b", "w", "l", "q"].iter().position(|&listed| listed == suffix).map(|log| 1 << log)
}

/// What the statement may mean, the likeliest first.
pub fn readings(name: &str, statement: &Statement, dialect: Dialect) -> Vec<(String, Statement)> {
    let mut readings = Vec::new();
    let mut add = |name: &str, statement: Statement| add_reading(&mut readings, name, statement, dialect);
    add(name, statement.clone());
    let (stem, last) = name.split_at(name.len() - 1);
    if dialect == Dialect::Att {
        if let Some(suffix) = integer_size(last) {
            add(stem, Statement { suffix: Some(suffix), ..statement.clone() });
        }
        if let Some((name, source, suffix)) = extension(name) {
            sized(statement, 1, source).into_iter().for_each(|sized| add(name, Statement { suffix, ..sized }));
        }
        for (stem, size) in memory_suffixes(name) {
            let at = statement.operands.iter().position(|operand| operand.as_memory().is_some());
            let sized = at.map_or_else(|| Some(statement.clone()), |at| sized(statement, at, size));
            sized.into_iter().for_each(|sized| add(stem, sized));
        }
    }
    if last == "q" {
        add(&format!("{stem}64"), statement.clone());
        add(stem, Statement { suffix: Some(8), ..statement.clone() });
    }
    if let Some((name, predicate)) = predicated(name) {
        let mut statement = statement.clone();
        statement.operands.push(Operand::Immediate(Expression::Constant(predicate as i64)));
        add(&name, statement);
    }
    readings
}

/// The statement with the size of one operand stated, unless it has another.
fn sized(statement: &Statement, index: usize, size: u8) -> Option<Statement> {
    let mut statement = statement.clone();
    let operand = statement.operands.get_mut(index)?;
    match operand.as_memory() {
        Some(Memory { broadcast: Some(_), .. }) => {}
        Some(memory) => *operand = Operand::Memory(Memory { size: Some(size), ..memory }),
        None if super::register::size(operand.as_register()?) == Some(size) => {}
        None => return None,
    }
    Some(statement)
}

/// For `movzbl` and its kin, the plain name and the sizes of source and destination.
fn extension(name: &str) -> Option<(&'static str, u8, Option<u8>)> {
    let (start, sizes) = name.split_at_checked(4)?;
    let name = ["movzx", "movsx"].into_iter().find(|plain| plain.starts_with(start))?;
    let (source, destination) = sizes.strip_prefix('x').unwrap_or(sizes).split_at_checked(1)?;
    let destination = if destination.is_empty() { None } else { Some(integer_size(destination)?) };
    Some((name, integer_size(source)?, destination))
}

/// The name without a suffix that states the size of the memory operand alone, and that size.
fn memory_suffixes(name: &str) -> impl Iterator<Item = (&str, u8)> {
    let suffixes: &[(&str, u8)] = match name.as_bytes() {
        [b'f', b'i', ..] => &[("ll", 8), ("q", 8), ("l", 4), ("s", 2)],
        [b'f', ..] => &[("s", 4), ("l", 8), ("t", 10), ("w", 2)],
        _ if name.starts_with("vcvt") || name.starts_with("vfpclass") => &[("x", 16), ("y", 32), ("z", 64)],
        _ => &[],
    };
    suffixes.iter().filter_map(|&(suffix, size)| Some((name.strip_suffix(suffix)?, size)))
}

fn predicated(name: &str) -> Option<(String, usize)> {
    if let Some((start, halves)) = name.split_once("pclmul") {
        let halves = ["lqlqdq", "hqlqdq", "lqhqdq", "hqhqdq"].iter().position(|&listed| listed == halves)?;
        return Some((format!("{start}pclmulqdq"), (halves & 1) | (halves & 2) << 3));
    }
    let &(start, endings, predicates) = PREDICATED.iter().find(|family| name.starts_with(family.0))?;
    endings.split(' ').find_map(|ending| {
        let spelling = name[start.len()..].strip_suffix(ending)?;
        let predicate = predicates.split(' ').position(|spellings| is_among(spellings, spelling))?;
        (start != "cmp" || predicate < 8).then(|| (format!("{start}{ending}"), predicate))
    })
}

/// Adds the table's name for `name`, with the operands that the table expects.
fn add_reading(readings: &mut Vec<(String, Statement)>, name: &str, mut statement: Statement, dialect: Dialect) {
    let mut name = SYNONYMS.iter().find(|synonyms| is_among(synonyms.1, name)).map_or(name, |synonyms| synonyms.0);
    for (start, end) in [("j", ""), ("set", ""), ("cmov", ""), ("cmp", "xadd")] {
        if let Some(condition) = name.strip_prefix(start).and_then(|rest| condition(rest.strip_suffix(end)?)) {
            let names = CONDITIONS[condition].split(' ').map(|spelling| format!("{start}{spelling}{end}"));
            return readings.extend(names.map(|name| (name, statement.clone())));
        }
    }
    let operands = &mut statement.operands;
    let has_quad = operands.iter().any(|operand| operand.as_register().is_some_and(Register::is_gpr64));
    let second = Operand::Register(Register::ST1);
    match (name, &operands[..]) {
        ("movabs", _) => (name, statement.is_wide) = ("mov", true),
        ("movd", _) if has_quad => name = "movq",
        ("vmovd", _) if has_quad => name = "vmovq",
        ("movsx", [_, Operand::Memory(Memory { size: Some(4), .. })]) => name = "movsxd",
        ("movsx", [_, Operand::Register(source)]) if source.is_gpr32() => name = "movsxd",
        ("int", [Operand::Immediate(Expression::Constant(3))]) => {
            name = "int3";
            operands.clear();
        }
        ("imul", &[register, Operand::Immediate(_)]) => operands.insert(0, register),
        ("blendvps" | "blendvpd" | "pblendvb" | "sha256rnds2", [_, _, Operand::Register(Register::XMM0)]) => {
            operands.truncate(2)
        }
        ("lar" | "lsl", &[Operand::Register(result), Operand::Register(source)])
            if source.is_gpr16() && result.is_gpr() =>
        {
            operands[1] = Operand::Register(super::register::class(result) + (source as u32 - Register::AX as u32));
        }
        ("xchg", [Operand::Register(Register::AX | Register::EAX | Register::RAX), _]) => operands.reverse(),
        ("test" | "xchg", [_, _]) => {
            readings.push((name.into(), statement.clone()));
            statement.operands.reverse();
        }
        ("fadd" | "fmul" | "fsub" | "fsubr" | "fdiv" | "fdivr", []) => {
            return add_reading(readings, &format!("{name}p"), statement, dialect);
        }
        (_, [])
            if is_among(
                "faddp fmulp fsubp fsubrp fdivp fdivrp fxch fcom fcomp fucom fucomp fcomi fcomip fucomi fucomip",
                name,
            ) =>
        {
            operands.push(second);
        }
        _ if is_among(IMPLICIT, name) && operands.iter().all(|operand| operand.as_register().is_some()) => {
            operands.clear()
        }
        _ => {}
    }
    // AT&T syntax exchanges these names when the result does not go to the top of the stack.
    if dialect == Dialect::Att
        && let Some((operation @ ("fsub" | "fdiv"), ending @ ("" | "r" | "p" | "rp"))) = name.split_at_checked(4)
    {
        let goes_below = matches!(statement.operands[..], [Operand::Register(result), _] if result != Register::ST0);
        if goes_below || ending.ends_with('p') {
            let exchanged = ending
                .strip_prefix('r')
                .map_or_else(|| format!("{operation}r{ending}"), |rest| format!("{operation}{rest}"));
            return readings.push((exchanged, statement));
        }
    }
    readings.push((name.into(), statement));
}
