//! What a row promises beyond its operation, in flags, attachments and attributes, and how to weaken or pass that on.

use super::{Function, Inst, Operation};
use crate::metadata::{Attachments, Cell, Kind, Node};
use crate::*;

/// The attachments that make a result poison when they are wrong.
pub const POISON_ATTACHMENTS: [&str; 3] = ["range", "nonnull", "align"];
const POISON_ATTRIBUTES: [AttributeKind; 4] =
    [AttributeKind::Range, AttributeKind::NonNull, AttributeKind::Align, AttributeKind::NoFpClass];
/// The attributes that make a call undefined behaviour when they are wrong.
const BINDING_ATTRIBUTES: [AttributeKind; 3] =
    [AttributeKind::NoUndef, AttributeKind::Dereferenceable, AttributeKind::DereferenceableOrNull];
/// The attachments of a load that hold for any type.
const ACCESS_ATTACHMENTS: [&str; 12] = [
    "tbaa",
    "tbaa.struct",
    "prof",
    "fpmath",
    "invariant.load",
    "alias.scope",
    "noalias",
    "noalias.addrspace",
    "nontemporal",
    "llvm.mem.parallel_loop_access",
    "llvm.access.group",
    "noundef",
];
const POINTER_ATTACHMENTS: [&str; 4] = ["nonnull", "align", "dereferenceable", "dereferenceable_or_null"];

fn is_among(kind: &[u8], kinds: &[&str]) -> bool {
    kinds.iter().any(|listed| listed.as_bytes() == kind)
}

impl Operation {
    /// The flags that it may have. A `phi`, `select` or `call` has fast-math flags only if it yields floats.
    pub fn allowed_flags(self, types: &Types) -> Flags {
        let mut ty = self.ty;
        if !matches!(self.opcode, Opcode::Phi | Opcode::Select | Opcode::Call) {
            return self.opcode.allowed_flags();
        } else if let TypeKind::Struct { name: None, fields, .. } = types.kind(ty)
            && let [first, rest @ ..] = &**fields
            && rest.iter().all(|field| field == first)
        {
            ty = *first;
        }
        while let TypeKind::Array { element, .. } = *types.kind(ty) {
            ty = element;
        }
        Flags::FAST.when(types.scalar(ty).is_float())
    }
}

/// Flags.
impl Function {
    #[inline]
    pub fn has_poison_flags(&self, inst: Inst) -> bool {
        self.flags(inst).intersects(Flags::POISON_GENERATING)
    }

    #[inline]
    pub fn drop_poison_flags(&mut self, inst: Inst) {
        self.set_flags(inst, self.flags(inst).without(Flags::POISON_GENERATING));
    }

    /// The optional flags that mean the same on both rows. `nuw` does not on an `add`, a `trunc` and a `getelementptr`.
    fn shared_flags(&self, module: &Module, first: Inst, second: Inst) -> Flags {
        let family = |inst| (self.operation(inst).allowed_flags(&module.types), self.opcode(inst) == Opcode::Trunc);
        family(first).0.without(Flags::VOLATILE).when(family(first) == family(second))
    }

    /// Overwrites the flags of `to` that `from` can have too. A `getelementptr` keeps its own as well.
    pub fn copy_flags(&mut self, module: &Module, to: Inst, from: Inst, with_wrap: bool) {
        let (own, shared) = (self.flags(to), self.shared_flags(module, to, from));
        let shared = shared.without(Flags::WRAP.when(!with_wrap && self.opcode(to).shape() == Shape::IntBinary));
        let kept = if self.opcode(to) == Opcode::Gep { own } else { own.without(shared) };
        self.set_flags(to, kept | (self.flags(from) & shared));
    }

    /// Takes from `kept` each flag that `other` could have and lacks, so that it can stand for both.
    #[inline]
    pub fn intersect_flags(&mut self, module: &Module, kept: Inst, other: Inst) {
        let lacking = self.flags(kept).without(self.flags(other));
        if lacking != Flags::NONE {
            self.set_flags(kept, self.flags(kept).without(lacking & self.shared_flags(module, kept, other)));
        }
    }
}

/// Attachments and attributes.
impl Function {
    /// Whether one of [`POISON_ATTACHMENTS`], or the like attribute on a call's result, can make the result poison.
    pub fn has_poison_metadata(&self, module: &Module, inst: Inst) -> bool {
        let on_result = |kind| module.attributes.of_result(module.call_sites[self.detail(inst)].attributes).has(kind);
        POISON_ATTACHMENTS.iter().any(|kind| module.attachment(self.attachments(inst), kind).is_some())
            || (self.opcode(inst).is_call() && POISON_ATTRIBUTES.into_iter().any(on_result))
    }

    pub fn drop_poison_metadata(&mut self, module: &Module, inst: Inst) {
        self.retain_attachments(module, inst, |kind| !is_among(kind, &POISON_ATTACHMENTS));
        self.drop_attributes(module, inst, &POISON_ATTRIBUTES, &[]);
    }

