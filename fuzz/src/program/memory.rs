//! Statements that use memory.
//!
//! Buffers hold bytes that any plain type may read and write. A pointer on offer points into the first
//! [`POINTER_RANGE`] bytes of a buffer, which leaves room for every access through it. A slot holds one type.

use super::body::{Body, Value};
use super::integer::OPCODES;
use super::types::{I1, I8, I16, I32, I64, POINTER, Type, interesting};
use super::{Program, Statement, call};

pub const STATEMENTS: &[Statement] = &[load, store, modify, slot, slot, overlay, bulk, atomic, masked, scoped, distant];

pub const BUFFER_BYTES: u32 = 256;
pub const POINTER_RANGE: u32 = 64;
/// A small buffer that is only used at constant offsets, as a C union is.
const OVERLAY_BYTES: u32 = 32;

/// A function's own memory, made when it is first wanted.
#[derive(Default)]
pub struct Places {
    buffer: Option<Value>,
    overlay: Option<Value>,
    /// The type that each holds, and its address.
    pub slots: Vec<(Type, Value)>,
}

/// The program's globals: a buffer, a constant one, and the hash.
pub fn buffers(program: &mut Program<'_>) -> String {
    let [data, table] = [(); 2].map(|()| {
        let words = (0..BUFFER_BYTES / 8).map(|_| match program.rng.u32(..4) {
            0 => interesting(&mut program.rng, 64) as u64,
            1 => interesting(&mut program.rng, 32) as u32 as u64 | (interesting(&mut program.rng, 32) as u64) << 32,
            _ => program.rng.u64(..),
        });
        let bytes = String::from_iter(words.flat_map(u64::to_le_bytes).map(|byte| format!("\\{byte:02X}")));
        format!("[{BUFFER_BYTES} x i8] c\"{bytes}\", align 64")
    });
    let (prefix, locality) = (&program.prefix, if program.rng.bool() { "dso_local " } else { "" });
    format!(
        "{prefix}.data = {locality}global {data}\n{prefix}.table = internal constant {table}\n\
         {prefix}.hash = internal global i64 0\n\n"
    )
}

impl Body<'_, '_> {
    pub fn data(&self) -> Value {
        Value::pointer(format!("{}.data", self.program.prefix))
    }

