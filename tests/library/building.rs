//! What the builder makes must run.

use crate::*;
use pilaster::{Access, Attribute, Emit, Flags, FloatPredicate, Initializer, IntPredicate, Linkage, Opcode, Ordering};
use pilaster::{RmwOperation, Slot};

/// Checks `@f` for each pair of argument and result, at each level, linked directly and through an object.
#[track_caller]
fn computes(pairs: &[(i64, i64)], fill: impl Fn(&mut Builder<'_>, Value) -> Result<Value>) {
    for (level, debuggable) in LEVELS.into_iter().flat_map(|level| [(level, false), (level, true)]) {
        let mut jit = Jit::new(&CompileOptions::at(level));
        jit.set_debuggable(debuggable);
        // SAFETY: a module that was built has no constructors.
        let code = unsafe { jit.load(define(Module::new(), &fill).unwrap()) }.unwrap();
        pairs
            .iter()
            .for_each(|&(argument, result)| assert_eq!(call(&code, argument), result, "{level:?} {debuggable}"));
    }
}

#[test]
fn variables_get_phis_only_where_ways_join() {
    let module = define(Module::new(), |body, limit| {
        let [count, same] = ["count", "same"].map(|name| body.variable(name, Type::I64).unwrap());
        let ([test, step, exit], one) = ([(); 3].map(|()| body.add_block()), body.int(Type::I64, 1)?);
        body.set(count, one)?;
        body.set(same, limit)?;
        body.jump(test)?;
        body.switch_to(test)?;
        let (now, end) = (body.get(count)?, body.get(same)?);
        let goes_on = body.icmp(IntPredicate::Slt, now, end)?;
        body.branch(goes_on, step, exit)?;
        body.switch_to(step)?;
        let now = body.get(count)?;
        let doubled = body.with_flags(Flags::NSW).binary(Opcode::Add, now, now)?;
        body.set(count, doubled)?;
        body.jump(test)?;
        body.switch_to(exit)?;
        body.get(count)
    });
    let expected = "br label %2; 2:; %3 = phi i64 [ 1, %1 ], [ %6, %5 ]; %4 = icmp slt i64 %3, %0; \
        br i1 %4, label %5, label %7; 5:; %6 = add nsw i64 %3, %3; br label %2; 7:; ret i64 %3";
    assert_eq!(body_of(&module.unwrap().to_string()), expected);
}

/// Any graph, irreducible or with dead blocks, of assignments to three variables. A fourth counts the steps.
#[test]
fn variables_agree_with_an_interpreter_on_random_graphs() {
    const STEPS: i64 = 40;
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..8);
        let mut pick = |limit| random.usize(..limit);
        // In each block: `to = first + second * 3`, then a branch on the low bit of one variable.
        let plan = Vec::from_iter((0..count).map(|_| ([(); 4].map(|()| pick(3)), [(); 2].map(|()| pick(count)))));
        let interpret = |argument: i64| {
            let (mut values, mut block) = ([argument, 5, 6], 0);
            for _ in 0..STEPS {
                let ([to, first, second, tested], targets) = plan[block];
                values[to] = values[first].wrapping_add(values[second].wrapping_mul(3));
                block = targets[values[tested] as usize & 1];
            }
            (argument, values[0])
        };
        computes(&[0, 1, 77].map(interpret), |body, argument| {
            let variables = ["a", "b", "c", "left"].map(|name| body.variable(name, Type::I64).unwrap());
            let [one, three, five, six, steps] = [1, 3, 5, 6, STEPS].map(|number| body.int(Type::I64, number).unwrap());
            variables.into_iter().zip([argument, five, six, steps]).try_for_each(|(to, value)| body.set(to, value))?;
            let (blocks, exit) = (Vec::from_iter(plan.iter().map(|_| body.add_block())), body.add_block());
            body.jump(blocks[0])?;
            for (&block, &(chosen, targets)) in blocks.iter().zip(&plan).rev() {
                body.switch_to(block)?;
                let [to, first, second, tested] = chosen.map(|index| variables[index]);
                let (first, second, left) = (body.get(first)?, body.get(second)?, body.get(variables[3])?);
                let product = body.binary(Opcode::Mul, second, three)?;
                let (sum, left) = (body.binary(Opcode::Add, first, product)?, body.binary(Opcode::Sub, left, one)?);
                body.set(to, sum)?;
                body.set(variables[3], left)?;
                let (rest, tested) = (body.add_block(), body.get(tested)?);
                body.switch(left, rest, &[(0, exit)])?;
                body.switch_to(rest)?;
                let is_odd = body.cast(Opcode::Trunc, tested, Type::I1)?;
                body.branch(is_odd, blocks[targets[1]], blocks[targets[0]])?;
            }
            body.switch_to(exit)?;
            body.get(variables[0])
        });
    }
}

