//! What the targets for both readers do.

use pilaster_ir::read::{self, ReadOptions};
use pilaster_ir::{print, verify};

/// Printing visits all that was read, so it trips over anything malformed that the verifier has let through.
pub fn read_and_print(bytes: &[u8]) {
    if let Ok(lazy) = read::open(bytes, ReadOptions::EVERYTHING)
        && verify::module(&lazy.module).is_ok()
        && let Ok(bodies) = lazy.decode_all()
    {
        print::module(&lazy.module, &bodies);
    }
}
