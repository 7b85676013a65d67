//! The bookkeeping behind the race and initialisation checks.

pub(crate) mod lessons;
pub(crate) mod ordering;
pub(crate) mod record;
pub(crate) mod shadow;
pub(crate) mod taint;
