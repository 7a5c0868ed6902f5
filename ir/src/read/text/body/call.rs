//! `call`, `invoke` and `callbr`.

use super::BodyParser;
use crate::read::text::attribute::Position;
use crate::read::text::parser::Symbol;
use crate::read::upgrade;
use crate::*;
use alloc::vec::Vec;

/// A [`CallSiteData`] before its attribute list is interned.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SiteKey {
    function: AttributeSet,
    result: AttributeSet,
    arguments: SmallVec<[AttributeSet; 16]>,
    convention: Convention,
    tail: Tail,
    fixed: Option<u32>,
    bundles: SmallVec<[Bundle; 2]>,
}

#[derive(Default)]
pub struct CallScratch {
    /// Spares most calls two allocations and two of the module's locks.
    seen_sites: HashMap<SiteKey, CallSite>,
    argument_offsets: Vec<usize>,
}

impl BodyParser<'_, '_> {
    /// What follows the opcode. `None` if the call makes no row.
    pub(super) fn call(&mut self, opcode: Opcode, tail: Tail) -> Result<Option<Operation>> {
        let module = self.parser.module;
        let flags = self.parser.flags(opcode);
        let (convention, result) = (self.parser.convention()?, self.parser.attributes(Position::Value)?);
        let pointer = self.parser.pointer_type()?;
        let (type_offset, written) = (self.parser.lexer.offset(), self.parser.ty()?);
        let signature = if written.is_simple() { None } else { module.types.as_function(written) };
        let ty = signature.map_or(written, |(result, ..)| result);
        ensure_at!(!matches!(ty, Type::LABEL | Type::METADATA), type_offset, "invalid function result type");

        let Some(callee) = self.callee(pointer)? else { return Ok(None) };
        let arguments = self.arguments(tail)?;
        let fixed = match signature {
            Some((_, parameters, variadic)) => self.check_arguments(parameters, variadic, type_offset)?,
            None => None,
        };
        self.parser.outdated |= match self.function.def(callee) {
            Def::Intrinsic(intrinsic) => upgrade::has_old_signature(intrinsic, ty, arguments.len()),
            _ => opcode == Opcode::CallBr,
        };
        let (function, bundles) = (self.parser.attributes(Position::Function)?, self.bundles()?);
        self.scratch.operands.push(callee);
        if opcode != Opcode::Call {
            self.call_targets(opcode)?;
        }
        let site = self.site(SiteKey { function, result, arguments, convention, tail, fixed, bundles });
        Ok(Some(Operation { opcode, flags, detail: site.into(), ty }))
    }

    /// `None` for a debug intrinsic, whose whole call is then consumed.
    fn callee(&mut self, pointer: Type) -> Result<Option<Value>> {
        let start = self.parser.lexer;
        let def = match start.peek() {
            b'@' => match self.parser.symbol()? {
                Symbol::Global(global) => Def::Global(self.parser.use_global(global, pointer, start.offset())?),
                Symbol::Intrinsic(Intrinsic::NoAliasScopeDecl) if !self.parser.options.attachments => {
                    return self.debug_intrinsic_call(b"").map(|()| None);
                }
                Symbol::Intrinsic(intrinsic) => Def::Intrinsic(intrinsic),
                Symbol::DebugIntrinsic => {
                    return self.debug_intrinsic_call({ start }.identifier(b'@')?.name()).map(|()| None);
                }
            },
            _ if self.parser.lexer.eat_word("asm") => Def::Constant(self.parser.inline_assembly()?),
            _ => return self.value(pointer).map(Some),
        };
        Ok(Some(self.function.intern(pointer, def)))
    }

    /// Adds the arguments to the row's operands, and returns their attributes.
    fn arguments(&mut self, tail: Tail) -> Result<SmallVec<[AttributeSet; 16]>> {
        let mut sets = SmallVec::new();
        self.scratch.calls.argument_offsets.clear();
        self.list(b'(', b')', |body| {
            // This marks that the caller's variable arguments are passed on, which `musttail` implies.
            if tail == Tail::Must && body.parser.lexer.eat_ellipsis() {
                return Ok(());
            }
            body.scratch.calls.argument_offsets.push(body.parser.lexer.offset());
            let ty = body.parser.value_type()?;
            sets.push(if ty == Type::METADATA {
                AttributeSet::EMPTY
            } else {
                body.parser.attributes(Position::Value)?
            });
            body.call_operand(ty)
        })?;
        Ok(sets)
    }

    fn call_operand(&mut self, ty: Type) -> Result<()> {
        let value = if ty == Type::METADATA { self.metadata_argument()? } else { self.value(ty)? };
        self.scratch.operands.push(value);
        Ok(())
    }

    /// Checks the arguments against a function type that is written out, and gives [`CallSiteData::fixed`].
    fn check_arguments(&self, parameters: &[Type], variadic: bool, type_offset: usize) -> Result<Option<u32>> {
        let (arguments, count) = (&self.scratch.operands, parameters.len());
        let fits = arguments.len() == count || (variadic && arguments.len() > count);
        ensure_at!(
            fits,
            type_offset,
            "the type has {count} parameters, but the call has {} arguments",
            arguments.len()
        );
        for ((&argument, &parameter), &offset) in
            arguments.iter().zip(parameters).zip(&self.scratch.calls.argument_offsets)
        {
            self.parser.expect_type(self.function.ty(argument), parameter, offset)?;
        }
        Ok(variadic.then_some(count as u32))
    }

    fn bundles(&mut self) -> Result<SmallVec<[Bundle; 2]>> {
        let mut bundles = SmallVec::new();
        if self.parser.lexer.peek() == b'[' {
            self.list(b'[', b']', |body| {
                let (tag, before) = (body.parser.string()?, body.scratch.operands.len());
                body.list(b'(', b')', |body| body.parser.value_type().and_then(|ty| body.call_operand(ty)))?;
                bundles.push(Bundle { tag, len: (body.scratch.operands.len() - before) as u32 });
                Ok(())
            })?;
        }
        Ok(bundles)
    }

    fn call_targets(&mut self, opcode: Opcode) -> Result<()> {
        self.parser.lexer.expect_word("to")?;
        self.target()?;
        if opcode == Opcode::CallBr {
            return self.list(b'[', b']', Self::target);
        }
        self.parser.lexer.expect_word("unwind")?;
        self.target()
    }

    fn site(&mut self, key: SiteKey) -> CallSite {
        let module = self.parser.module;
        *self.scratch.calls.seen_sites.entry(key).or_insert_with_key(|key| {
            let SiteKey { function, result, convention, tail, fixed, .. } = *key;
            let attributes = module.attributes.list(function, result, &key.arguments);
            module.call_sites.intern(CallSiteData {
                attributes,
                convention,
                tail,
                fixed,
                bundles: key.bundles[..].into(),
            })
        })
    }
}
