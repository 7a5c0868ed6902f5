//! Matches the types of a call against [`Intrinsic::signature`].

use crate::{Intrinsic, SmallVec, Type, TypeKind, Types};

/// The types that an intrinsic is overloaded on, in the order of its mangled name.
pub type Overloads = SmallVec<[Type; 4]>;

impl Intrinsic {
    /// The overloads of a call with these types, or `None` if the intrinsic cannot be called so.
    pub fn overloads(
        self,
        types: &Types,
        result: Type,
        arguments: impl IntoIterator<Item = Type>,
    ) -> Option<Overloads> {
        let letters = self.signature().as_bytes();
        let mut matcher = Matcher { types, letters, overloads: Overloads::new(), derived: SmallVec::new() };
        matcher.take(result)?;
        matcher.skip(b':');
        for argument in arguments {
            if matcher.letters == b"*" {
                break;
            }
            matcher.take(argument)?;
            matcher.skip(b'!');
        }
        matcher.skip(b'*');
        (matcher.letters.is_empty() && matcher.derived_types_match()).then_some(matcher.overloads)
    }

    /// The positions of the arguments that must be integer or floating-point constants.
    pub fn constant_parameters(self) -> impl Iterator<Item = usize> {
        let mut seen = 0;
        self.signature().bytes().skip_while(|&letter| letter != b':').filter_map(move |letter| {
            seen += usize::from(!matches!(letter, b':' | b'!' | b'e' | b'k'));
            (letter == b'!').then(|| seen - 1)
        })
    }

    /// Whether its function type ends in `...`.
    pub fn is_variadic(self) -> bool {
        self.signature().ends_with('*')
    }
}

struct Matcher<'a> {
    types: &'a Types,
    letters: &'static [u8],
    overloads: Overloads,
    /// The types at `e` and `k`, with the letter and the overload. That may be one which comes later.
    derived: SmallVec<[(Type, u8, u8); 2]>,
}

impl Matcher<'_> {
    #[inline]
    fn skip(&mut self, letter: u8) -> bool {
        self.letters.strip_prefix(&[letter]).map(|rest| self.letters = rest).is_some()
    }

    /// Matches `ty` against the next type of the signature.
    fn take(&mut self, ty: Type) -> Option<()> {
        let types = self.types;
        let letter = *self.letters.split_off_first()?;
        let matches = match letter {
            b'v' => ty == Type::VOID,
            b'b' => ty == Type::I1,
            b'c' => ty == Type::I8,
            b'h' => ty == Type::I16,
            b'w' => ty == Type::I32,
            b'q' => ty == Type::I64,
            b'd' => ty == Type::DOUBLE,
            b'p' => ty == Type::PTR,
            b'm' => ty == Type::METADATA,
            b't' => ty == Type::TOKEN,
            b'I' => self.overload(ty, types.scalar(ty).is_int()),
            b'F' => self.overload(ty, types.scalar(ty).is_float()),
            b'J' => self.overload(ty, ty.is_int()),
            b'P' => self.overload(ty, types.is_pointer(ty)),
            b'V' => self.overload(ty, types.as_vector(ty).is_some()),
            b'A' => self.overload(ty, ty == Type::TOKEN || types.is_sized(ty)),
            b'0'..=b'9' => self.overloads.get(usize::from(letter - b'0')) == Some(&ty),
            b'e' | b'k' => {
                self.derived.push((ty, letter, *self.letters.split_off_first()? - b'0'));
                true
            }
            b'{' => match types.kind(ty) {
                TypeKind::Struct { fields, packed: false, .. } => {
                    fields.iter().all(|&field| self.take(field).is_some()) && self.skip(b'}')
                }
                _ => false,
            },
            _ => false,
        };
        matches.then_some(())
    }

    #[inline]
    fn overload(&mut self, ty: Type, fits: bool) -> bool {
        self.overloads.push(ty);
        fits
    }

    fn derived_types_match(&self) -> bool {
        self.derived.iter().all(|&(ty, letter, overload)| {
            let overload = self.overloads[usize::from(overload)];
            ty == if letter == b'e' { self.types.scalar(overload) } else { self.types.shaped_like(overload, Type::I1) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec::Vec;

    #[test]
    fn yields_overloads_in_mangling_order() {
        let types = Types::default();
        let vector = types.vector(Type::FLOAT, 4);
        let overloads = |intrinsic: Intrinsic, result, arguments: &[Type]| {
            intrinsic.overloads(&types, result, arguments.iter().copied()).map(Overloads::into_vec)
        };
        let copy = [Type::PTR, Type::PTR, Type::I64, Type::I1];
        assert_eq!(overloads(Intrinsic::Memcpy, Type::VOID, &copy), Some(copy[..3].to_vec()));
        assert_eq!(overloads(Intrinsic::Memcpy, Type::VOID, &copy[..3]), None);
        assert_eq!(overloads(Intrinsic::Trap, Type::VOID, &[Type::I1]), None);
        assert_eq!(overloads(Intrinsic::FakeUse, Type::VOID, &copy), Some(Vec::new()));
        assert_eq!(overloads(Intrinsic::ReduceFAdd, Type::FLOAT, &[Type::FLOAT, vector]), Some([vector].to_vec()));
        assert_eq!(overloads(Intrinsic::ReduceFAdd, Type::DOUBLE, &[Type::FLOAT, vector]), None);
        let pair = types.tuple(&[Type::I32, Type::I1]);
        assert_eq!(overloads(Intrinsic::SAddOverflow, pair, &[Type::I32; 2]), Some([Type::I32].to_vec()));
        assert_eq!(overloads(Intrinsic::SAddOverflow, pair, &[Type::I64; 2]), None);
    }

    #[test]
    fn finds_constant_parameters() {
        assert!(Intrinsic::ObjectSize.constant_parameters().eq([1, 2, 3]));
        assert!(Intrinsic::IsFpClass.constant_parameters().eq([1]));
        assert_eq!(Intrinsic::MaskedLoad.constant_parameters().count(), 0);
    }
}
