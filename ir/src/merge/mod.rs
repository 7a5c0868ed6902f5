//! Makes one program of several modules, as a linker would, so that optimization crosses them.
//!
//! Every input is read into the same interned tables, so types, attributes and metadata need no translation. Only
//! globals are numbered per input. [`Merger::finish`] picks one for each name and renumbers what refers to them.

mod flags;
mod renumber;
mod resolve;

use crate::metadata::NamedMetadata;
use crate::read::{self, LazyProgram, ReadOptions};
use crate::*;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem::take;

entity! {
    /// The position of an input.
    Part
}

/// What an input has to itself.
struct PartData {
    name: String,
    globals: Column<Global, GlobalData>,
    comdats: Column<Comdat, ComdatData>,
    bodies: Bodies,
    lists: Vec<NamedMetadata>,
    assembly: Vec<u8>,
}

/// Collects modules, and then merges them.
#[derive(Default)]
pub struct Merger {
    module: Module,
    parts: Column<Part, PartData>,
}

impl Merger {
    /// Reads and verifies one more module. An error's place is in `input`; `name` is for those of [`Merger::finish`].
    pub fn add(mut self, name: &str, input: &[u8], options: ReadOptions) -> Result<Self> {
        let (triple, data_layout) = (take(&mut self.module.triple), take(&mut self.module.data_layout));
        let source_filename = take(&mut self.module.source_filename);
        self.module.is_merging = true;
        let lazy = read::open_into(self.module, input, options)?;
        verify::module(&lazy.module)?;
        let bodies = lazy.decode_all()?;
        let LazyProgram { mut module, .. } = lazy;

        let [ours, theirs] = [&triple, &module.triple].map(|triple| String::from_utf8_lossy(triple));
        let essence = |triple: &str| (triple.split('-').next().map(String::from), triple.contains("linux"));
        let agree = ours.is_empty() || theirs.is_empty() || essence(&ours) == essence(&theirs);
        ensure!(agree, "cannot merge a module for `{theirs}` with one for `{ours}`");
        let agree = data_layout.is_empty() || module.data_layout.is_empty() || data_layout == module.data_layout;
        ensure!(agree, "cannot merge modules with different data layouts");
        let earlier = [triple, data_layout, source_filename];
        let later = [&mut module.triple, &mut module.data_layout, &mut module.source_filename];
        earlier.into_iter().zip(later).filter(|(first, _)| !first.is_empty()).for_each(|(first, field)| *field = first);

        self.parts.push(PartData {
            name: name.into(),
            globals: take(&mut module.globals),
            comdats: take(&mut module.comdats),
            bodies,
            lists: take(&mut module.metadata.lists),
            assembly: take(&mut module.assembly),
        });
        Ok(Self { module, parts: self.parts })
    }

    /// Refuses two strong definitions of one name, and module flags that contradict each other.
    pub fn finish(self) -> Result<Program> {
        let Self { mut module, mut parts } = self;
        module.is_merging = false;
        module.metadata.lists = flags::merge_lists(&module, &parts)?;
        module.assembly = parts.iter().flat_map(|part| &part.assembly).copied().collect();
        let resolution = resolve::resolve(&mut module, &mut parts)?;
        let bodies = renumber::renumber(&mut module, &mut parts, resolution);
        module.settle();
        verify::module(&module)?;
        Ok(Program { module, bodies })
    }
}
