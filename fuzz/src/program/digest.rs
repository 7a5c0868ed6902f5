//! Folds values into the hash, so that a wrong one shows in the output.

use super::body::{Body, Value};
use super::memory::BUFFER_BYTES;
use super::types::{I64, Scalar, Type};
use super::{Program, Shared};
use std::collections::BTreeSet;

/// Odd, so that no step of the hash loses anything.
const MULTIPLIER: i64 = 0x5851_f42d_4c95_7f2d;

impl Body<'_, '_> {
    pub fn digest(&mut self, value: &Value) {
        // A call keeps large programs small, but a function with none has more ways to go wrong.
        // How a vector is passed may depend on the features, of which the shared functions have none.
        if value.ty.lanes > 0 && self.program.features.is_empty() && !self.one_in(4) {
            self.program.shared.digested.insert(value.ty);
            self.hash = emit!(self, I64, "call i64 @digest.{}({}, {value})", value.ty.mangled(), self.hash);
        } else {
            self.digest_in_place(value);
        }
    }

    fn digest_in_place(&mut self, value: &Value) {
        let ty = value.ty;
        let parts = match ty.scalar {
            Scalar::Float(width) => {
                let settled = self.without_nan(value);
                vec![self.cast("bitcast", &settled, ty.with_width(width))]
            }
            _ if ty.lanes > 0 && ty.is_plain_bytes() && ty.width() < 64 && ty.bits().is_multiple_of(64) => {
                vec![self.cast("bitcast", value, I64.times(ty.bits() / 64))]
            }
            _ if ty.lanes > 0 => {
                (0..ty.lanes).map(|lane| emit!(self, ty.element(), "extractelement {value}, i32 {lane}")).collect()
            }
            Scalar::Pointer => vec![emit!(self, I64, "load i64, {value}, align 1")],
            Scalar::Record(_) => {
                (0..).zip(ty.fields()).map(|(at, &field)| emit!(self, field, "extractvalue {value}, {at}")).collect()
            }
            Scalar::Int(width @ 65..) => {
                let high = self.binary_int("lshr", value, 64);
                vec![self.resize("zext", value, 64), self.resize("zext", &high, width - 64)]
            }
            Scalar::Int(_) => {
                let (extension, opcode) = (self.one_of(&["zext", "sext"]), self.one_of(&["xor", "add"]));
                let word = self.resize(extension, value, 64);
                let mixed = self.binary(opcode, &self.hash.clone(), &word);
                self.hash = self.binary_int("mul", &mixed, MULTIPLIER);
                Vec::new()
            }
        };
        parts.iter().for_each(|part| self.digest_in_place(part));
    }

    /// Digests each offer, from number `first` on, that nothing depends on.
    pub fn digest_unused(&mut self, first: usize) {
        for index in first..self.offers.len() {
            if !std::mem::replace(&mut self.offers[index].used, true) {
                self.digest(&self.offers[index].value.clone());
            }
        }
    }

    pub fn digest_buffer(&mut self, buffer: &Value) {
        self.hash = emit!(self, I64, "call i64 @digest.buffer({}, {buffer})", self.hash);
    }

    /// Where functions that do not return their hash leave it.
    fn stored_hash(&mut self) -> (Value, Value) {
        let address = Value::pointer(format!("{}.hash", self.program.prefix));
        (emit!(self, I64, "load i64, {address}"), address)
    }

    /// Folds a value into the stored hash.
    pub fn record(&mut self, value: &Value) {
        let (stored, address) = self.stored_hash();
        let own = std::mem::replace(&mut self.hash, stored);
        self.digest(value);
        line!(self, "store {}, {address}", std::mem::replace(&mut self.hash, own));
    }

    pub fn digest_globals(&mut self) {
        let (stored, _) = self.stored_hash();
        self.digest(&stored);
        self.digest_buffer(&self.data());
    }
}

/// The functions that digest a buffer and each of these types.
pub fn functions(types: &BTreeSet<Type>) -> String {
    let mut shared = Shared::default();
    let mut program = Program::new(0, &mut shared);
    let mut text = String::new();
    for &ty in types {
        let mut body = Body::new(&mut program, String::new());
        body.hash.name = "%hash".into();
        body.digest_in_place(&Value { ty, name: "%value".into() });
        let Body { text: code, hash, .. } = body;
        text += &format!(
            "define internal i64 @digest.{}(i64 %hash, {ty} %value) {{\n{code}  ret {hash}\n}}\n\n",
            ty.mangled()
        );
    }
    format!(
        "{text}define internal i64 @digest.buffer(i64 %start, ptr %buffer) noinline {{
entry:
  br label %loop
loop:
  %offset = phi i64 [ 0, %entry ], [ %next, %loop ]
  %hash = phi i64 [ %start, %entry ], [ %product, %loop ]
  %address = getelementptr i8, ptr %buffer, i64 %offset
  %word = load i64, ptr %address
  %mixed = xor i64 %hash, %word
  %product = mul i64 %mixed, {MULTIPLIER}
  %next = add i64 %offset, 8
  %more = icmp ult i64 %next, {BUFFER_BYTES}
  br i1 %more, label %loop, label %done
done:
  ret i64 %product
}}

"
    )
}
