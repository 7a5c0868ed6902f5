//! Control flow: a random graph of blocks, which may be irreducible, with branches and counted loops inside them.
//!
//! Every block can be reached by edges to later blocks. An edge to an earlier one is taken only while fuel lasts.

use super::body::{Body, Offer, Value};
use super::call::{self, Signature};
use super::integer::{self, OPCODES};
use super::memory::{BUFFER_BYTES, POINTER_RANGE};
use super::types::{I1, I8, I32, I64, POINTER, Type, joined, wrapped};
use super::{Program, Statement, unwind};
use fastrand::Rng;

pub const STATEMENTS: &[Statement] = &[branch, counted_loop, call::statement];

const MAX_DEPTH: u32 = 2;
const FUEL: i32 = 5;

/// A block of the graph, once it is written.
struct Written {
    /// Where its phis go in the text, and what they define: the hash, the fuel and then any others.
    phis: (usize, Vec<Value>),
    /// The label of the last block that it became.
    exit: String,
    hash: Value,
    fuel: Value,
    offers: Vec<Offer>,
    /// One for each edge.
    targets: Vec<usize>,
}

pub fn function(program: &mut Program<'_>, signature: &Signature) -> String {
    let mut body = Body::new(program, signature.name.clone());
    let header = signature.define(&mut body);
    let successors = graph(body.rng());
    let most_statements = body.one_of(&[20, 30, 60]) / successors.len() + 1;
    let mut blocks: Vec<Written> = Vec::new();
    for (index, dominator) in immediate_dominators(&successors).into_iter().enumerate() {
        let (mut fuel, mut phis) = (Value::int(I32, FUEL), (0, Vec::new()));
        if index > 0 {
            body.start_block(&format!("b{index}"));
            body.offers = blocks[dominator].offers.clone();
            (body.hash, fuel) = (body.reserve(I64), body.reserve(I32));
            phis = (body.text.len(), vec![body.hash.clone(), fuel.clone()]);
            for _ in 0..body.one_of(&[0, 1, 2, 3, 6]) {
                let ty = body.any_type();
                phis.1.push(body.reserve(ty));
            }
        }
        let first = if index > 0 { body.offers.len() } else { 0 };
        phis.1.iter().skip(2).for_each(|phi| body.offer(phi.clone()));
        let count = body.rng().usize(..=most_statements);
        body.statements(count);
        if body.one_in(3) {
            call::statement(&mut body);
        }
        // What is left undigested stays alive until a return.
        if !body.one_in(3) {
            body.digest_unused(first);
        }
        if successors[index].iter().any(|&target| target <= index) {
            fuel = body.binary_int("add", &fuel, -1);
        }
        let targets = terminate(&mut body, index, &successors[index], &fuel, signature.result);
        let (exit, hash, offers) = (body.block.clone(), body.hash.clone(), std::mem::take(&mut body.offers));
        blocks.push(Written { phis, exit, hash, fuel, offers, targets });
    }
    (1..blocks.len()).rev().for_each(|index| write_phis(&mut body, &blocks, index));
    format!("{header} {{\nentry:\n{}{}}}\n\n", body.prologue, body.text)
}

/// A function that does little but look at its arguments.
pub fn leaf(program: &mut Program<'_>, signature: &Signature) -> String {
    let mut body = Body::new(program, signature.name.clone());
    let header = signature.define(&mut body);
    body.digest_unused(0);
    if body.throws {
        unwind::raise(&mut body);
    }
    leave(&mut body, signature.result);
    format!("{header} {{\nentry:\n{}{}}}\n\n", body.prologue, body.text)
}

/// The successors of each block. The first is a later block.
fn graph(rng: &mut Rng) -> Vec<Vec<usize>> {
    let most = if rng.bool() { 4 } else { 12 };
    let count = rng.usize(1..=most);
    let mut successors = vec![Vec::new(); count];
    for block in 1..count {
        let parent = if rng.bool() { block - 1 } else { rng.usize(block.saturating_sub(3)..block) };
        successors[parent].push(block);
    }
    for (block, successors) in successors.iter_mut().enumerate().take(count - 1) {
        if successors.is_empty() && rng.u32(..8) == 0 {
            continue;
        } else if successors.is_empty() || rng.u32(..3) == 0 {
            successors.push(rng.usize(block + 1..count.min(block + 4)));
        }
        while block > 0 && rng.u32(..3) == 0 {
            successors.push(rng.usize(1..=block));
        }
    }
    successors
}

