//! Checks the optimizer's rewrites on every input of a small width, poison included, against the evaluation that
//! the interpreter uses. Floating-point inputs are the special values.
//!
//! The rules are reached through [`shapes`]. Each shape stands for many functions, one for each choice of constants,
//! flags and predicates. To add a rule, add a shape that it fires on.

mod evaluation;
mod expression;
mod shapes;

use evaluation::{inputs, is_refinement, run};
use expression::{Choices, function_text};
use fastrand::Rng;
use pilaster::PassOptions;
use pilaster::internal::run_passes;
use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::{Flags, Function, Module, Program, print};
use rayon::prelude::*;

const INSTCOMBINE: &[&str] = &["instcombine"];
const WITH_BRANCHES: &[&str] = &["instcombine", "jump-threading", "simplifycfg", "instcombine"];
/// The passes that compute the same in another way.
const OTHERS: &[&str] = &["constraint-elimination", "spec-phis", "nary-reassociate", "reassociate", "sink"];

#[test]
fn rewrites_hold_for_some_constants() {
    check_shapes(24);
}

#[test]
#[ignore = "takes minutes without optimization"]
fn rewrites_hold_for_hundreds_of_constants() {
    check_shapes(512);
}

#[test]
fn random_expressions_keep_their_meaning() {
    check_random(300);
}

#[test]
#[ignore = "takes minutes without optimization"]
fn many_random_expressions_keep_their_meaning() {
    check_random(5000);
}

#[test]
fn a_wrong_rewrite_is_noticed() {
    let program = parse(&[
        "(i4 %x) {\n%r = add i4 %x, 1\nret i4 %r\n}".into(),
        "(i4 %x) {\n%r = add nsw i4 %x, 1\nret i4 %r\n}".into(),
    ]);
    let [plain, flagged] = [0, 1].map(|index| program.bodies.iter().flatten().nth(index).unwrap());
    assert!(compare(&program.module, flagged, plain).is_ok());
    assert!(compare(&program.module, plain, flagged).is_err());
}

/// Checks every function of each shape, or `limit` random ones if it has more.
fn check_shapes(limit: usize) {
    let families = [(shapes::PEEPHOLES, INSTCOMBINE), (shapes::BRANCHES, WITH_BRANCHES), (shapes::OTHERS, OTHERS)];
    let all = Vec::from_iter(
        families.into_iter().flat_map(|(shapes, passes)| shapes.iter().map(move |&shape| (shape, passes))),
    );
    let failures = Vec::from_par_iter(all.into_par_iter().filter_map(|(shape, passes)| {
        let (mut choices, mut texts) = (Choices::in_order(), Vec::new());
        while texts.len() <= limit && !choices.is_done() {
            texts.push(function_text(shape, &mut choices));
            choices.advance();
        }
        if texts.len() > limit {
            let mut choices = Choices::random(1);
            texts = Vec::from_iter((0..limit).map(|_| function_text(shape, &mut choices)));
        }
        match check(&texts, passes) {
            Ok(0) => Some(format!("nothing rewrites {shape}")),
            outcome => outcome.err().map(|failure| format!("{shape}\n{failure}")),
        }
    }));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn check_random(count: u64) {
    const BATCH: u64 = 50;
    let failures = Vec::from_par_iter((0..count / BATCH).into_par_iter().filter_map(|seed| {
        let (mut rng, mut choices) = (Rng::with_seed(seed), Choices::random(seed));
        let texts = Vec::from_iter((0..BATCH).map(|_| function_text(&shapes::random_word(&mut rng, 4), &mut choices)));
        check(&texts, WITH_BRANCHES).and_then(|_| check(&texts, OTHERS)).err()
    }));
    assert!(failures.is_empty(), "{} batches failed\n{}", failures.len(), failures[..failures.len().min(5)].join("\n"));
}

/// `texts` are functions from their parameter lists on.
fn parse(texts: &[String]) -> Program {
    let define = |(index, text): (usize, &String)| {
        let result = text.rsplit("ret ").next().and_then(|rest| rest.split(' ').next()).unwrap();
        format!("define {result} @f{index}{text}\n")
    };
    let text = String::from_iter(texts.iter().enumerate().map(define));
    let lazy = read::open(text.as_bytes(), ReadOptions::CODE_ONLY).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let bodies = lazy.decode_all().unwrap_or_else(|error| panic!("{error}\n{text}"));
    lazy.into_program(bodies)
}

/// Optimizes the functions, and returns how many changed in more than their flags.
fn check(texts: &[String], passes: &[&str]) -> Result<usize, String> {
    let mut program = parse(texts);
    let originals = program.bodies.clone();
    let names = Vec::from_iter(passes.iter().map(|&name| name.to_owned()));
    let mut options = PassOptions::default();
    options.verify_each = true;
    run_passes(&mut program, &names, &options, None).map_err(|error| error.to_string())?;
    let mut rewritten = 0;
    for (global, before) in originals.entries() {
        let Some((before, after)) = before.as_ref().zip(program.bodies[global].as_ref()) else { continue };
        let show = |function| print::function(&program.module, global, function);
        compare(&program.module, before, after).map_err(|error| format!("{}{}{error}\n", show(before), show(after)))?;
        let outline = |function: &Function| {
            let row = |inst| {
                let operands = Vec::from_iter(function.operands(inst).iter().map(|&operand| function.def(operand)));
                (function.operation(inst).with_flags(Flags::NONE), operands)
            };
            Vec::from_iter(function.insts().map(row))
        };
        rewritten += usize::from(outline(before) != outline(after));
    }
    Ok(rewritten)
}

fn compare(module: &Module, before: &Function, after: &Function) -> Result<(), String> {
    for arguments in inputs(before) {
        let Some(expected) = run(module, before, &arguments) else { continue };
        let found = run(module, after, &arguments);
        if !found.as_ref().is_some_and(|found| is_refinement(before, &expected, found)) {
            return Err(format!("for {arguments:x?}, {expected:x?} became {found:x?}"));
        }
    }
    Ok(())
}
