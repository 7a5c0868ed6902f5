//! The encoder's output, read back by an independent decoder.

mod frames;
mod instructions;
mod jumps;

use super::Encoder;
use crate::machine::MachineFunction;
use crate::object::Piece;
use alloc::vec::Vec;
use iced_x86::{Decoder, DecoderOptions, Instruction};

fn encode(function: &MachineFunction) -> (Piece, Vec<Instruction>) {
    let piece = Encoder::default().run(function).unwrap();
    let instructions = Decoder::new(64, &piece.contents.bytes, DecoderOptions::NONE).into_iter().collect();
    (piece, instructions)
}