    fn table(&self) -> Value {
        Value::pointer(format!("{}.table", self.program.prefix))
    }

    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.text, &mut self.prologue);
        let result = write(self);
        std::mem::swap(&mut self.text, &mut self.prologue);
        result
    }

    fn copy(&mut self, name: &str, to: &Value, from: &Value, size: &Value) {
        let arguments = [to, from, size, &Value::int(I1, 0)];
        line!(self, "{}", self.intrinsic_call("void", name, &[POINTER, POINTER, size.ty], &arguments));
    }

    fn fill(&mut self, to: &Value, size: &Value) {
        let arguments = [to, &self.operand(I8), size, &Value::int(I1, 0)];
        line!(self, "{}", self.intrinsic_call("void", "memset", &[POINTER, size.ty], &arguments));
    }

    fn new_buffer(&mut self, size: u32) -> Value {
        self.in_prologue(|body| {
            let align = body.one_of(&[16, 16, 16, 64]);
            let buffer = emit!(body, POINTER, "alloca [{size} x i8], align {align}");
            body.copy("memcpy", &buffer, &body.data(), &Value::int(I64, size));
            buffer
        })
    }

    /// The start of a buffer, which is aligned to 16 bytes.
    pub fn buffer(&mut self) -> Value {
        if self.places.buffer.is_none() && self.one_in(8) {
            self.places.buffer = Some(self.new_buffer(BUFFER_BYTES));
        }
        self.places.buffer.clone().filter(|_| self.one_in(2)).unwrap_or_else(|| self.data())
    }

    pub fn element_address(&mut self, element: impl std::fmt::Display, base: &Value, index: &Value) -> Value {
        let flags = self.one_of(&["", "inbounds ", "inbounds nuw "]);
        emit!(self, POINTER, "getelementptr {flags}{element}, {base}, {index}")
    }

    fn offset(&mut self, base: &Value, bytes: u32) -> Value {
        if base.name.starts_with('@') && self.one_in(2) {
            return Value::pointer(format!("getelementptr inbounds (i8, {base}, i64 {bytes})"));
        }
        self.element_address(I8, base, &Value::int(I64, bytes))
    }

    pub fn new_pointer(&mut self) -> Value {
        let (buffer, index) = (self.buffer(), self.below(I64, POINTER_RANGE));
        self.element_address(I8, &buffer, &index)
    }

    /// An address with 64 bytes behind it, and its alignment.
    fn address_in(&mut self, base: &Value, mut align: u32) -> (Value, u32) {
        let mut address = base.clone();
        if self.one_in(3) {
            let (size, index_type) = (self.one_of(&[1, 2, 4, 8, 8, 3, 12]), self.one_of(&[I8, I32, I32, I64, I64]));
            let index = self.below(index_type, 8);
            address = if self.one_in(4) {
                // The same range, reached with a negative index.
                let (end, back) = (self.offset(base, 7 * size), self.binary_int("sub", &index, 7));
                emit!(self, POINTER, "getelementptr inbounds [{size} x i8], {end}, {back}")
            } else {
                self.element_address(format!("[{size} x i8]"), base, &index)
            };
            align = align.min(1 << size.trailing_zeros());
        }
        // Few offsets, so that accesses often overlap.
        let offset = self.one_of(&[0, 0, 0, 1, 2, 4, 7, 8, 8, 12, 16, 16, 24, 32]);
        if offset == 0 {
            (address, align)
        } else {
            (self.offset(&address, offset), align.min(1 << offset.trailing_zeros()))
        }
    }

    fn address(&mut self) -> (Value, u32) {
        let (base, align) = if self.one_in(3) { (self.variable(POINTER), 1) } else { (self.buffer(), 16) };
        self.address_in(&base, align)
    }

    /// A load from a constant place in the program's buffer.
    pub fn load_input(&mut self, ty: Type) -> Value {
        let offset = 8 * self.rng().u32(..(BUFFER_BYTES - 64) / 8);
        let address = self.offset(&self.data(), offset);
        emit!(self, ty, "load {ty}, {address}, align 8")
    }

    fn plain_type(&mut self) -> Type {
        let usual = self.one_of(&[I8, I16, I32, I64]);
        self.ty(Type::is_plain_bytes).filter(|_| !self.one_in(4)).unwrap_or(usual)
    }

    pub fn storable(&mut self, ty: Type) -> Value {
        let value = self.operand(ty);
        self.without_nan(&value)
    }

    /// The address of a slot of this type, on the stack unless it may be a global.
    pub fn slot(&mut self, ty: Type) -> Value {
        let slots = Vec::from_iter(self.places.slots.iter().filter(|slot| slot.0 == ty).map(|slot| slot.1.clone()));
        if let Some(address) = self.rng().choice(slots).filter(|_| !self.one_in(5)) {
            return address;
        }
        let initial = self.constant(ty);
        // A pointer in a global would outlive the stack that it points into.
        let address = if ty != POINTER && self.one_in(4) {
            let kind =
                self.one_of(&["global", "internal global", "internal thread_local global", "thread_local global"]);
            let name = format!("{}.slot{}", self.program.prefix, self.program.globals.len());
            self.program.globals.push(format!("{name} = {kind} {initial}\n"));
            let global = Value::pointer(name);
            if kind.contains("thread") {
                self.in_prologue(|body| body.apply("threadlocal.address", &[&global]))
            } else {
                global
            }
        } else {
            self.in_prologue(|body| {
                let address = emit!(body, POINTER, "alloca {ty}");
                line!(body, "store {initial}, {address}");
                address
            })
        };
        self.places.slots.push((ty, address.clone()));
        address
    }

    /// Digests what the function has left in its own memory.
    pub fn digest_places(&mut self) {
        if let Some(buffer) = self.places.buffer.clone() {
            self.digest_buffer(&buffer);
        }
        let mut places = self.places.slots.clone();
        if let Some(overlay) = self.places.overlay.clone() {
            places.extend((0..OVERLAY_BYTES).step_by(8).map(|offset| (I64, self.offset(&overlay, offset))));
        }
        for (ty, address) in places {
            let value = emit!(self, ty, "load {ty}, {address}");
            self.digest(&value);
        }
    }
}