fn immediate_dominators(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut dominators = vec![u32::MAX; successors.len()];
    dominators[0] = 1;
    for _ in successors {
        for (block, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|&target| dominators[target] &= dominators[block] | 1 << target);
        }
    }
    (0..).zip(dominators).map(|(block, set)| (set & !(1u32 << block)).checked_ilog2().unwrap_or(0) as usize).collect()
}

fn write_phis(body: &mut Body<'_, '_>, blocks: &[Written], index: usize) {
    let (position, phis) = &blocks[index].phis;
    let lines = String::from_iter(phis.iter().enumerate().map(|(number, phi)| {
        let entries = blocks.iter().flat_map(|from| {
            let offered =
                Vec::from_iter(from.offers.iter().map(|offer| &offer.value).filter(|value| value.ty == phi.ty));
            let value = match (number, body.rng().choice(offered)) {
                (0, _) => from.hash.clone(),
                (1, _) => from.fuel.clone(),
                (_, Some(value)) if !body.one_in(6) => value.clone(),
                _ => body.constant(phi.ty),
            };
            from.targets
                .iter()
                .filter(|&&target| target == index)
                .map(move |_| format!("[ {value:#}, %{} ]", from.exit))
        });
        format!("  {phi:#} = phi {} {}\n", phi.ty, joined(entries))
    }));
    body.text.insert_str(*position, &lines);
}

/// Ends a block, and returns the target of each edge.
fn terminate(body: &mut Body<'_, '_>, index: usize, successors: &[usize], fuel: &Value, result: Type) -> Vec<usize> {
    let goes_back = successors.iter().any(|&target| target <= index);
    let has_fuel = goes_back.then(|| body.compare("icmp sgt", fuel, &Value::int(I32, 0)));
    // A loop that is entered should go round.
    let choose = |body: &mut Body<'_, '_>| match &has_fuel {
        Some(has_fuel) if body.one_in(2) => has_fuel.clone(),
        Some(has_fuel) => {
            let condition = body.condition();
            body.binary("and", &condition, has_fuel)
        }
        None => body.condition(),
    };
    match *successors {
        [] => leave(body, result),
        [only] => line!(body, "br label %b{only}"),
        [first, second] if body.one_in(16) => {
            let address = |block| Value::pointer(format!("blockaddress({}, %b{block})", body.function));
            let (then, otherwise) = (address(second), address(first));
            let condition = choose(body);
            line!(
                body,
                "indirectbr {}, [label %b{first}, label %b{second}]",
                body.select(&condition, &then, &otherwise)
            );
        }
        [first, second] if !body.one_in(5) => line!(body, "br {}, label %b{second}, label %b{first}", choose(body)),
        _ => return switch(body, successors, has_fuel),
    }
    successors.to_vec()
}

fn switch(body: &mut Body<'_, '_>, successors: &[usize], has_fuel: Option<Value>) -> Vec<usize> {
    let ty = body.ty(|ty| ty.is_int() && ty.lanes == 0 && (8..=128).contains(&ty.width())).unwrap_or(I32);
    let range = successors.len() as u32 + body.one_of(&[1, 2, 6, 20]);
    // An odd stride keeps the cases distinct at any width.
    let (stride, base) =
        (body.one_of(&[1, 1, 1, 3, 0x1_0000_0001_i128]), super::types::interesting(body.rng(), ty.width()));
    let (stride, base) = if body.one_in(3) { (1, 0) } else { (stride, base) };
    let key = |number: u32| Value::int(ty, wrapped(base.wrapping_add(stride * i128::from(number)), ty.width()));
    let number = body.below(ty, range);
    let number = if body.one_in(3) { body.binary_int("sub", &number, 1) } else { number };
    let scaled = body.binary_int("mul", &number, stride);
    let mut chooser = body.binary("add", &scaled, &key(0));
    if let Some(has_fuel) = has_fuel {
        chooser = body.select(&has_fuel, &chooser, &key(range));
    }
    let (mut targets, mut cases) = (vec![successors[0]], String::new());
    for number in 0..range - 1 {
        let other = body.one_of(successors);
        let needed = successors.get(number as usize + 1).copied();
        if let Some(target) = needed.or(Some(other).filter(|_| !body.one_in(5))) {
            targets.push(target);
            cases += &format!("\n    {}, label %b{target}", key(number));
        }
    }
    line!(body, "switch {chooser}, label %b{} [{cases}\n  ]", successors[0]);
    targets
}

