//! The tree of a function's blocks and inlined calls, and the code that belongs to each.

use super::Outline;
use alloc::vec::Vec;
use pilaster_ir::analysis::Groups;
use pilaster_ir::metadata::{Field, Kind, MAX_SCOPE_DEPTH, Metadata, MetadataTable};
use pilaster_ir::{Column, HashMap, entity};

/// A scope that is nested deeper counts as its parent. That bounds the recursion over the tree, and the ranges that one
/// change of scope can open.
const MAX_DEPTH: u32 = 256;

entity!(pub Scope);

/// A scope node, with the call that it was inlined at.
type Key = (Metadata, Option<Metadata>);

#[derive(Clone, Copy)]
pub struct ScopeData {
    /// A `DILexicalBlock`, or the `DISubprogram` of a call.
    pub node: Metadata,
    pub inlined_at: Option<Metadata>,
    pub parent: Scope,
    depth: u32,
    /// Where its latest range starts.
    entered: u32,
}

#[derive(Default)]
pub struct Scopes {
    /// Each comes after its parent.
    pub list: Column<Scope, ScopeData>,
    /// In order, and no two touch.
    pub ranges: Groups<Scope, (u32, u32)>,
    /// Those that have code.
    pub children: Groups<Scope, Scope>,
    by_key: HashMap<Key, Scope>,
    closed: Vec<(Scope, (u32, u32))>,
    chain: Vec<(Key, Kind)>,
}

impl Scopes {
    pub const ROOT: Scope = Scope::at(0);

    pub fn compute(&mut self, table: &MetadataTable, subprogram: Metadata, outline: &Outline) {
        self.list.clear();
        self.closed.clear();
        super::function::reset(&mut self.by_key);
        self.list.push(ScopeData { node: subprogram, inlined_at: None, parent: Scopes::ROOT, depth: 0, entered: 0 });
        let (mut current, mut current_key) = (Scopes::ROOT, (subprogram, None));
        for step in &outline.steps {
            let key = (step.location.scope, step.location.inlined_at);
            if key != current_key {
                let next = self.find_or_add(table, key);
                self.cross(current, next, step.offset);
                (current, current_key) = (next, key);
            }
        }
        self.cross(current, Scopes::ROOT, outline.size);
        self.closed.push((Scopes::ROOT, (0, outline.size)));
        self.ranges.rebuild(self.list.len(), self.closed.iter().copied());
        let (list, ranges) = (&self.list, &self.ranges);
        let with_code = list.keys().skip(1).filter(|&scope| !ranges[scope].is_empty());
        self.children.rebuild(list.len(), with_code.map(|scope| (list[scope].parent, scope)));
    }

    /// The scope of a node, if it has code.
    #[inline]
    pub fn find(&self, table: &MetadataTable, mut node: Metadata, inlined_at: Option<Metadata>) -> Option<Scope> {
        if (node, inlined_at) == (self.list[Scopes::ROOT].node, None) {
            return Some(Scopes::ROOT);
        }
        for _ in 0..MAX_DEPTH {
            if let Some(&scope) = self.by_key.get(&(node, inlined_at)) {
                return Some(scope);
            }
            let file = Some(table.node(node)).filter(|node| node.kind == Kind::LexicalBlockFile)?;
            node = file.cell(Field::Scope).reference()?;
        }
        None
    }

    fn find_or_add(&mut self, table: &MetadataTable, key: Key) -> Scope {
        let (mut next, mut scope) = (Some(key), Scopes::ROOT);
        while let Some(key) = next.filter(|_| self.chain.len() < MAX_SCOPE_DEPTH) {
            if let Some(&known) = self.by_key.get(&key) {
                scope = known;
                break;
            }
            let node = table.node(key.0);
            self.chain.push((key, node.kind));
            next = match node.kind {
                Kind::LexicalBlock | Kind::LexicalBlockFile => {
                    node.cell(Field::Scope).reference().map(|it| (it, key.1))
                }
                _ => key.1.and_then(|call| table.node(call).location()).map(|call| (call.scope, call.inlined_at)),
            };
        }
        while let Some(((node, inlined_at), kind)) = self.chain.pop() {
            let depth = self.list[scope].depth + 1;
            if (kind == Kind::LexicalBlock || (kind == Kind::Subprogram && inlined_at.is_some())) && depth <= MAX_DEPTH
            {
                scope = self.list.push(ScopeData { node, inlined_at, parent: scope, depth, entered: 0 });
            }
            self.by_key.insert((node, inlined_at), scope);
        }
        scope
    }

    /// Leaves the scopes around `from` and enters those around `to`, apart from those around both.
    fn cross(&mut self, mut from: Scope, mut to: Scope, offset: u32) {
        while from != to {
            if self.list[from].depth >= self.list[to].depth {
                self.closed.push((from, (self.list[from].entered, offset)));
                from = self.list[from].parent;
            } else {
                self.list[to].entered = offset;
                to = self.list[to].parent;
            }
        }
    }
}
