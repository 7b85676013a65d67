//! What the waves of a workgroup execute with.

use results::Finding;

use super::vector::Staging;
use crate::emu::dispatch::Dispatch;
use crate::emu::instruction::Step;
use crate::emu::row::{Row, vectorised};
use crate::emu::wave::Wave;
use crate::lanes::MAX_LANES;
use crate::memory::Object;

/// Why an instruction could not complete.
pub(in crate::emu) struct Failure {
    pub finding: Finding,
    /// The lane at fault, unless it is the whole wave.
    pub lane: Option<usize>,
}

impl From<Finding> for Box<Failure> {
    fn from(finding: Finding) -> Self {
        Box::new(Failure { finding, lane: None })
    }
}

pub(super) type Executed = Result<(), Box<Failure>>;

pub(in crate::emu) struct Executor<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub lds: Object,
    staging: Box<Staging>,
    /// The low and high words of each lane's address, kept apart from what a load overwrites.
    addresses: Box<[Row; 2]>,
}

impl<'a> Executor<'a> {
    pub(in crate::emu) fn new(dispatch: &'a Dispatch<'a>) -> Result<Self, Finding> {
        Ok(Self {
            dispatch,
            lds: Object::new("LDS".to_owned(), dispatch.lds_bytes.into(), false)?,
            staging: Box::default(),
            addresses: Box::new([[0; MAX_LANES]; 2]),
        })
    }

    #[inline(always)]
    pub(in crate::emu) fn execute(&mut self, step: &Step, wave: &mut Wave) -> Executed {
        match step {
            Step::Scalar(operation) => operation.execute(wave),
            Step::Vector(operation) => vectorised(
                #[inline(always)]
                || self.staging.execute(operation, wave),
            ),
            Step::Pair(operations) => vectorised(
                #[inline(always)]
                || self.staging.execute_pair(operations, wave),
            ),
            Step::Lanes(operation) => operation.execute(wave),
            Step::ScalarLoad(load) => return load.execute(wave, self.dispatch),
            Step::Access(access) => {
                return vectorised(
                    #[inline(always)]
                    || access.execute(wave, self.dispatch, &self.lds, &mut self.addresses),
                );
            }
            Step::State(operation) => operation.execute(wave),
        }
        Ok(())
    }
}
