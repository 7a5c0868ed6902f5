//! Chooses which input's global each name stands for, by the rules of an ELF linker.

use super::{Part, PartData};
use crate::*;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// A global of one input.
pub(super) type Source = (Part, Global);

pub(super) struct Resolution {
    /// What a reference to each global of each input means. A local stands for itself.
    pub winners: Column<Part, Column<Global, Source>>,
    /// The members of comdats that an earlier input also has.
    pub discarded: HashSet<Source>,
}

/// A later variant takes a name from an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    WeakReference,
    Reference,
    Inlinable,
    Discarded,
    Weak,
    Common(u64),
    Strong,
}

/// Also moves the surviving comdats to `module`, and gives each winner what its rivals require of it.
pub(super) fn resolve(module: &mut Module, parts: &mut Column<Part, PartData>) -> Result<Resolution> {
    let discarded = merge_comdats(module, parts);
    let sources =
        Vec::from_iter(parts.entries().flat_map(|(part, data)| data.globals.keys().map(move |key| (part, key))));
    let shared_name = |data: &GlobalData| {
        let name = module.name(data.name);
        (!data.linkage.is_local() && !name.is_empty()).then(|| name.strip_prefix(b"\x01").unwrap_or(name))
    };
    let mut best = HashMap::<&[u8], (Claim, Source)>::default();
    for &source @ (part, global) in &sources {
        let data = &parts[part].globals[global];
        let Some(name) = shared_name(data) else { continue };
        let claim = if discarded.contains(&source) { Claim::Discarded } else { claim(module, data) };
        let (held, holder) = *best.entry(name).or_insert((claim, source));
        let conflict = |what| {
            let (name, first, second) = (String::from_utf8_lossy(name), &parts[holder.0].name, &parts[part].name);
            error!("@{} {what} {first} and {second}", name.escape_debug())
        };
        let rival = &parts[holder.0].globals[holder.1];
        if holder != source && (held, claim) == (Claim::Strong, Claim::Strong) {
            return Err(conflict("is defined in both"));
        } else if rival.thread_local.is_some() != data.thread_local.is_some()
            || rival.pointer_type != data.pointer_type
            || (rival.linkage == Linkage::Appending) != (data.linkage == Linkage::Appending)
        {
            return Err(conflict("is a different kind of symbol in"));
        } else if claim > held {
            best.insert(name, (claim, source));
        }
    }
    let mut winners: Column<Part, Column<Global, Source>> = parts.iter().map(|_| Column::new()).collect();
    for &source @ (part, global) in &sources {
        let loser = parts[part].globals[global].clone();
        let winner = shared_name(&loser).map_or(source, |name| best[name].1);
        winners[part].push(winner);
        absorb(&mut parts[winner.0].globals[winner.1], &loser);
    }
    let taken = best.into_keys().map(<[u8]>::to_vec).collect();
    rename_locals(module, parts, taken)?;
    Ok(Resolution { winners, discarded })
}

fn claim(module: &Module, data: &GlobalData) -> Claim {
    match data.linkage {
        Linkage::ExternWeak => Claim::WeakReference,
        _ if data.is_declaration() => Claim::Reference,
        Linkage::AvailableExternally => Claim::Inlinable,
        Linkage::Common => Claim::Common(module.types.size(data.value_type)),
        Linkage::External => Claim::Strong,
        _ => Claim::Weak,
    }
}

