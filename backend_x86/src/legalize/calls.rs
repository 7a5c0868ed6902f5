//! Parameters, calls and returns whose types are illegal.

use super::convention::PartTypes;
use super::rebuild::{Rebuild, Values};
use pilaster_ir::*;

type Sets = SmallVec<[AttributeSet; 8]>;

impl Rebuild<'_, '_> {
    pub fn own_convention(&self) -> Convention {
        self.machine.convention_of(self.global)
    }

    /// The legal types that a result is passed as, and those that they have in registers if they fit.
    fn result_types(&self, ty: Type) -> (PartTypes, Option<PartTypes>) {
        let mut parts = PartTypes::new();
        self.machine.passed_types(ty, &mut parts);
        let returned = self.machine.returned_types(&parts);
        (parts, returned)
    }

    fn result_address_attributes(&self, ty: Type) -> AttributeSet {
        let mut attributes = Attributes::default();
        attributes.set(AttributeKind::SRet, AttributeValue::Type(ty));
        self.module().attributes.set(attributes)
    }

    /// Appends the attributes of the `count` parts of an argument of type `ty`, which has the attributes `set`.
    fn spread_attributes(&self, ty: Type, set: AttributeSet, count: usize, convention: Convention, out: &mut Sets) {
        let even = if count == 1 { Some(set) } else { self.machine.pair_attributes(ty, convention) };
        out.extend((0..count).map(|index| even.filter(|_| index % 2 == 0).unwrap_or(AttributeSet::EMPTY)));
    }

    /// The attributes of the legal form of a result of type `ty`, which has the attributes `set`.
    fn result_attributes(&self, ty: Type, set: AttributeSet, convention: Convention) -> AttributeSet {
        let paired = self.machine.is_vector(ty).then(|| self.machine.pair_attributes(ty, convention));
        paired.flatten().unwrap_or(set)
    }

    /// Gives the function legal parameters, and returns its attributes.
    pub fn receive_arguments(&mut self) -> Result<AttributeList> {
        let (module, machine, convention) = (self.module(), self.machine, self.own_convention());
        let own = &module.globals[self.global];
        let (result, parameters, _) = self.types.as_function(own.value_type).expect("a body has a function type");
        for (index, &ty) in parameters.iter().chain([&result]).enumerate().filter(|&(_, &ty)| !machine.is_legal(ty)) {
            machine.check(ty)?;
            machine.check_passing(ty, index == parameters.len(), convention, own.linkage.is_local())?;
        }
        let (mut arguments, mut sets, list) = (Values::new(), Sets::new(), &module.attributes[own.attributes()]);
        let result_set = self.result_attributes(result, list.result, convention);
        if !machine.is_legal(result) && self.result_types(result).1.is_none() {
            self.result_address = Some(self.function_mut().add_value(Type::PTR));
            arguments.extend(self.result_address);
            sets.push(self.result_address_attributes(result));
        } else if result_set == list.result && parameters.iter().all(|&ty| machine.takes_argument(ty, convention)) {
            return Ok(own.attributes());
        }
        for (index, &ty) in parameters.iter().enumerate() {
            let (argument, start) = (self.function().arguments()[index], arguments.len());
            if machine.takes_argument(ty, convention) {
                arguments.push(argument);
            } else {
                let mut types = PartTypes::new();
                machine.passed_types(ty, &mut types);
                let parts: Values = types.into_iter().map(|ty| self.add_parameter(ty, &mut arguments)).collect();
                let received = self.receive(ty, &mut &parts[..]);
                self.define(argument, received);
            }
            self.spread_attributes(ty, list.parameter(index), arguments.len() - start, convention, &mut sets);
        }
        self.function_mut().set_arguments(&arguments);
        Ok(module.attributes.list(list.function, result_set, &sets))
    }

    /// Appends the parameter that brings a part of the legal type `ty`, and returns the part.
    fn add_parameter(&mut self, ty: Type, parameters: &mut Values) -> Value {
        let by_address = self.machine.is_passed_by_address(ty, self.own_convention());
        let parameter = self.function_mut().add_value(if by_address { Type::PTR } else { ty });
        parameters.push(parameter);
        if by_address { self.load(ty, parameter, Align::ONE) } else { parameter }
    }

    /// Like [`Rebuild::pass`], with the extension that `attributes` promise.
    fn pass_extended(&mut self, value: Value, attributes: &Attributes, out: &mut Values) {
        let signed = attributes.has(AttributeKind::SignExt);
        match self.ty(value).is_int() && (signed || attributes.has(AttributeKind::ZeroExt)) {
            true => out.extend(self.extended_pieces(value, signed)),
            false => self.pass(value, out),
        }
    }

    pub fn lower_return(&mut self, value: Value) {
        let module = self.module();
        let mut parts = Values::new();
        if let Some(address) = self.result_address {
            self.store(value, address, Align::ONE);
        } else {
            self.pass_extended(
                value,
                module.attributes.of_result(module.globals[self.global].attributes()),
                &mut parts,
            );
            let types: PartTypes = parts.iter().map(|&part| self.ty(part)).collect();
            for (part, ty) in parts.iter_mut().zip(self.machine.returned_types(&types).unwrap_or(types)) {
                *part = self.cast(Opcode::FPExt, *part, ty);
            }
        }
        self.out.ret(&parts);
    }

