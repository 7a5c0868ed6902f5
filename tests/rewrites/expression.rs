//! Turns a shape into the text of a function.
//!
//! A shape is an expression in prefix form, such as `(add (sub x y) y)`. Equal parts are one instruction.
//!
//! | word | stands for |
//! |---|---|
//! | `x` `y` `z`; `n` `m`; `b` `c`; `f` `g` | arguments: `i4`; `i2`; `i1`; `float` |
//! | `C`; `K` | any constant; any constant, the same throughout |
//! | `add`, `smax`, … | the instruction with any of its flags, or the intrinsic |
//! | `add.nsw`, `add.` | the instruction with just these flags |
//! | `icmp`, `fcmp`; `eq`, `slt`, `fcmp:olt`, … | a comparison with any predicate; with this one |
//! | `zext:i4`, `trunc.nuw:i2` | a cast to this type |
//! | `result:sadd`, `overflow:sadd` | a field of `sadd.with.overflow` |
//! | `if` | a `select` done with branches and a phi |
//! | `a\|b` | either |

use super::evaluation::SPECIAL_FLOATS;
use fastrand::Rng;
use pilaster_ir::{Flags, FloatPredicate, IntPredicate, Opcode};
use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

/// Makes the choices of one function after another.
pub struct Choices {
    rng: Option<Rng>,
    /// Each choice of the current function and the number of its alternatives.
    made: Vec<(usize, usize)>,
    next: usize,
    is_done: bool,
}

impl Choices {
    pub fn in_order() -> Self {
        Self { rng: None, made: Vec::new(), next: 0, is_done: false }
    }

    pub fn random(seed: u64) -> Self {
        Self { rng: Some(Rng::with_seed(seed)), ..Self::in_order() }
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Goes on to the next function in order.
    pub fn advance(&mut self) {
        while self.made.pop_if(|(chosen, count)| *chosen + 1 == *count).is_some() {}
        self.made.last_mut().into_iter().for_each(|last| last.0 += 1);
        (self.next, self.is_done) = (0, self.made.is_empty());
    }

    fn below(&mut self, count: usize) -> usize {
        if let Some(rng) = &mut self.rng {
            return rng.usize(..count);
        } else if self.next == self.made.len() {
            self.made.push((0, count));
        }
        self.next += 1;
        self.made[self.next - 1].0
    }

    fn among<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// An operand. A constant has no type until it meets one.
#[derive(Clone)]
struct Term {
    ty: Option<String>,
    text: String,
}

struct Writer<'a> {
    choices: &'a mut Choices,
    body: String,
    block: String,
    names: usize,
    arguments: BTreeSet<String>,
    shared_constant: Option<usize>,
    known: HashMap<String, Term>,
}

/// The function for `shape`, from its parameter list on.
pub fn function_text(shape: &str, choices: &mut Choices) -> String {
    let (body, block, arguments, known) = ("entry:\n".into(), "entry".into(), BTreeSet::new(), HashMap::new());
    let mut writer = Writer { choices, body, block, names: 0, arguments, shared_constant: None, known };
    let result = writer.term(shape);
    let (ty, [result]) = writer.unify([result]);
    format!("({}) {{\n{}ret {ty} {result}\n}}", Vec::from_iter(writer.arguments).join(", "), writer.body)
}

/// The words and bracketed parts of `list`.
fn parts(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let ends_part = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ' ' && depth == 0
    };
    list.split(ends_part).collect()
}

