//! The commonest instructions, decoded without a buffer or a loop over their fields.
//!
//! An abbreviation tells a record's kind and length before any field is read. Each case here reads that many
//! fields into registers and hands them to the code that decodes any other record of the kind.

use super::Body;
use crate::Result;
use crate::read::bitcode::codes::function as code;
use crate::read::bitcode::fields::Fields;
use crate::read::bitcode::stream::{Abbreviation, Bits, Cursor, Field, Rest, UNABBREVIATED};

/// Written out and not a loop, so that the values stay in registers.
#[cfg_attr(feature = "speed", inline(always))]
fn read<const N: usize>(bits: &mut Bits<'_>, layout: &[Field; N]) -> [u64; N] {
    let mut values = [0; N];
    macro_rules! read {
        ($($index:literal)*) => {$(
            if let (Some(value), Some(field)) = (values.get_mut($index), layout.get($index)) {
                *value = field.read(bits);
            }
        )*};
    }
    const { assert!(N <= 7) };
    read!(0 1 2 3 4 5 6);
    values
}

macro_rules! shortcuts {
    ($body:ident $fields:ident; $($name:ident $code:ident $len:literal => $decode:expr;)*) => {
        /// What the records of one abbreviation are.
        #[repr(u8)]
        pub enum Shortcut {
            None,
            /// The two fields before the operands of a `getelementptr`.
            Address([Field; 2]),
            $($name([Field; $len]),)*
        }

        impl Shortcut {
            pub fn new(abbreviation: Option<&Abbreviation>) -> Self {
                let Some(Abbreviation { code, fields, rest }) = abbreviation else { return Self::None };
                match (code.constant().map(|code| code as u32), rest, &fields[..]) {
                    (Some(code::GEP), Rest::Array(operand), &[flags, ty]) if operand.is_vbr6() => Self::Address([flags, ty]),
                    $((Some(code::$code), Rest::Nothing, fields) if let Ok(fields) = fields.try_into() => Self::$name(fields),)*
                    _ => Self::None,
                }
            }
        }

        impl Body<'_> {
            /// Decodes records up to the first entry that has no shortcut.
            #[cfg_attr(feature = "speed", inline(always))]
            pub(super) fn common_records(&mut self, cursor: &mut Cursor<'_>, shortcuts: &[Shortcut]) -> Result<()> {
                let $body = self;
                loop {
                    let (id, mut bits) = cursor.peek();
                    match shortcuts.get(id as usize) {
                        $(Some(Shortcut::$name(layout)) => {
                            let $fields = Fields(&read(&mut bits, layout));
                            cursor.end_record(bits)?;
                            $decode?
                        })*
                        Some(Shortcut::Address(layout)) => match (read(&mut bits, layout), bits.vbr6()) {
                            ([flags, ty], 2) => {
                                let fields = [flags, ty, bits.vbr6(), bits.vbr6()];
                                cursor.end_record(bits)?;
                                $body.gep(Fields(&fields))?
                            }
                            ([flags, ty], 3) => {
                                let fields = [flags, ty, bits.vbr6(), bits.vbr6(), bits.vbr6()];
                                cursor.end_record(bits)?;
                                $body.gep(Fields(&fields))?
                            }
                            _ => return Ok(()),
                        },
                        _ if id == UNABBREVIATED && bits.vbr6() == code::ALLOCA.into() && bits.vbr6() == 4 => {
                            let fields = [bits.vbr6(), bits.vbr6(), bits.vbr6(), bits.vbr6()];
                            cursor.end_record(bits)?;
                            $body.alloca(Fields(&fields))?
                        }
                        _ => return Ok(()),
                    }
                }
            }
        }
    };
}

shortcuts! {
    body fields;
    Load LOAD 4 => body.load(fields, false);
    Store STORE 4 => body.store(fields, false);
    Jump BR 1 => body.branch(fields);
    Branch BR 3 => body.branch(fields);
    Compare COMPARE 3 => body.compare(fields);
    Cast CAST 3 => body.cast(fields);
    Binary BINARY 3 => body.binary(fields);
    FlaggedBinary BINARY 4 => body.binary(fields);
    Location LOCATION 7 => body.debug_record(code::LOCATION, fields);
}
