//! `call`, `invoke` and `callbr`, and the operand bundles whose records come before them.

use super::Body;
use crate::read::bitcode::fields::{Fields, invalid, look_up};
use crate::read::bitcode::operators;
use crate::*;
use alloc::vec::Vec;

// The bits of the field that has a call's convention above the first of them.
const TAIL: u64 = 1 << 0;
const MUST_TAIL: u64 = 1 << 14;
const EXPLICIT_TYPE: u64 = 1 << 15;
const NO_TAIL: u64 = 1 << 16;
const HAS_FLAGS: u64 = 1 << 17;
/// An `invoke` has its convention in the lowest bits, and this above it.
const INVOKE_EXPLICIT_TYPE: u64 = 1 << 13;
/// In a bundle, this comes before an operand that is metadata.
const METADATA_OPERAND: u64 = 1 << 31;

#[derive(Default)]
pub struct Calls {
    /// For each attribute list, the last site without bundles that had it. It saves taking the module's lock.
    sites: Vec<Option<(SiteFields, CallSite)>>,
    /// The others that this decoder has seen.
    earlier_sites: HashMap<SiteFields, CallSite>,
    bundles: Vec<Bundle>,
    bundle_operands: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SiteFields {
    attributes: u64,
    markers: u32,
    fixed: Option<u32>,
}

impl Calls {
    #[inline]
    pub fn has_bundles(&self) -> bool {
        !self.bundles.is_empty()
    }

    pub fn restart(&mut self) {
        self.bundles.clear();
        self.bundle_operands.clear();
    }
}

impl Body<'_> {
    pub(super) fn bundle(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let tags = super::super::module::bundle_tags(self.module, self.tables)?;
        let (tag, mut len) = (look_up(tags, fields.take()?, "bundle tag")?, 0);
        while let Some(&first) = fields.0.first() {
            let operand = match first {
                METADATA_OPERAND => {
                    let [_, distance] = fields.array()?;
                    self.metadata_argument(self.id_at(distance))?
                }
                _ => self.typed_operand(&mut fields)?,
            };
            self.scratch.calls.bundle_operands.push(operand);
            len += 1;
        }
        self.scratch.calls.bundles.push(Bundle { tag, len });
        Ok(())
    }

    pub(super) fn call(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [attributes, markers] = fields.array()?;
        let flags = if markers & HAS_FLAGS != 0 { fields.take()? } else { 0 };
        self.start_gathering();
        self.finish_call(Opcode::Call, attributes, markers, flags, fields)
    }

    pub(super) fn invoke(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [attributes, convention] = fields.array()?;
        self.start_gathering();
        self.gather_targets(fields.slice(2)?)?;
        let explicit = if convention & INVOKE_EXPLICIT_TYPE != 0 { EXPLICIT_TYPE } else { 0 };
        let markers = (convention & u64::from(Convention::MAX)) << 1 | explicit;
        self.finish_call(Opcode::Invoke, attributes, markers, 0, fields)
    }

    pub(super) fn call_branch(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [attributes, markers] = fields.array()?;
        self.start_gathering();
        self.gather_targets(fields.slice(1)?)?;
        self.gather_targets(fields.counted()?)?;
        self.finish_call(Opcode::CallBr, attributes, markers & !(TAIL | MUST_TAIL | NO_TAIL), 0, fields)
    }

