//! A module's properties, comdats, variables and aliases, and the headers of its functions.

use super::instructions::Body;
use super::locals::Locals;
use super::writer::Writer;
use crate::print::types::parameters_end;
use crate::*;
use alloc::vec::Vec;

/// Variables, aliases, ifuncs and then functions, as LLVM prints them.
pub fn printing_order(module: &Module) -> Vec<Global> {
    let mut order = Vec::from_iter(module.globals.keys().filter(|&global| !module.globals[global].is_erased));
    order.sort_by_key(|&global| match module.globals[global].kind {
        GlobalKind::Variable { .. } => 0,
        GlobalKind::Alias { .. } => 1,
        GlobalKind::IFunc { .. } => 2,
        GlobalKind::Function { .. } => 3,
    });
    order
}

impl Writer<'_> {
    pub fn properties(&mut self) {
        let Module { source_filename, data_layout, triple, assembly, .. } = self.module;
        let properties = [
            ("source_filename = ", source_filename),
            ("target datalayout = ", data_layout),
            ("target triple = ", triple),
        ];
        let properties = properties.into_iter().filter(|entry| !entry.1.is_empty()).map(|(key, text)| (key, &text[..]));
        let lines = assembly.split_inclusive(|&byte| byte == b'\n');
        for (key, text) in properties.chain(lines.map(|line| ("module asm ", line.strip_suffix(b"\n").unwrap_or(line))))
        {
            self.text(key);
            self.quoted(text);
            self.text("\n");
        }
    }

    /// The comdats that have a member, and the blank line before any variables.
    pub fn comdats(&mut self) {
        let module = self.module;
        let mut used = Column::<Comdat, bool>::filled(module.comdats.len(), false);
        module.globals.iter().filter_map(|data| data.comdat).for_each(|comdat| used[comdat] = true);
        self.text_if(used.contains(&true), "\n");
        for (_, data) in module.comdats.entries().filter(|&(comdat, _)| used[comdat]) {
            self.name("$", module.name(data.name));
            self.text(" = comdat");
            self.word(data.selection.name());
            self.text("\n");
        }
        self.text_if(module.globals.iter().any(|data| !data.is_function()), "\n");
    }

    pub fn global(&mut self, global: Global, body: Option<&Function>, locals: &mut Locals) {
        let data = &self.module.globals[global];
        let (keyword, constant) = match data.kind {
            GlobalKind::Function { convention, .. } => return self.function(global, convention, body, locals),
            GlobalKind::Variable { initializer, constant: true, .. } => (" constant ", initializer),
            GlobalKind::Variable { initializer, .. } => (" global ", initializer),
            GlobalKind::Alias { target } => (" alias ", Some(target)),
            GlobalKind::IFunc { resolver } => (" ifunc ", Some(resolver)),
        };
        self.global_name(global);
        self.text(" =");
        self.text_if(constant.is_none() && data.linkage == Linkage::External, " external");
        self.linkage(data, data.linkage);
        match data.thread_local {
            None => {}
            Some(TlsModel::GeneralDynamic) => self.text(" thread_local"),
            Some(model) => self.display(format_args!(" thread_local({})", model.name())),
        }
        self.word(data.unnamed_addr.name());
        let is_variable = matches!(data.kind, GlobalKind::Variable { .. });
        if let GlobalKind::Variable { externally_initialized, .. } = data.kind {
            self.address_space(" ", data.pointer_type);
            self.text_if(externally_initialized, " externally_initialized");
        }
        self.text(keyword);
        self.ty(data.value_type);
        if let Some(constant) = constant {
            self.text(if is_variable { " " } else { ", " });
            // LLVM wants no type before these two as the target of an alias.
            let is_bare = matches!(&self.module.constants[constant].kind, ConstantKind::Expression(expression)
                if matches!(expression.opcode, Opcode::Gep | Opcode::IntToPtr | Opcode::BitCast | Opcode::AddrSpaceCast));
            if is_variable || is_bare { self.constant(constant) } else { self.typed_constant(constant) }
        }
        self.placement(", ", data, data.comdat);
        self.attachments(", ", data.attachments);
        self.group_reference(
            data.rare.as_ref().and_then(|rare| rare.variable_attributes).unwrap_or(AttributeSet::EMPTY),
        );
        self.text("\n");
    }

    fn linkage(&mut self, data: &GlobalData, linkage: Linkage) {
        if linkage != Linkage::External {
            self.word(linkage.name());
        }
        self.text_if(data.dso_local && !linkage.is_local(), " dso_local");
        if data.visibility != Visibility::Default {
            self.word(data.visibility.name());
        }
        self.word(data.dll_storage.name());
    }

    /// The section, the comdat, the alignment and their like, each after `separator`.
    fn placement(&mut self, separator: &str, data: &GlobalData, comdat: Option<Comdat>) {
        let (module, rare) = (self.module, data.rare.as_deref().cloned().unwrap_or_default());
        let model = rare.code_model.map(|model| module.string(model.name().as_bytes()));
        for (key, value) in [("section ", data.section), ("partition ", rare.partition), ("code_model ", model)] {
            if let Some(value) = value {
                self.text(separator);
                self.string(key, value);
            }
        }
        for (bit, keyword) in RareProperties::SANITIZER_KEYWORDS.iter().enumerate() {
            if rare.sanitizer >> bit & 1 != 0 {
                self.text(separator);
                self.text(keyword);
            }
        }
        if let Some(name) = comdat.map(|comdat| module.name(module.comdats[comdat].name)) {
            self.text(separator);
            self.text("comdat");
            if name != module.name(data.name) {
                self.name("($", name);
                self.text(")");
            }
        }
        if let Some(align) = data.align {
            self.text(separator);
            self.text("align ");
            self.number(align.bytes());
        }
    }

    fn function(&mut self, global: Global, convention: Convention, body: Option<&Function>, locals: &mut Locals) {
        let (module, data) = (self.module, &self.module.globals[global]);
        let (result, parameters, variadic) =
            module.types.as_function(data.value_type).unwrap_or((Type::VOID, &[], false));
        let attributes = &module.attributes[data.attributes()];
        if let Some(function) = body {
            locals.assign(module, function);
            self.text("\ndefine");
        } else {
            self.text("\ndeclare");
            self.attachments(" ", data.attachments);
        }
        self.linkage(data, if data.has_body() && body.is_none() { Linkage::External } else { data.linkage });
        self.convention(convention);
        self.attributes(attributes.result);
        self.text(" ");
        self.ty(result);
        self.text(" ");
        self.global_name(global);
        self.text("(");
        // A legalized body has other arguments than its function's type.
        let count = body.map_or(parameters.len(), |function| function.arguments().len());
        self.separated(", ", 0..count, |out, index| {
            let argument = body.map(|function| (function.arguments()[index], function));
            out.ty(argument.map_or_else(|| parameters[index], |(value, function)| function.ty(value)));
            out.attributes(attributes.parameter(index));
            if let Some((value, _)) = argument {
                out.text(" %");
                locals.value(value).write(module, &mut out.part.text);
            }
        });
        self.text(parameters_end(count, variadic));
        self.word(data.unnamed_addr.name());
        self.address_space(" ", data.pointer_type);
        self.group_reference(attributes.function);
        self.placement(" ", data, data.comdat.filter(|_| body.is_some()));
        let rare = data.rare.as_deref().cloned().unwrap_or_default();
        rare.gc.into_iter().for_each(|name| self.string(" gc ", name));
        let personality = body.and_then(|function| function.personality(module, global));
        for (key, constant) in
            [(" prefix ", rare.prefix), (" prologue ", rare.prologue), (" personality ", personality)]
        {
            if let Some(constant) = constant {
                self.text(key);
                self.typed_constant(constant);
            }
        }
        if let Some(function) = body {
            self.attachments(" ", function.own_attachments());
            Body { writer: self, function, locals, variadic }.blocks();
        }
        self.text("\n");
    }
}