pub fn leave(body: &mut Body<'_, '_>, result: Type) {
    let value = (result != I64).then(|| body.operand(result));
    if body.one_in(3) {
        body.offers.iter_mut().for_each(|offer| offer.used = false);
    }
    body.digest_unused(0);
    body.digest_places();
    if value.is_some() {
        body.record(&body.hash.clone());
    }
    line!(body, "ret {}", value.as_ref().unwrap_or(&body.hash));
}

impl Body<'_, '_> {
    /// Up to `most` statements, within another.
    pub fn nested(&mut self, most: usize) {
        self.depth += 1;
        let count = self.rng().usize(..=most);
        self.statements(count);
        self.depth -= 1;
    }
}

/// An `if`, with or without an `else`. The first arm may hold a division that the condition makes safe.
fn branch(body: &mut Body<'_, '_>) {
    if body.depth >= MAX_DEPTH {
        return;
    }
    let [then, otherwise, join] = ["then", "else", "join"].map(|stem| body.unique(stem));
    let ty = body.any_type();
    let divisor = (ty.is_int() && ty.lanes == 0 && body.one_in(4)).then(|| body.below(ty, 2));
    let condition = match &divisor {
        Some(divisor) => body.compare("icmp ne", divisor, &Value::int(ty, 0)),
        None => body.condition(),
    };
    let mut arms = Vec::new();
    if body.one_in(2) {
        arms.push((body.operand(ty), body.hash.clone(), body.block.clone()));
    }
    line!(body, "br {condition}, label %{then}, label %{}", if arms.is_empty() { &otherwise } else { &join });
    let (outer, hash) = (body.offers.len(), body.hash.clone());
    for (label, divisor) in [(then, divisor), (otherwise, None)].into_iter().take(2 - arms.len()) {
        body.start_block(&label);
        body.hash = hash.clone();
        body.nested(3);
        let value = body.operand(ty);
        let value = divisor.map_or(value.clone(), |divisor| body.binary("udiv", &value, &divisor));
        body.digest_unused(outer);
        body.offers.truncate(outer);
        line!(body, "br label %{join}");
        arms.push((value, body.hash.clone(), body.block.clone()));
    }
    body.start_block(&join);
    let value =
        emit!(body, ty, "phi {ty} {}", joined(arms.iter().map(|(value, _, from)| format!("[ {value:#}, %{from} ]"))));
    if arms.iter().any(|arm| arm.1.name != hash.name) {
        body.hash =
            emit!(body, I64, "phi i64 {}", joined(arms.iter().map(|(_, hash, from)| format!("[ {hash:#}, %{from} ]"))));
    }
    body.offer(value);
}