#[test]
fn constants_fold_but_a_trap_does_not() {
    let module = define(Module::new(), |body, _| {
        let [six, seven, zero] = [6, 7, 0].map(|number| body.int(Type::I64, number).unwrap());
        let product = body.binary(Opcode::Mul, six, seven)?;
        assert_eq!(product, body.int(Type::I64, 42)?);
        let bits = body.intrinsic("ctpop", Type::I64, &[product])?;
        assert_eq!(body.as_int(bits)?, Some(3));
        body.binary(Opcode::UDiv, bits, zero)
    });
    assert_eq!(body_of(&module.unwrap().to_string()), "%2 = udiv i64 3, 0; ret i64 %2");
}

#[test]
fn memory_aggregates_and_atomics() {
    computes(&[(5, 12 + 12 + 7 + 5)], |body, x| {
        let pair = body.types().structure(&[Type::I8, Type::I64])?;
        assert_eq!((body.types().size(pair)?, body.types().align(pair)?), (16, 8));
        assert_eq!((body.types().element(pair, 1)?, body.types().name(pair)?), ((Type::I64, 8), "{ i8, i64 }".into()));
        let (slot, empty, seven) = (body.stack_slot(pair)?, body.poison(pair)?, body.int(Type::I64, 7)?);
        let filled = body.insert_value(empty, x, &[1])?;
        body.store(filled, slot)?;
        let path = [body.zero(Type::I32)?, body.int(Type::I32, 1)?];
        let field = body.with_flags(Flags::INBOUNDS).element_address(pair, slot, &path)?;
        let old = body.atomic_rmw(RmwOperation::Add, field, seven, Ordering::SeqCst)?;
        body.fence(Ordering::SeqCst)?;
        let now = body.load_with(Type::I64, field, Access::atomic(Ordering::Acquire))?;
        let swap = body.compare_exchange(field, now, seven, Ordering::SeqCst, Ordering::Monotonic)?;
        let (found, last) = (body.extract_value(swap, &[0])?, body.with_flags(Flags::VOLATILE).load(Type::I64, field)?);
        let room = body.alloca(Type::I64, x)?;
        body.store_with(old, room, Access::aligned(1))?;
        let old = body.load(Type::I64, room)?;
        [now, found, last].into_iter().try_fold(old, |sum, value| body.binary(Opcode::Add, sum, value))
    });
}

#[test]
fn floats_vectors_and_library_calls() {
    computes(&[(9, -4), (100, 1)], |body, x| {
        let (lanes, x) = (body.types().vector(Type::F32, 4)?, body.cast(Opcode::SIToFP, x, Type::F32)?);
        let (halves, [zero, two]) =
            (body.float(lanes, 0.5)?, [0, 2].map(|number| body.int(Type::I32, number).unwrap()));
        let root = body.intrinsic("sqrt", Type::F32, &[x])?;
        let vector = body.insert_lane(halves, root, two)?;
        let vector = body.binary(Opcode::FAdd, vector, halves)?;
        let vector = body.shuffle(vector, halves, &[2, 7])?;
        let lane = body.extract_lane(vector, zero)?;
        let lane = body.unary(Opcode::FNeg, lane)?;
        let floor = body.intrinsic("floor", Type::F32, &[lane])?;
        let (limit, one) = (body.float(Type::F32, -10.0)?, body.float(Type::F32, 1.0)?);
        let is_low = body.fcmp(FloatPredicate::Olt, floor, limit)?;
        let chosen = body.select(is_low, one, floor)?;
        body.cast(Opcode::FPToSI, chosen, Type::I64)
    });
}

#[test]
fn a_dense_switch_and_an_explicit_phi() {
    computes(&[(0, 0), (3, 3 * 3), (11, 11 * 11), (12, 12)], |body, x| {
        let (end, mut entries) = (body.add_block(), vec![(x, body.current_block())]);
        let cases = Vec::from_iter((0..12).map(|number| (number, body.add_block())));
        body.switch(x, end, &cases)?;
        for (number, block) in cases {
            assert!(body.is_terminated());
            body.switch_to(block)?;
            let factor = body.int(Type::I64, number)?;
            entries.push((body.binary(Opcode::Mul, x, factor)?, block));
            body.jump(end)?;
        }
        body.switch_to(end)?;
        body.phi(Type::I64, &entries)
    });
}

