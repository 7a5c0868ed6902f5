//! Gives each chosen global its row in the merged module, and rewrites the constants that name globals.
//!
//! A definition that lost its name is dropped, unless an alias or a `blockaddress` means that very definition. Then
//! it stays, private and unnamed.

use super::resolve::{Resolution, Source, base_of};
use super::{Part, PartData};
use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

struct Renumberer<'a> {
    module: &'a Module,
    resolution: &'a Resolution,
    rows: HashMap<Source, Global>,
    sources: Column<Global, Source>,
    rewritten: HashMap<(Part, Constant, Meaning), Constant>,
}

/// What a global stands for in a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Meaning {
    Symbol,
    OwnDefinition,
}

pub(super) fn renumber(module: &mut Module, parts: &mut Column<Part, PartData>, resolution: Resolution) -> Bodies {
    let (rows, sources, rewritten) = Default::default();
    let mut renumberer = Renumberer { module, resolution: &resolution, rows, sources, rewritten };
    let mut appended = HashMap::<Source, Vec<Constant>>::default();
    for (part, data) in parts.entries() {
        for (global, data) in data.globals.entries() {
            let winner = resolution.winners[part][global];
            if winner == (part, global) && !(data.linkage.is_local() && resolution.discarded.contains(&winner)) {
                renumberer.row(winner);
            }
        }
    }
    for (part, data) in parts.entries() {
        for (global, data) in data.globals.entries().filter(|(_, data)| data.linkage == Linkage::Appending) {
            appended.entry(resolution.winners[part][global]).or_default().extend(renumberer.list(part, data));
        }
    }

    let (mut globals, mut bodies) = (Column::<Global, GlobalData>::new(), Bodies::new());
    while let Some(&source @ (part, global)) = renumberer.sources.get(globals.next_key()) {
        let mut data = parts[part].globals[global].clone();
        if resolution.winners[part][global] != source {
            (data.name, data.linkage, data.visibility) = (Name::default(), Linkage::Private, Visibility::Default);
            (data.dso_local, data.dll_storage) = (false, DllStorage::Default);
        }
        match (appended.remove(&source), &mut data.kind, renumberer.module.types.kind(data.value_type)) {
            (Some(elements), GlobalKind::Variable { initializer, .. }, &TypeKind::Array { element, .. }) => {
                data.value_type = renumberer.module.types.array(element, elements.len() as u64);
                *initializer = Some(renumberer.module.aggregate(data.value_type, &elements));
            }
            _ => renumberer.global(part, &mut data),
        }
        let mut body = parts[part].bodies[global].take();
        if let Some(body) = &mut body {
            body.map_constants(|def| match def {
                Def::Global(global) => Def::Global(renumberer.symbol(part, global)),
                Def::Constant(constant) => Def::Constant(renumberer.constant(part, constant, Meaning::Symbol)),
                other => other,
            });
        }
        globals.push(data);
        bodies.push(body);
    }
    module.globals = globals;
    bodies
}

impl Renumberer<'_> {
    fn row(&mut self, source: Source) -> Global {
        *self.rows.entry(source).or_insert_with(|| self.sources.push(source))
    }

    fn symbol(&mut self, part: Part, global: Global) -> Global {
        self.row(self.resolution.winners[part][global])
    }

    /// The elements of an `appending` array, without the constructors of discarded comdats.
    fn list(&mut self, part: Part, data: &GlobalData) -> Vec<Constant> {
        let (module, discarded) = (self.module, &self.resolution.discarded);
        let is_constructors = matches!(module.name(data.name), b"llvm.global_ctors" | b"llvm.global_dtors");
        let is_kept = |&element: &Constant| {
            let key = module.parts(element).get(2).filter(|_| is_constructors).and_then(|&key| base_of(module, key));
            key.is_none_or(|key| !discarded.contains(&(part, key)))
        };
        let count = module.types.element_count(data.value_type).unwrap_or(0);
        let elements =
            data.constants().flat_map(|array| (0..count).filter_map(move |index| module.element(array, index)));
        elements.filter(is_kept).map(|element| self.constant(part, element, Meaning::Symbol)).collect()
    }

    fn global(&mut self, part: Part, data: &mut GlobalData) {
        let mut rewrite = |constant: &mut Constant, meaning| *constant = self.constant(part, *constant, meaning);
        match &mut data.kind {
            GlobalKind::Function { personality: constant, .. } | GlobalKind::Variable { initializer: constant, .. } => {
                constant.iter_mut().for_each(|constant| rewrite(constant, Meaning::Symbol));
            }
            GlobalKind::Alias { target } | GlobalKind::IFunc { resolver: target } => {
                rewrite(target, Meaning::OwnDefinition);
            }
        }
        if let Some(rare) = &mut data.rare {
            rare.prefix.iter_mut().chain(&mut rare.prologue).for_each(|constant| rewrite(constant, Meaning::Symbol));
        }
    }

    /// The recursion is bounded by [`MAX_CONSTANT_DEPTH`].
    fn constant(&mut self, part: Part, constant: Constant, meaning: Meaning) -> Constant {
        if let Some(&known) = self.rewritten.get(&(part, constant, meaning)) {
            return known;
        }
        let ConstantData { ty, kind } = &self.module.constants[constant];
        let mut all = |parts: &[Constant]| parts.iter().map(|&each| self.constant(part, each, meaning)).collect();
        let kind = match *kind {
            ConstantKind::Aggregate(ref elements) => ConstantKind::Aggregate(all(elements)),
            ConstantKind::Expression(ref expression) => {
                ConstantKind::Expression(Box::new(Expression { operands: all(&expression.operands), ..**expression }))
            }
            ConstantKind::Splat(lane) => ConstantKind::Splat(self.constant(part, lane, meaning)),
            ConstantKind::Global(global) if meaning == Meaning::OwnDefinition => {
                ConstantKind::Global(self.row((part, global)))
            }
            ConstantKind::Global(global) => ConstantKind::Global(self.symbol(part, global)),
            ConstantKind::DsoLocalEquivalent(global) => ConstantKind::DsoLocalEquivalent(self.symbol(part, global)),
            ConstantKind::NoCfi(global) => ConstantKind::NoCfi(self.symbol(part, global)),
            ConstantKind::BlockAddress(function, label) => {
                ConstantKind::BlockAddress(self.row((part, function)), label)
            }
            _ => return constant,
        };
        let result = self.module.constant(*ty, kind);
        self.rewritten.insert((part, constant, meaning), result);
        result
    }
}