fn load(body: &mut Body<'_, '_>) {
    let (ty, volatile) = (body.plain_type(), if body.one_in(10) { "volatile " } else { "" });
    let (address, align) = if body.one_in(5) { body.address_in(&body.table(), 16) } else { body.address() };
    let value = emit!(body, ty, "load {volatile}{ty}, {address}, align {align}");
    body.offer(value);
}

fn store(body: &mut Body<'_, '_>) {
    let ty = body.plain_type();
    let (value, (address, align)) = (body.storable(ty), body.address());
    line!(body, "store {value}, {address}, align {align}");
}

/// A load, an operation and a store to the same place, sometimes with a store to another in between.
fn modify(body: &mut Body<'_, '_>) {
    let ty = Some(body.plain_type()).filter(|ty| ty.is_int()).unwrap_or(I32);
    let ((address, align), operand, opcode) = (body.address(), body.operand(ty), body.one_of(&OPCODES));
    let old = emit!(body, ty, "load {ty}, {address}, align {align}");
    if body.one_in(3) {
        store(body);
    }
    let new = if body.one_in(4) { body.binary(opcode, &operand, &old) } else { body.binary(opcode, &old, &operand) };
    line!(body, "store {new}, {address}, align {align}");
    if body.one_in(4) {
        let either = if body.one_in(2) { old } else { new };
        body.offer(either);
    }
}

fn slot(body: &mut Body<'_, '_>) {
    let ty = body.any_type();
    let mut address = body.slot(ty);
    if body.one_in(8) {
        let (condition, other) = (body.condition(), body.slot(ty));
        address = body.select(&condition, &address, &other);
    }
    if body.one_in(2) {
        line!(body, "store {}, {address}", body.operand(ty));
    } else {
        let value = emit!(body, ty, "load {ty}, {address}");
        body.offer(value);
    }
}

fn overlay(body: &mut Body<'_, '_>) {
    let base = body.places.overlay.clone().unwrap_or_else(|| body.new_buffer(OVERLAY_BYTES));
    body.places.overlay = Some(base.clone());
    let ty = Some(body.plain_type()).filter(|ty| ty.bits() <= 8 * OVERLAY_BYTES).unwrap_or(I32);
    let (size, align) = (ty.bits() / 8, body.one_of(&[1, 4, 4, 8, 8]));
    let offset = body.rng().u32(..=OVERLAY_BYTES - size) / align * align;
    let (address, size) = (body.offset(&base, offset), Value::int(I64, body.rng().u32(..=OVERLAY_BYTES - offset)));
    match body.rng().u32(..9) {
        0 => body.fill(&address, &size),
        1 => body.copy("memcpy", &address, &body.data(), &size),
        2 => body.copy("memcpy", &body.data(), &address, &size),
        3 => body.copy("memmove", &base, &address, &size),
        4..7 => line!(body, "store {}, {address}, align {align}", body.storable(ty)),
        _ => {
            let value = emit!(body, ty, "load {ty}, {address}, align {align}");
            body.offer(value);
        }
    }
}

fn bulk(body: &mut Body<'_, '_>) {
    let ty = body.one_of(&[I32, I64, I64]);
    let size = if body.one_in(4) { body.below(ty, 64) } else { body.constant_with(ty, |rng| rng.i128(0..=64)) };
    let (to, _) = body.address();
    match body.rng().u32(..3) {
        0 => body.fill(&to, &size),
        1 => {
            let (from, _) = body.address_in(&body.table(), 16);
            body.copy("memcpy", &to, &from, &size);
        }
        _ => {
            let (from, _) = body.address();
            body.copy("memmove", &to, &from, &size);
        }
    }
}

