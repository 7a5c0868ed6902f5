//! The function through Cranelift, with one module and context for all rounds, and nothing freed.

use crate::{Checksum, Round};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

pub struct Compiler {
    module: JITModule,
    context: Context,
    builder: FunctionBuilderContext,
}

impl Compiler {
    /// If it `hurries`, its verifier is off, and unless it optimizes it has the single-pass register allocator.
    pub fn new(optimizes: bool, hurries: bool) -> Self {
        let mut flags = vec![("opt_level", if optimizes { "speed" } else { "none" })];
        flags.extend(hurries.then_some(("enable_verifier", "false")));
        flags.extend((hurries && !optimizes).then_some(("regalloc_algorithm", "single_pass")));
        let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names()).unwrap());
        Self { context: module.make_context(), module, builder: FunctionBuilderContext::new() }
    }
}

impl Round for Compiler {
    fn round(&mut self, number: usize, run: &dyn Fn(Checksum)) {
        self.module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); 2]);
        signature.returns.push(AbiParam::new(I64));
        let id = self.module.declare_anonymous_function(signature).unwrap();

        let mut b = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        let mut blocks = [(); 4].map(|()| b.create_block());
        blocks[1..].rotate_left(number % 3);
        let [entry, test, body, exit] = blocks;
        let [index, sum] = [(); 2].map(|()| b.declare_var(I64));
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        let [words, count] = [0, 1].map(|index| b.block_params(entry)[index]);
        let zero = b.ins().iconst(I64, 0);
        b.def_var(index, zero);
        b.def_var(sum, count);
        b.ins().jump(test, &[]);

        b.switch_to_block(test);
        let at = b.use_var(index);
        let goes_on = b.ins().icmp(IntCC::SignedLessThan, at, count);
        b.ins().brif(goes_on, body, &[], exit, &[]);

        b.switch_to_block(body);
        let (at, old) = (b.use_var(index), b.use_var(sum));
        let [one, three, seven, factor] = [1, 3, 7, 31].map(|number| b.ins().iconst(I64, number));
        let offset = b.ins().ishl(at, three);
        let address = b.ins().iadd(words, offset);
        let word = b.ins().load(I64, MemFlagsData::trusted(), address, 0);
        let scaled = b.ins().imul(old, factor);
        let added = b.ins().iadd(scaled, word);
        let high = b.ins().ushr(added, seven);
        let mixed = b.ins().bxor(added, high);
        let is_less = b.ins().icmp(IntCC::UnsignedLessThan, mixed, word);
        let chosen = b.ins().select(is_less, added, mixed);
        let next = b.ins().iadd(at, one);
        b.def_var(sum, chosen);
        b.def_var(index, next);
        b.ins().jump(test, &[]);

        b.switch_to_block(exit);
        let total = b.use_var(sum);
        let less = b.ins().isub(total, count);
        let joined = b.ins().bor(less, total);
        let flipped = b.ins().bxor(joined, count);
        let result = b.ins().iadd(flipped, total);
        b.ins().return_(&[result]);
        b.seal_all_blocks();
        b.finalize(self.module.target_config());

        self.module.define_function(id, &mut self.context).unwrap();
        self.module.finalize_definitions().unwrap();
        // SAFETY: that is the signature above.
        run(unsafe { std::mem::transmute::<*const u8, Checksum>(self.module.get_finalized_function(id)) });
    }
}
