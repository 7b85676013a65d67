//! Changing a test that is already written.

use super::build::text;
use super::keys::{BoundRule, Item, Origin, Step, Test};
use super::shapes::{At, Entries, Shape, Text};

impl Test {
    /// Each buffer, scalar and pointer that it describes.
    pub fn items_mut(&mut self) -> Vec<&mut Item> {
        let named = self.buffers.values_mut().chain(self.globals.values_mut());
        named
            .map(|item| &mut item.value)
            .chain(arguments(&mut self.args, &mut self.steps))
            .collect()
    }

    /// The name of each file that a buffer is read from or compared with.
    pub fn data_files_mut(&mut self) -> Vec<&mut Text> {
        let contents = self.items_mut().into_iter().flat_map(|it| [&mut it.init, &mut it.expect]);
        let files = contents.filter_map(|contents| match contents {
            Some(At { value: Shape::Map(Origin { file, .. }), .. }) => file.as_mut(),
            _ => None,
        });
        files.collect()
    }

    /// A test that checks nothing is refused. This gives such a test a rule that always holds.
    pub fn check_at_least_that_it_compiles(&mut self) {
        let has_rules = !(self.lds.is_empty() && self.code.is_empty());
        if !has_rules && self.items_mut().iter().all(|item| item.expect.is_none()) {
            self.lds.0.push(BoundRule { min: Some(text(0)), ..BoundRule::default() }.into());
        }
    }
}

fn arguments<'a>(
    args: &'a mut Entries<Shape<Item>>,
    steps: &'a mut Entries<Step>,
) -> Vec<&'a mut Item> {
    let own = args.0.iter_mut().filter_map(|arg| match &mut arg.value {
        Shape::Map(item) => Some(item),
        _ => None,
    });
    let of_steps =
        steps.0.iter_mut().flat_map(|step| arguments(&mut step.value.args, &mut step.value.steps));
    own.chain(of_steps).collect()
}