fn atomic(body: &mut Body<'_, '_>) {
    let (ty, buffer, offset) = (body.one_of(&[I8, I16, I32, I64]), body.buffer(), body.one_of(&[0, 8, 16]));
    let (address, value) = (body.offset(&buffer, offset), body.operand(ty));
    let order = format!("{}, align {}", body.one_of(&["monotonic", "seq_cst"]), ty.bits() / 8);
    let names =
        ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "usub_sat"];
    let result = match body.rng().u32(..6) {
        0 => return line!(body, "store atomic {value}, {address} {order}"),
        1 => emit!(body, ty, "load atomic {ty}, {address} {order}"),
        2 => {
            let expected = if body.one_in(2) { emit!(body, ty, "load {ty}, {address}") } else { body.operand(ty) };
            let pair = emit!(body, ty, "cmpxchg {address}, {expected}, {value} seq_cst {order}");
            let exchanged = emit!(body, I1, "extractvalue {{ {ty}, i1 }} {pair:#}, 1");
            body.offer(exchanged);
            emit!(body, ty, "extractvalue {{ {ty}, i1 }} {pair:#}, 0")
        }
        _ => emit!(body, ty, "atomicrmw {} {address}, {value} {order}", body.one_of(&names)),
    };
    // An unused result allows a shorter instruction.
    if !body.one_in(3) {
        body.offer(result);
    }
}

fn masked(body: &mut Body<'_, '_>) {
    let Some(ty) = body.ty(|ty| ty.lanes > 0 && ty.width() >= 8 && ty.is_plain_bytes()) else { return };
    let (mask, value, mut address) = (body.operand(ty.with_width(1)), body.storable(ty), body.buffer());
    let scattered = ty.lanes <= 8 && body.one_in(3);
    if scattered {
        let indices = body.below(ty.with_width(32), 8);
        address = emit!(body, POINTER.times(ty.lanes), "getelementptr {}, {address}, {indices}", ty.element());
    }
    let (load, store) = if scattered { ("masked.gather", "masked.scatter") } else { ("masked.load", "masked.store") };
    if body.one_in(2) {
        let result = body.intrinsic(ty, load, &[ty, address.ty], &[&address, &mask, &value]);
        body.offer(result);
    } else {
        line!(body, "{}", body.intrinsic_call("void", store, &[ty, address.ty], &[&value, &address, &mask]));
    }
}

/// Loads by negative indices that have outlived other statements and a call, and that nothing else reads.
fn distant(body: &mut Body<'_, '_>) {
    if body.depth > 0 {
        return;
    }
    let indices = Vec::from_iter((0..body.one_of(&[1, 3, 7])).map(|_| {
        let (any, cell) = (body.variable(I64), body.in_prologue(|body| emit!(body, POINTER, "alloca i64")));
        line!(body, "store {}, {cell}", body.binary_int("or", &any, -8));
        // No pass can move this down to its use.
        emit!(body, I64, "load volatile i64, {cell}")
    }));
    body.nested(2);
    call::statement(body);
    let buffer = body.buffer();
    let end = body.element_address(I64, &buffer, &Value::int(I64, 8));
    for index in indices {
        let ty = body.one_of(&[I8, I32, I64]);
        let address = emit!(body, POINTER, "getelementptr inbounds {ty}, {end}, {index}");
        let value = emit!(body, ty, "load {ty}, {address}");
        body.offer(value);
    }
}

/// Stack memory of a size that is only known at run time, alive across some statements.
fn scoped(body: &mut Body<'_, '_>) {
    if body.depth > 0 || !body.one_in(4) {
        return;
    }
    let (mark, last) = (body.intrinsic(POINTER, "stacksave", &[POINTER], &[]), body.below(I64, 32));
    let (size, align) = (body.binary_int("add", &last, 1), body.one_of(&[1, 16, 64]));
    let memory = emit!(body, POINTER, "alloca i8, {size}, align {align}");
    body.copy("memcpy", &memory, &body.data(), &size);
    body.nested(3);
    let address = body.element_address(I8, &memory, &last);
    let value = emit!(body, I8, "load i8, {address}");
    body.offer(value);
    line!(body, "{}", body.intrinsic_call("void", "stackrestore", &[POINTER], &[&mark]));
}
