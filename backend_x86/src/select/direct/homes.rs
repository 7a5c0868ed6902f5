//! Where the pass left the values that outlast a block, for debug information.

use super::Tables;
use super::place::Kind;
use crate::machine::Slot;
use crate::select::homes::Residence;
use pilaster_ir::Value;

impl Tables {
    pub fn residence(&self, value: Value) -> Option<Residence> {
        let place = self.places[value];
        match place.kind {
            Kind::Variable | Kind::Frame => Some(Residence::AddressOf(Slot::at(place.home), place.offset)),
            Kind::Saved => Some(Residence::SavedIn(Slot::at(place.home), place.offset)),
            Kind::Promoted => Some(Residence::Promoted(place.register())),
            _ => None,
        }
    }
}