    /// Reads the function type, the callee and the arguments, with which all three records end.
    fn finish_call(
        &mut self,
        opcode: Opcode,
        attributes: u64,
        markers: u64,
        flags: u64,
        mut fields: Fields,
    ) -> Result<()> {
        ensure!(markers & EXPLICIT_TYPE != 0, "a call does not give its function type");
        let signature = self.module.types.as_function(self.tables.types.get(fields.take()?)?);
        let (result, parameters, variadic) = signature.ok_or_else(|| invalid("function type in a call"))?;
        let is_droppable = opcode == Opcode::Call && result == Type::VOID;
        if is_droppable
            && parameters.first() == Some(&Type::METADATA)
            && let Some(name) = self.debug_intrinsic(fields)
        {
            fields.take()?;
            self.debug_call(name, fields)?;
            self.drop_call();
            return Ok(());
        }
        let callee = self.typed_operand(&mut fields)?;
        for &ty in parameters {
            let argument = match ty {
                Type::LABEL => bail!("a label as an argument is not supported"),
                Type::METADATA => self.metadata_argument(self.id_at(fields.take()?))?,
                _ => self.operand(&mut fields, ty)?,
            };
            self.scratch.operands.push(argument);
        }
        ensure!(variadic || fields.is_empty(), "a call has too many arguments");
        self.gather_rest(fields)?;
        let fixed = variadic.then_some(parameters.len() as u32);
        let site = self.site(SiteFields { attributes, markers: markers as u32, fixed })?;
        self.scratch.operands.push(callee);
        self.append_gathered(operators::flagged(opcode, flags, result).with_detail(site))
    }

    /// The name of the callee that comes next, if it is one of `llvm.dbg.*`; empty if the call says nothing of use.
    fn debug_intrinsic(&self, mut fields: Fields<'_>) -> Option<Str> {
        match self.tables.constants.slot(self.id_at(fields.optional()?))?.def {
            Def::Intrinsic(Intrinsic::NoAliasScopeDecl) if !self.tables.options.attachments => Some(Str::EMPTY),
            Def::Constant(callee) if let ConstantKind::Symbol(name) = self.module.constants[callee].kind => Some(name),
            _ => None,
        }
    }

    fn drop_call(&mut self) {
        self.scratch.calls.restart();
        self.drop_instruction();
    }

    /// The site of a `call` that is not variadic and has no bundles, unless it has flags or no function type.
    pub(super) fn simple_site(&mut self, attributes: u64, markers: u64) -> Option<CallSite> {
        let fields = SiteFields { attributes, markers: markers as u32, fixed: None };
        (markers & (EXPLICIT_TYPE | HAS_FLAGS) == EXPLICIT_TYPE).then(|| self.other_site(fields).ok())?
    }

    /// The site of the call that is being read. Gathers the operands of its bundles.
    #[cfg_attr(feature = "speed", inline(always))]
    fn site(&mut self, fields: SiteFields) -> Result<CallSite> {
        let calls = &self.scratch.calls;
        match calls.sites.get(fields.attributes as usize) {
            Some(&Some((last, site))) if last == fields && calls.bundles.is_empty() => Ok(site),
            _ => self.other_site(fields),
        }
    }

    #[inline(never)]
    fn other_site(&mut self, fields: SiteFields) -> Result<CallSite> {
        let (calls, markers) = (&mut self.scratch.calls, u64::from(fields.markers));
        let attributes = look_up(&self.tables.attributes, fields.attributes, "attribute list")?;
        let tails = [(NO_TAIL, Tail::Never), (MUST_TAIL, Tail::Must), (TAIL, Tail::Tail)];
        let intern = || {
            self.module.call_sites.intern(CallSiteData {
                attributes,
                convention: Convention((markers >> 1) as u16 & Convention::MAX),
                tail: tails.into_iter().find(|&(bit, _)| markers & bit != 0).map_or(Tail::None, |(_, tail)| tail),
                fixed: fields.fixed,
                bundles: calls.bundles[..].into(),
            })
        };
        if !calls.bundles.is_empty() {
            let site = intern();
            self.scratch.operands.extend_from_slice(&calls.bundle_operands);
            calls.restart();
            return Ok(site);
        }
        let site = *calls.earlier_sites.entry(fields).or_insert_with(intern);
        calls.sites.resize(self.tables.attributes.len(), None);
        calls.sites[fields.attributes as usize] = Some((fields, site));
        Ok(site)
    }
}
