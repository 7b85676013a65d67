//! Drafting a module. Nothing here has to be right about barriers: the draft is repaired.

mod calls;
mod drafter;
mod hints;
mod phases;
mod pointers;

pub(super) use drafter::draft;