fn absorb(winner: &mut GlobalData, loser: &GlobalData) {
    if loser.visibility == Visibility::Hidden || winner.visibility == Visibility::Default {
        winner.visibility = loser.visibility;
    }
    if loser.unnamed_addr == UnnamedAddr::No || winner.unnamed_addr == UnnamedAddr::Global {
        winner.unnamed_addr = loser.unnamed_addr;
    }
    if winner.is_declaration() {
        winner.dso_local &= loser.dso_local;
        // One input may declare `constant` what another writes to.
        if let (GlobalKind::Variable { constant, .. }, GlobalKind::Variable { constant: false, .. }) =
            (&mut winner.kind, loser.kind)
        {
            *constant = false;
        }
    } else if winner.linkage == Linkage::Common {
        winner.align = winner.align.max(loser.align);
    }
    // An object that was not merged may rely on the definition that was never to be dropped.
    winner.linkage = match (winner.linkage, loser.linkage) {
        (Linkage::LinkOnce, Linkage::Weak | Linkage::WeakOdr | Linkage::External) if !loser.is_declaration() => {
            Linkage::Weak
        }
        (Linkage::LinkOnceOdr, Linkage::Weak | Linkage::WeakOdr | Linkage::External) if !loser.is_declaration() => {
            Linkage::WeakOdr
        }
        (linkage, _) => linkage,
    };
}

fn merge_comdats(module: &mut Module, parts: &mut Column<Part, PartData>) -> HashSet<Source> {
    let (mut comdats, mut by_name, mut discarded) = (Column::new(), HashMap::default(), HashSet::default());
    for part in parts.keys() {
        let PartData { comdats: own, globals, .. } = &mut parts[part];
        let mut merge = |data: &ComdatData| {
            let next = comdats.next_key();
            let comdat: Comdat = *by_name.entry(module.name(data.name)).or_insert_with(|| comdats.push(data.clone()));
            (comdat == next || data.selection == Selection::NoDeduplicate).then_some(comdat)
        };
        // A comdat without members is in no object, so it displaces nothing.
        let mut merged = Column::<Comdat, Option<Option<Comdat>>>::filled(own.len(), None);
        for global in globals.keys() {
            let Some(comdat) = globals[global].comdat else { continue };
            globals[global].comdat = *merged[comdat].get_or_insert_with(|| merge(&own[comdat]));
            if globals[global].comdat.is_none() {
                discarded.insert((part, global));
            }
        }
        // An alias is in the comdat of what it stands for.
        for (global, data) in globals.entries() {
            if let GlobalKind::Alias { target } = data.kind
                && let Some(base) = base_of(module, target)
                && discarded.contains(&(part, base))
            {
                discarded.insert((part, global));
            }
        }
    }
    drop(by_name);
    module.comdats = comdats;
    discarded
}

/// The global that an address is an offset from.
pub(super) fn base_of(module: &Module, mut address: Constant) -> Option<Global> {
    loop {
        match module.constants[address].kind {
            ConstantKind::Global(global) => return Some(global),
            _ => address = *module.parts(address).first()?,
        }
    }
}

fn rename_locals(module: &mut Module, parts: &mut Column<Part, PartData>, mut taken: HashSet<Vec<u8>>) -> Result<()> {
    for (index, part) in parts.iter_mut().enumerate() {
        let in_assembly = words_in_assembly(module, part);
        for data in part.globals.iter_mut().filter(|data| data.linkage.is_local() && data.name.len > 0) {
            let mut name = module.name(data.name).to_vec();
            if taken.insert(name.clone()) {
                continue;
            }
            let (shown, file) = (String::from_utf8_lossy(&name), &part.name);
            ensure!(!in_assembly.contains(&name), "@{shown} of {file} is named in assembly, and in another module too");
            while !taken.insert(name.clone()) {
                name.extend(format!(".{index}").bytes());
            }
            data.name = module.add_name(&name);
        }
    }
    Ok(())
}

fn words_in_assembly(module: &Module, part: &PartData) -> HashSet<Vec<u8>> {
    let definitions = part.bodies.iter().flatten().flat_map(|body| body.values().map(|value| body.def(value)));
    let inline = definitions.filter_map(|def| match def {
        Def::Constant(constant) => match &module.constants[constant].kind {
            ConstantKind::InlineAsm(assembly) => Some(module.text(assembly.text)),
            _ => None,
        },
        _ => None,
    });
    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte);
    inline.chain([&*part.assembly]).flat_map(|text| text.split(is_separator)).map(<[u8]>::to_vec).collect()
}
