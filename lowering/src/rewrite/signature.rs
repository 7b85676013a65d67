//! Giving a function other parameters.

use super::promises::repair_after_narrowing;
use crate::ir::{Builder, Function, Place, Space, Type};

/// Replaces `function` by one that takes `types`: its own parameters, of which pointers may have
/// moved to another address space, and then any new ones. The body is adapted; the calls are not.
pub(super) fn change_parameters<'m>(function: Function<'m>, types: &[Type<'m>]) -> Function<'m> {
    let successor = function.with_parameters(types);
    let builder = Builder::at_entry(successor);
    for (position, (old, new)) in function.parameters().zip(successor.parameters()).enumerate() {
        match old.space().filter(|_| old.ty() != new.ty()) {
            Some(space) => {
                repair_after_narrowing(successor.attributes(Place::Parameter(position)));
                old.replace_uses(builder.cast_to_space(new, space));
            }
            None => old.replace_uses(new),
        }
    }
    successor
}

/// [`change_parameters`], moving each pointer for which `spaces` has a space into that space.
pub(crate) fn narrow_parameters<'m>(
    function: Function<'m>,
    spaces: &[Option<Space>],
) -> Function<'m> {
    let types = function
        .parameters()
        .zip(spaces)
        .map(|(old, space)| space.map_or(old.ty(), |space| function.module().pointer_type(space)));
    let successor = change_parameters(function, &types.collect::<Vec<_>>());
    if spaces.contains(&Some(Space::PRIVATE)) {
        // It may now be the one to turn a stack address into a generic one.
        successor.attributes(Place::Function).remove("amdgpu-no-flat-scratch-init");
    }
    successor
}