#[test]
fn constants_tables_of_functions_and_variadic_calls() {
    computes(&[(-12345, 5 + 3 + 9)], |body, x| {
        let module = body.module();
        let snprintf = module.declare_variadic("snprintf", Type::I32, &[Type::PTR, Type::I64, Type::PTR])?;
        let (labs, format) = (module.declare("labs", Type::I64, &[Type::I64])?, module.c_string("%ld%.1f"));
        let ty = module.types().structure(&[Type::PTR, module.types().array(Type::I8, 8)?, Type::F64])?;
        let (table, bytes) = (module.declare_variable("table", ty)?, 9i64.to_le_bytes());
        let fields = [Initializer::Address(labs), Initializer::Bytes(&bytes), Initializer::Float(1.5)];
        module.define_constant(table, Initializer::Elements(&fields))?;

        let (table, zero) = (body.address_of(table)?, body.zero(Type::I32)?);
        let [function, nine, float] = [(0, Type::PTR), (1, Type::I64), (2, Type::F64)].map(|(index, field)| {
            let index = body.int(Type::I32, index).unwrap();
            let address = body.element_address(ty, table, &[zero, index]).unwrap();
            body.load(field, address).unwrap()
        });
        let positive = body.call_indirect(Type::I64, function, &[x])?;
        let arguments = [body.zero(Type::PTR)?, body.zero(Type::I64)?, body.address_of(format)?, positive, float];
        let length = body.call(snprintf, &arguments)?;
        let length = body.cast(Opcode::SExt, length, Type::I64)?;
        body.binary(Opcode::Add, length, nine)
    });
}

#[test]
fn a_variable_keeps_its_value_between_calls() {
    computes(&[(1, 11), (4, 15)], |body, x| {
        let total = body.module().declare_variable("total", Type::I64)?;
        body.module().define_variable(total, Initializer::Int(10))?;
        let address = body.address_of(total)?;
        let old = body.load(Type::I64, address)?;
        let new = body.binary(Opcode::Add, old, x)?;
        body.store(new, address).map(|()| new)
    });
}

#[test]
fn a_helper_is_defined_in_the_middle_of_its_caller_and_inlined_at_every_level() {
    let fill = |body: &mut Builder<'_>, x| {
        let module = body.module();
        let helper = module.declare("helper", Type::I1, &[Type::I64])?;
        module.set_linkage(helper, Linkage::Internal)?;
        module.add_attribute(helper, Slot::Function, Attribute::Keyword("alwaysinline"))?;
        let mut inner = module.define(helper)?;
        let is_odd = inner.cast(Opcode::Trunc, inner.argument(0)?, Type::I1)?;
        inner.ret(is_odd)?;
        inner.finish()?;
        let is_odd = body.call(helper, &[x])?;
        body.cast(Opcode::ZExt, is_odd, Type::I64)
    };
    computes(&[(2, 0), (3, 1)], fill);
    let (module, mut options) = (define(Module::new(), fill).unwrap(), CompileOptions::default());
    assert!(module.to_string().contains("call zeroext i1 @helper"));
    options.emit = Emit::LlvmIr;
    assert!(!String::from_utf8(module.compile(&options).unwrap()).unwrap().contains("call"));
}

#[test]
fn a_variadic_function_reads_its_arguments() {
    computes(&[(8, 8)], |body, x| {
        let second = body.module().declare_variadic("second", Type::I64, &[Type::I64])?;
        let mut inner = body.module().define(second)?;
        let list = inner.stack_slot(inner.types().array(Type::I64, 3)?)?;
        inner.intrinsic("va_start", Type::VOID, &[list])?;
        let value = inner.va_arg(Type::I64, list)?;
        inner.ret(value)?;
        inner.finish()?;
        let zero = body.zero(Type::I64)?;
        body.call(second, &[zero, x])
    });
}

#[test]
fn the_text_and_the_object_of_a_built_module_are_those_of_its_parsed_twin() {
    let build = || {
        let module = define(Module::new(), |body, x| {
            let copy = body.module().declare("copy", Type::VOID, &[Type::PTR])?;
            for attribute in [Attribute::Type("byval", Type::I64), Attribute::Int("align", 8)] {
                body.module().add_attribute(copy, Slot::Parameter(0), attribute)?;
            }
            body.module().add_attribute(copy, Slot::Function, Attribute::Text("key", "value"))?;
            let slot = body.stack_slot(Type::I64)?;
            body.store(x, slot)?;
            body.call(copy, &[slot]).map(|_| x)
        });
        module.unwrap()
    };
    let text = build().to_string();
    assert!(text.contains("call void @copy(ptr align 8 byval(i64) %2)") && text.contains(r#""key"="value""#), "{text}");
    for options in LEVELS.map(CompileOptions::at) {
        assert_eq!(build().compile(&options).unwrap(), pilaster::compile(text.as_bytes(), &options).unwrap());
    }
}
