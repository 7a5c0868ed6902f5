//! Functions: their sizes in an object, and names for them that stay the same from one commit to the next.

use crate::record::{Figure, Method, Part, PartKind};
use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::collections::BTreeMap;

/// A function with less of a time or a count than this cannot account for a change, and is not stored.
pub const MIN_SHARE: f64 = 0.0005;

/// The bytes of code in an object, with those of each function.
pub fn code_size(bytes: &[u8]) -> Result<Figure> {
    let file = object::File::parse(bytes).ok().context("the compiler's output is not an ELF file")?;
    let total: u64 =
        file.sections().filter(|section| section.kind() == SectionKind::Text).map(|text| text.size()).sum();
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let sizes = functions.filter_map(|symbol| Some((symbol.name().ok()?, symbol.size() as f64)));
    Ok(Figure { parts: notable(sizes, 0.0), ..Figure::new(Method::Direct, vec![total as f64]) })
}

/// The sum of each function's amounts, unless it is a negligible share of `total`.
pub fn notable<'a>(amounts: impl Iterator<Item = (&'a str, f64)>, total: f64) -> BTreeMap<Part, Vec<f64>> {
    let mut by_symbol = BTreeMap::<&str, f64>::new();
    amounts.for_each(|(symbol, amount)| *by_symbol.entry(symbol).or_default() += amount);
    let mut sums = BTreeMap::<Part, f64>::new();
    by_symbol.into_iter().for_each(|(symbol, amount)| *sums.entry(function(symbol)).or_default() += amount);
    sums.into_iter().filter(|&(_, sum)| sum >= total * MIN_SHARE).map(|(part, sum)| (part, vec![sum])).collect()
}

/// Demangled, and without the hashes and serial numbers that compilers add.
pub fn function(symbol: &str) -> Part {
    let mut stem = symbol;
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, number)| number.parse::<u64>().is_ok()) {
        stem = rest;
    }
    let rust = || rustc_demangle::try_demangle(stem).ok().map(|name| format!("{name:#}"));
    // Without the prefix, a C name such as `f` would be taken for the code of a type.
    let cpp = || cpp_demangle::Symbol::new(Some(stem).filter(|stem| stem.starts_with("_Z"))?).ok()?.demangle().ok();
    Part { kind: PartKind::Function, name: rust().or_else(cpp).unwrap_or_else(|| stem.into()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_outlast_a_rebuild() {
        let rust = ("_ZN5words5count17h0123456789abcdefE", "words::count");
        for (symbol, name) in [rust, ("_ZN4Tree4growEi.12", "Tree::grow(int)"), ("f", "f"), ("sort.7.21", "sort")] {
            assert_eq!(super::function(symbol).name, name);
        }
    }
}
