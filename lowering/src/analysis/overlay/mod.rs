//! Which LDS variables of a kernel may share bytes.
//!
//! # Why it is sound
//!
//! LDS starts undefined. So if every access of `A` by any thread of a workgroup happens before
//! every access of `B`, then `B` finding `A`'s leftovers and `B` destroying `A` both go unnoticed.
//! Two variables share bytes only if that holds, one way or the other, in every execution.
//!
//! 1. **Every access is known.** [`touches`] follows a variable's address to all its uses. Any use
//!    that is not a plain access, an offset, a copy or an argument makes it conflict with all.
//! 2. **A workgroup takes one path.** Outside *divergent regions*, which run from a branch that
//!    [`uniformity`] cannot prove uniform to where its arms meet again, all threads pass the same
//!    blocks in the same order. A kernel that could wait at a barrier inside such a region, or in
//!    code that is not visible, gets no overlay at all. In any other, each barrier is one event
//!    that the whole workgroup takes, and those that order LDS cut the path into phases.
//! 3. **Within a phase, anything may overlap.** Two accesses in one phase are joined by a path
//!    without such a barrier, or are in one divergent region. [`phases`] finds both kinds, and
//!    their variables conflict.
//! 4. **Across phases, the order is the path's.** If `A` and `B` never share a phase and their
//!    accesses still interleave, then the path has `A` before `B` and `B` before `A`. Variables
//!    that can come in both orders conflict. That covers loops and repeated calls, and so a
//!    variable keeps its contents from one round or call to the next.
//!
//! What is left are successive phases and the arms of a uniform choice that is made once. Each
//! step errs only towards a conflict. `sim` checks the result without using any of this.

mod assembly;
mod conflicts;
mod phases;
mod sync;
mod touches;
mod unchanged;
mod uniformity;

pub(crate) use conflicts::{Conflicts, Overlays};