    /// Drops what could make the row undefined behaviour where it did not run before: all attachments but `kept`, and
    /// the attributes by which a call vouches for its arguments and result.
    pub fn make_hoistable(&mut self, module: &Module, inst: Inst, kept: &[&str]) {
        self.retain_attachments(module, inst, |kind| is_among(kind, kept));
        self.drop_attributes(module, inst, &BINDING_ATTRIBUTES, &BINDING_ATTRIBUTES);
    }

    pub fn retain_attachments(&mut self, module: &Module, inst: Inst, keep: impl Fn(&[u8]) -> bool) {
        self.set_attachments(inst, module.filter_attachments(self.attachments(inst), |kind, _| keep(kind)));
    }

    fn drop_attributes(&mut self, module: &Module, inst: Inst, result: &[AttributeKind], others: &[AttributeKind]) {
        if !self.opcode(inst).is_call() {
            return;
        }
        let (table, site) = (&module.attributes, &module.call_sites[self.detail(inst)]);
        let without = |set: AttributeSet, kinds: &[AttributeKind]| {
            let mut attributes = table[set].clone();
            kinds.iter().for_each(|&kind| attributes.remove(kind));
            table.set(attributes)
        };
        let list = &table[site.attributes];
        let parameters = SmallVec::<[_; 8]>::from_iter(list.parameters.iter().map(|&set| without(set, others)));
        let attributes = table.list(list.function, without(list.result, result), &parameters);
        self.set_detail(inst, module.call_sites.intern(CallSiteData { attributes, ..site.clone() }));
    }

    /// Gives `to` the attachments of `from` whose kinds are listed, or all. The source location is the kind `dbg`.
    pub fn copy_attachments(&mut self, module: &Module, to: Inst, from: Inst, kinds: Option<&[&str]>) {
        let is_wanted = |kind: &[u8]| kinds.is_none_or(|kinds| is_among(kind, kinds));
        let (own, copied) =
            (self.attachments(to), module.filter_attachments(self.attachments(from), |kind, _| is_wanted(kind)));
        let [own, copied] = [own, copied].map(|list| &module.metadata.attachments[list]);
        let others = own.iter().filter(|old| copied.iter().all(|new| new.kind != old.kind));
        self.set_attachments(to, module.attachment_list(&SmallVec::<[_; 8]>::from_iter(others.chain(copied).copied())));
        if is_wanted(b"dbg") {
            self.set_location(to, self.location(from));
        }
    }

    /// Gives the load `to`, which reads the bytes of the load `from` as another type, the attachments that still hold.
    pub fn copy_load_attachments(&mut self, module: &Module, to: Inst, from: Inst) {
        let (types, new, old) = (&module.types, self.result_type(to), self.result_type(from));
        let mut kinds = SmallVec::<[&str; 20]>::from_iter(ACCESS_ATTACHMENTS.into_iter().chain(["dbg"]));
        kinds.extend((new == old).then_some("range"));
        kinds.extend(POINTER_ATTACHMENTS.into_iter().filter(|_| types.is_pointer(new)));
        self.copy_attachments(module, to, from, Some(&kinds));

        let get = |kind| module.attachment(self.attachments(from), kind).filter(|_| types.bits(new) == types.bits(old));
        let tuple = |cells: &[Cell]| module.metadata.intern(Kind::Tuple, cells);
        let (kind, node) = if new.is_int() && get("nonnull").is_some() {
            ("range", tuple(&[1, 0].map(|bound| module.wrap_constant(module.int(new, bound)).into())))
        } else if types.is_pointer(new) && old.is_int() && get("range").is_some_and(excludes_zero) {
            ("nonnull", tuple(&[]))
        } else {
            return;
        };
        self.set_attachments(to, module.with_attachment(self.attachments(to), kind, node));
    }
}

fn excludes_zero(range: Node<'_>) -> bool {
    let bound = |index| Some(range.element(index)?.int()? as u64);
    let is_clear = |pair| {
        bound(2 * pair).zip(bound(2 * pair + 1)).is_some_and(|(low, end)| low != 0 && low <= end.wrapping_sub(1))
    };
    range.elements().len() >= 2 && (0..range.elements().len() / 2).all(is_clear)
}

impl Module {
    /// `list` with its branch weights exchanged, if there are exactly two.
    pub fn with_swapped_weights(&self, list: Attachments) -> Attachments {
        let is_weights = |node: &Node<'_>| node.element(0).and_then(Node::string) == Some(b"branch_weights");
        let Some(node) = self.attachment(list, "prof").filter(is_weights) else { return list };
        let mut cells = SmallVec::<[Cell; 4]>::from_iter(node.cells());
        // Strings such as `expected` come first.
        let first = node.elements().take_while(|element| element.and_then(Node::string).is_some()).count();
        if cells.len() != first + 2 {
            return list;
        }
        cells.swap(first, first + 1);
        self.with_attachment(list, "prof", self.metadata.intern(Kind::Tuple, &cells))
    }
}
