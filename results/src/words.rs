//! The fixed words of a result, which files and people both read.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares an enum whose variants each have a word, which files and people both read.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($(#[$attribute])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word for it.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(self.word())
            }
        }
    };
}

words! {
    /// A case's verdict.
    #[derive(Default)]
    Status {
        /// Every check held.
        Pass = "pass",
        /// A check did not hold.
        Fail = "fail",
        /// The case cannot be run here.
        #[default]
        Skip = "skip",
        /// It failed, as the suite expects.
        Xfail = "xfail",
        /// It passed, though the suite expects it to fail.
        Xpass = "xpass",
        /// Repeats of it disagreed.
        Flaky = "flaky",
    }
}

impl Status {
    /// Whether a case with this status makes the run exit with 1.
    pub fn fails_the_run(self) -> bool {
        matches!(self, Self::Fail | Self::Xpass | Self::Flaky)
    }
}

words! {
    /// The kind of a failure.
    Cause {
        /// A compiler or a pass refused the kernel.
        Compile = "compile",
        /// A compiler, or the process that ran a CPU device, died.
        Crash = "crash",
        /// The kernel's LDS bytes break a rule, the plan or the GPU's limit.
        Lds = "lds",
        /// The kernel's registers, spills, stack or occupancy break a rule.
        Resources = "resources",
        /// The machine code lacks a required instruction or has a forbidden one.
        Code = "code",
        /// Two threads touched the same memory without synchronisation.
        Race = "race",
        /// An access was outside its object, or misaligned.
        OutOfBounds = "out-of-bounds",
        /// A value that nothing had written was used.
        Uninitialized = "uninitialized",
        /// The threads of a wave disagreed about a barrier.
        Barrier = "barrier",
        /// The kernel trapped, or the driver reported an error.
        Fault = "fault",
        /// A step ran out of time.
        Timeout = "timeout",
        /// A CPU device met something that it cannot execute.
        Unsupported = "unsupported",
        /// The numbers are wrong.
        Mismatch = "mismatch",
    }
}

impl Cause {
    /// Whether a run that ends with this has neither finished nor found a fault in the kernel.
    pub fn leaves_unchecked(self) -> bool {
        matches!(self, Self::Unsupported | Self::Timeout | Self::Crash)
    }
}

words! {
    /// The form in which a device ran a case.
    Executed {
        /// The lowered IR, so the back end's output did not run.
        Ir = "ir",
        /// The PTX that the back end wrote, but not what `ptxas` made of it.
        Ptx = "ptx",
        /// The code that a GPU runs.
        MachineCode = "machine-code",
    }
}

words! {
    /// A step on a case's way from source to verdict.
    Stage {
        /// Compiling the source to IR.
        FrontEnd = "front-end",
        /// The lowering's passes.
        Lowering = "lowering",
        /// The code generator, and then the linker or `ptxas`.
        BackEnd = "back-end",
        /// The checks on the machine code's LDS bytes and instructions.
        Inspection = "inspection",
        /// The run of the unoptimised, unlowered kernel.
        Reference = "reference",
        /// The run that checks which variables the lowering lets share bytes.
        Overlay = "overlay",
        /// The run on the case's own device.
        Execution = "execution",
    }
}

words! {
    /// How much of a test was checked for races and memory errors.
    RaceCheck {
        /// Every workgroup.
        Whole = "whole",
        /// A sample of the workgroups, because the test says `sanitize: sample`.
        Sampled = "sampled",
        /// Nothing, because the test says `sanitize: false`.
        Disabled = "disabled",
        /// Nothing, because no CPU device can run the kernel.
        Unavailable = "unavailable",
    }
}