/// A loop over arrays that may overlap, with an accumulator. It counts up or down, and tests first or last.
fn counted_loop(body: &mut Body<'_, '_>) {
    if body.depth >= MAX_DEPTH {
        return;
    }
    let [head, inside, exit] = ["head", "body", "exit"].map(|stem| body.unique(stem));
    let ty = body
        .ty(|ty| ty.lanes == 0 && ty.is_plain_bytes() && ty.width().is_power_of_two() && ty.width() <= 64)
        .unwrap_or(I32);
    let (counter, is_simple) = (body.one_of(&[I8, I32, I32, I64, I64]), body.depth == 0 && body.one_in(2));
    let most = if is_simple { ((BUFFER_BYTES - POINTER_RANGE) / (ty.bits() / 8)).min(70) } else { 6 };
    let last = if body.one_in(3) {
        body.constant_with(counter, |rng| rng.u32(..most).into())
    } else {
        body.below(counter, most)
    };
    let (stride, is_upward, tests_first) = (body.one_of(&[1, 1, 1, 2, 3]), !body.one_in(4), body.one_in(2));
    let (start, bound, step, predicates) = match is_upward {
        true if stride == 1 => {
            (Value::int(counter, 0), last, 1, ["slt", "ule", if tests_first { "ne" } else { "ult" }])
        }
        true => (Value::int(counter, 0), last, stride, ["slt", "ult", "sle"]),
        false => (last, Value::int(counter, 0), -stride, ["sgt", "sge", "sge"]),
    };
    let test = format!("icmp {}", body.one_of(&predicates));
    let arrays = [(); 3].map(|()| body.operand(POINTER));
    let starts = [start, body.operand(ty), body.hash.clone()];
    let (before, phis) = (body.block.clone(), [counter, ty, I64].map(|ty| body.reserve(ty)));
    let [index, total, hash] = phis.clone();
    line!(body, "br label %{head}");
    body.start_block(&head);
    let position = body.text.len();
    if tests_first {
        line!(body, "br {}, label %{inside}, label %{exit}", body.compare(&test, &index, &bound));
        body.start_block(&inside);
    }
    let (outer, calls) = (body.offers.len(), std::mem::take(&mut body.calls_left));
    body.hash = hash.clone();
    let next_total = loop_body(body, &arrays, &index, &total, is_simple);
    let opcode = body.one_of(&["add", "add nsw"]);
    let nexts = [body.binary_int(opcode, &index, step), next_total, body.hash.clone()];
    body.calls_left = calls;
    if tests_first {
        line!(body, "br label %{head}");
        body.offers.truncate(outer);
        body.hash = hash;
    } else {
        let more: Value = emit!(body, I1, "{test} {}, {bound:#}", nexts[0]);
        line!(body, "br {more}, label %{head}, label %{exit}");
    }
    let lines = String::from_iter(phis.iter().zip(&starts).zip(&nexts).map(|((phi, start), next)| {
        format!("  {phi:#} = phi {} [ {start:#}, %{before} ], [ {next:#}, %{} ]\n", phi.ty, body.block)
    }));
    body.text.insert_str(position, &lines);
    body.start_block(&exit);
    let [last_index, last_total, _] = if tests_first || body.one_in(4) { phis } else { nexts };
    body.offer(last_total);
    if body.one_in(2) {
        body.offer(last_index);
    }
}

/// One trip of a loop; a simple one is what a vectorizer takes. Returns the accumulator's next value.
fn loop_body(body: &mut Body<'_, '_>, arrays: &[Value; 3], index: &Value, total: &Value, is_simple: bool) -> Value {
    let (ty, outer) = (total.ty, body.offers.len());
    let align = if arrays.iter().all(|array| array.name.starts_with('@')) { ty.bits() / 8 } else { 1 };
    body.offers.push(Offer { value: index.clone(), used: true });
    let [left, right] = [&arrays[0], &arrays[1]].map(|array| {
        let address = body.element_address(ty, array, index);
        let value = emit!(body, ty, "load {ty}, {address}, align {align}");
        body.offers.push(Offer { value: value.clone(), used: true });
        value
    });
    let opcodes = if ty.is_float() { &["fadd", "fsub", "fmul"][..] } else { &OPCODES };
    let (first, second) = (body.one_of(opcodes), body.one_of(opcodes));
    let combined = body.binary(first, &left, &right);
    body.offers.push(Offer { value: combined.clone(), used: true });
    if is_simple {
        let statement = body.one_of(integer::STATEMENTS);
        statement(body);
    } else {
        body.offer(total.clone());
        body.nested(4);
    }
    if !body.one_in(3) {
        let (value, address) = (body.storable(ty), body.element_address(ty, &arrays[2], index));
        line!(body, "store {value}, {address}, align {align}");
    }
    let term = if body.one_in(2) { combined } else { body.variable(ty) };
    if !is_simple {
        body.digest_unused(outer);
    }
    body.binary(second, total, &term)
}