impl Writer<'_> {
    fn term(&mut self, text: &str) -> Term {
        let Some(list) = text.strip_prefix('(').and_then(|list| list.strip_suffix(')')) else {
            let word = self.choices.among(&Vec::from_iter(text.split('|')));
            let ty = match word {
                "x" | "y" | "z" => "i4",
                "n" | "m" => "i2",
                "b" | "c" => "i1",
                "f" | "g" => "float",
                _ => return Term { ty: None, text: word.into() },
            };
            self.arguments.insert(format!("{ty} %{word}"));
            return Term { ty: Some(ty.into()), text: format!("%{word}") };
        };
        if let Some(known) = self.known.get(text).filter(|_| !text.contains(['C', '|'])) {
            return known.clone();
        }
        let parts = parts(list);
        let head = self.choices.among(&Vec::from_iter(parts[0].split('|')));
        let term = if head == "if" { self.branch(&parts[1..]) } else { self.operation(head, &parts[1..]) };
        self.known.insert(text.into(), term.clone());
        term
    }

    /// Gives `terms` one type.
    fn unify<const N: usize>(&mut self, terms: [Term; N]) -> (String, [String; N]) {
        let ty = terms.iter().find_map(|term| term.ty.clone()).unwrap_or("i4".into());
        let count = if ty == "float" { 2 * SPECIAL_FLOATS.len() } else { 1 << ty[1..].parse::<u32>().unwrap_or(0) };
        let texts = terms.map(|term| {
            let number = match &*term.text {
                "C" => self.choices.below(count),
                "K" => *self.shared_constant.get_or_insert_with(|| self.choices.below(count)) % count,
                _ => return term.text,
            };
            match &*ty {
                "float" => {
                    format!("0x{:016X}", f64::from(SPECIAL_FLOATS[number / 2]).to_bits() | (number as u64 % 2) << 63)
                }
                _ => number.to_string(),
            }
        });
        (ty, texts)
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn emit(&mut self, ty: &str, row: String) -> Term {
        let name = self.name();
        writeln!(self.body, "%{name} = {row}").unwrap();
        Term { ty: Some(ty.into()), text: format!("%{name}") }
    }

    fn branch(&mut self, parts: &[&str]) -> Term {
        let (condition, [then, otherwise, join]) = (self.term(parts[0]).text, [(); 3].map(|()| self.name()));
        writeln!(self.body, "br i1 {condition}, label %{then}, label %{otherwise}").unwrap();
        let [(first, from_first), (second, from_second)] =
            [(then, parts[1]), (otherwise, parts[2])].map(|(arm, part)| {
                writeln!(self.body, "{arm}:").unwrap();
                let outside = self.known.clone();
                self.block = arm;
                let term = self.term(part);
                writeln!(self.body, "br label %{join}").unwrap();
                self.known = outside;
                (term, self.block.clone())
            });
        writeln!(self.body, "{join}:").unwrap();
        self.block = join;
        let (ty, [first, second]) = self.unify([first, second]);
        self.emit(&ty, format!("phi {ty} [{first}, %{from_first}], [{second}, %{from_second}]"))
    }

    fn flags(&mut self, opcode: Opcode, given: Option<&str>) -> String {
        // The other fast-math flags allow results to differ.
        let exact = opcode.allowed_flags() & (Flags::POISON_GENERATING | Flags::NSZ);
        let allowed = Flags::KEYWORDS.iter().filter(|(flag, _)| exact.contains(*flag) && opcode != Opcode::Select);
        match given {
            Some(given) => given.replace('.', " "),
            None => Vec::from_iter(allowed.filter(|_| self.choices.below(2) == 1).map(|&(_, word)| word)).join(" "),
        }
    }

    fn operation(&mut self, head: &str, parts: &[&str]) -> Term {
        let terms = Vec::from_iter(parts.iter().map(|part| self.term(part)));
        let (head, suffix) = head.split_once(':').unwrap_or((head, ""));
        let (name, given) = head.split_once('.').map_or((head, None), |(name, flags)| (name, Some(flags)));
        let predicate = IntPredicate::from_name(name.as_bytes());
        let opcode = Opcode::from_name(name.as_bytes()).or(predicate.map(|_| Opcode::ICmp));
        let flags = opcode.map(|opcode| self.flags(opcode, given)).unwrap_or_default();
        match (opcode, &terms[..]) {
            (Some(Opcode::Select), [condition, then, otherwise]) => {
                let (ty, [then, otherwise]) = self.unify([then.clone(), otherwise.clone()]);
                self.emit(&ty, format!("select i1 {}, {ty} {then}, {ty} {otherwise}", condition.text))
            }
            (Some(opcode), [left, right]) => {
                let (ty, [left, right]) = self.unify([left.clone(), right.clone()]);
                let (result, predicate) = match opcode {
                    Opcode::ICmp => ("i1", predicate.unwrap_or_else(|| self.choices.among(IntPredicate::ALL)).name()),
                    Opcode::FCmp if !suffix.is_empty() => ("i1", suffix),
                    Opcode::FCmp => ("i1", self.choices.among(FloatPredicate::ALL).name()),
                    _ => (&*ty, ""),
                };
                self.emit(result, format!("{} {flags} {predicate} {ty} {left}, {right}", opcode.name()))
            }
            (Some(_), [value]) => {
                let (ty, [value]) = self.unify([value.clone()]);
                match suffix {
                    "" => self.emit(&ty, format!("{name} {flags} {ty} {value}")),
                    _ => self.emit(suffix, format!("{name} {flags} {ty} {value} to {suffix}")),
                }
            }
            _ => self.intrinsic(head, suffix, terms),
        }
    }

    fn intrinsic(&mut self, name: &str, suffix: &str, terms: Vec<Term>) -> Term {
        let ty = terms.iter().find_map(|term| term.ty.clone()).unwrap_or("i4".into());
        let typed = |term: Term| format!("{ty} {}", self.unify([Term { ty: Some(ty.clone()), ..term }]).1[0]);
        let mut arguments = Vec::from_iter(terms.into_iter().map(typed)).join(", ");
        if matches!(name, "abs" | "ctlz" | "cttz") {
            arguments += self.choices.among(&[", i1 0", ", i1 1"]);
        }
        let mangled = ty.replace("float", "f32");
        if suffix.is_empty() {
            let result = if name.ends_with("cmp") { format!("{ty}.") } else { String::new() };
            return self.emit(&ty, format!("call {ty} @llvm.{name}.{result}{mangled}({arguments})"));
        }
        let pair = self.emit("", format!("call {{{ty}, i1}} @llvm.{suffix}.with.overflow.{ty}({arguments})")).text;
        let (field, result) = if name == "result" { (0, &*ty) } else { (1, "i1") };
        self.emit(result, format!("extractvalue {{{ty}, i1}} {pair}, {field}"))
    }
}
