//! Shrinks a module for as long as it keeps failing a test.
//!
//! Each stage has sites, such as the instructions that it could remove. It is tried on all of them, then on
//! halves, and so on down to single sites. Every candidate is read back and verified before the test sees it.

mod bodies;
mod globals;

use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::{Error, Program, Result, print};
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

/// Gives a module's text with the chosen sites changed.
type Stage = fn(&[u8], &mut Sites) -> Result<Vec<u8>>;

/// Those that remove most come first.
const STAGES: &[Stage] = &[
    globals::strip_annotations,
    bodies::stub_functions,
    globals::remove_unused,
    bodies::keep_edge::<false>,
    bodies::keep_edge::<true>,
    bodies::drop_cases,
    bodies::replace_by_constant::<0>,
    bodies::replace_by_operand::<0>,
    bodies::replace_by_operand::<1>,
    bodies::replace_by_operand::<2>,
    bodies::replace_by_constant::<1>,
    bodies::merge_blocks,
    bodies::drop_flags,
    globals::drop_attributes,
    globals::zero_initializers,
];

/// Numbers the sites as a stage comes to them.
struct Sites {
    seen: usize,
    chosen: Range<usize>,
}

impl Sites {
    /// Whether to change the next site.
    fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}

/// The text of a smaller valid module for which `still_fails` holds, or `None` if not even the text of `input` fails.
///
/// Each text for which `still_fails` gives `true` replaces the last, so a caller can save its progress there.
pub fn reduce<E: From<Error>>(
    input: &[u8],
    mut still_fails: impl FnMut(&[u8]) -> std::result::Result<bool, E>,
) -> std::result::Result<Option<Vec<u8>>, E> {
    let mut best = text(&parse(input, ReadOptions::EVERYTHING)?);
    if !still_fails(&best)? {
        return Ok(None);
    }
    // Never trying a text twice saves tests, and ends any cycle of stages that undo each other.
    let hasher = RandomState::new();
    let mut tried = HashSet::from([hasher.hash_one(&best)]);
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for stage in STAGES {
            let (mut start, mut size) = (0, usize::MAX);
            while size > 0 {
                let mut sites = Sites { seen: 0, chosen: start..start.saturating_add(size) };
                let candidate = stage(&best, &mut sites)?;
                size = size.min(sites.seen);
                let is_new = sites.seen > start && tried.insert(hasher.hash_one(&candidate));
                if is_new && parse(&candidate, ReadOptions::EVERYTHING).is_ok() && still_fails(&candidate)? {
                    (best, has_shrunk) = (candidate, true);
                } else if start + size < sites.seen {
                    start += size;
                } else {
                    (start, size) = (0, size / 2);
                }
            }
        }
    }
    Ok(Some(best))
}

fn parse(text: &[u8], options: ReadOptions) -> Result<Program> {
    read::open(text, options).and_then(crate::read_all)
}

fn text(program: &Program) -> Vec<u8> {
    print::module(&program.module, &program.bodies)
}

fn change(input: &[u8], change: impl FnOnce(&mut Program)) -> Result<Vec<u8>> {
    let mut program = parse(input, ReadOptions::EVERYTHING)?;
    change(&mut program);
    Ok(text(&program))
}