    pub fn lower_call(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        let (module, machine, ty) = (self.module(), self.machine, operation.ty);
        let (&callee, rest) = operands.split_last().expect("a call has a callee");
        let call = Call { callee, site: operation.detail.into(), operands: rest };
        let is_local = match self.function().def(callee) {
            Def::Intrinsic(intrinsic) => return self.lower_intrinsic(intrinsic, operation, operands),
            Def::Global(global) => module.globals[global].linkage.is_local(),
            _ => false,
        };
        if let Some(name) = machine.builtin_name(self.function(), callee) {
            return self.lower_builtin(name, operation, operands, targets);
        }
        let (site, arguments) = (&module.call_sites[call.site], call.arguments(module));
        let types = rest.iter().map(|&value| self.ty(value)).chain([ty]);
        let mut illegal = types.enumerate().filter(|&(_, ty)| !machine.is_legal(ty));
        let checked = illegal.try_for_each(|(index, ty)| {
            let is_bundled = (arguments.len()..rest.len()).contains(&index);
            ensure!(!is_bundled, "an operand bundle of type {} is not supported", print::ty(module, ty));
            machine.check_passing(ty, index == rest.len(), site.convention, is_local)
        });
        if let Err(error) = checked {
            return Some(self.refuse(ty, error));
        }

        let (parts, returned) = self.result_types(ty);
        let address = returned.is_none().then(|| match self.result_address {
            Some(own) if site.tail == Tail::Must => own,
            _ => self.frame_slot(self.types.size(ty), self.types.align(ty)),
        });
        let (site, mut legal) = self.pass_arguments(call, ty, address);
        legal.extend_from_slice(&operands[arguments.len()..]);
        let result = match returned.as_deref().unwrap_or_default() {
            [] => Type::VOID,
            [only] => *only,
            several => self.types.tuple(several),
        };
        let operation = Operation { ty: result, ..operation }.with_detail(site);
        if machine.is_legal(ty) {
            return self.out.emit(operation, &legal, targets);
        }
        let result = self.place_ahead_of_rows(operation, &legal, targets);
        if let Some(address) = address {
            return Some(self.load(ty, address, self.types.align(ty)));
        }
        let mut values = Values::new();
        for (index, (&part, result)) in parts.iter().zip(result.iter().cycle()).enumerate() {
            let value = if parts.len() == 1 { *result } else { self.out.extract_value(*result, &[index as u32]) };
            values.push(self.cast(Opcode::FPTrunc, value, part));
        }
        Some(self.receive(ty, &mut &values[..]))
    }

    /// The legal arguments of `call`, led by the `address` for its `result` if it has one, and their call site.
    fn pass_arguments(&mut self, call: Call, result: Type, address: Option<Value>) -> (CallSite, Values) {
        let (module, machine) = (self.module(), self.machine);
        let (arguments, site) = (call.arguments(module), &module.call_sites[call.site]);
        let (list, fixed, convention) = (&module.attributes[site.attributes], site.fixed, site.convention);
        let result_set = self.result_attributes(result, list.result, convention);
        let is_taken = |&argument: &Value| machine.takes_argument(self.ty(argument), convention);
        if address.is_none() && result_set == list.result && arguments.iter().all(is_taken) {
            return (call.site, arguments.into());
        }
        let (mut site, mut legal, mut sets) = (site.clone(), Values::new(), Sets::new());
        if let Some(address) = address {
            legal.push(address);
            sets.push(self.result_address_attributes(result));
            site.tail = if site.tail == Tail::Tail { Tail::None } else { site.tail };
        }
        site.fixed = fixed.map(|_| legal.len() as u32);
        for (index, &argument) in arguments.iter().enumerate() {
            let (set, start) = (self.parameter_attributes(call, index), legal.len());
            self.pass_extended(argument, &module.attributes[set], &mut legal);
            for part in &mut legal[start..] {
                if machine.is_passed_by_address(self.ty(*part), convention) {
                    *part = self.copy_for_callee(*part, &mut site);
                }
            }
            self.spread_attributes(self.ty(argument), set, legal.len() - start, convention, &mut sets);
            if fixed.is_some_and(|fixed| index < fixed as usize) {
                site.fixed = Some(legal.len() as u32);
            }
        }
        site.attributes = module.attributes.list(list.function, result_set, &sets);
        (module.call_sites.intern(site), legal)
    }

    /// The address of a copy of `part`, which keeps the frame alive during the call at `site`.
    fn copy_for_callee(&mut self, part: Value, site: &mut CallSiteData) -> Value {
        if core::mem::replace(&mut site.tail, Tail::None) == Tail::Must {
            return self.refuse(Type::PTR, error!("`musttail` is not supported with an argument passed by address"));
        }
        let (size, align) = (self.types.size(self.ty(part)), self.types.align(self.ty(part)));
        let copy = self.frame_slot(size, align);
        self.store(part, copy, align);
        copy
    }

    /// The attributes of an argument: the call's own, or else those that the callee declares.
    fn parameter_attributes(&self, call: Call, index: usize) -> AttributeSet {
        let module = self.module();
        let own = module.attributes[module.call_sites[call.site].attributes].parameter(index);
        match self.function().def(call.callee) {
            Def::Global(callee) if own == AttributeSet::EMPTY => {
                module.attributes[module.globals[callee].attributes()].parameter(index)
            }
            _ => own,
        }
    }
}
