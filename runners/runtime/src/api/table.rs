//! Turns Rust functions into C functions: their types say how the arguments arrive.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use super::{copies, device, launch, memory, modules, streams};
use crate::call::Call;
use crate::failure::{Interface, Outcome, Status, require};

/// What compiling for a default stream per thread adds to the names.
const PER_THREAD_SUFFIXES: [&str; 3] = ["_ptsz", "_ptds", "_spt"];

/// An argument, which takes one or more 64-bit words.
pub(super) trait Parameter {
    const WORDS: usize = 1;
    fn decode(words: &[u64]) -> Self;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Parameter for $number {
            fn decode(words: &[u64]) -> Self {
                words[0] as Self
            }
        }
    )*};
}
numbers!(u8, u16, i32, u32, u64);

/// A `dim3`.
impl Parameter for [u32; 3] {
    const WORDS: usize = 2;
    fn decode(words: &[u64]) -> Self {
        [words[0] as u32, (words[0] >> 32) as u32, words[1] as u32]
    }
}

/// A struct of sizes and pointers.
impl<const N: usize> Parameter for [u64; N] {
    const WORDS: usize = N;
    fn decode(words: &[u64]) -> Self {
        std::array::from_fn(|at| words[at])
    }
}

/// A pointer through which a function gives a number.
#[derive(Clone, Copy)]
pub(super) struct Out<T>(pub u64, PhantomData<T>);

impl<T> Parameter for Out<T> {
    fn decode(words: &[u64]) -> Self {
        Self(words[0], PhantomData)
    }
}

impl<T: Into<u64>> Out<T> {
    pub(super) fn set(self, call: &mut Call<'_>, value: T) -> Outcome {
        give(call, self.0, &value.into().to_le_bytes()[..size_of::<T>()])
    }

    /// For a result that the program need not ask for.
    pub(super) fn set_if_wanted(self, call: &mut Call<'_>, value: T) -> Outcome {
        if self.0 == 0 { Ok(()) } else { self.set(call, value) }
    }
}

/// Writes a result into the program.
pub(super) fn give(call: &mut Call<'_>, address: u64, bytes: &[u8]) -> Outcome {
    require(address != 0, Status::InvalidValue)?;
    Ok(call.caller.write(address, bytes)?)
}

/// What a function returns on success: nothing but that, or a word of its own.
pub(super) trait Returned {
    fn word(self) -> u64;
}

impl Returned for () {
    fn word(self) -> u64 {
        0
    }
}

impl Returned for u64 {
    fn word(self) -> u64 {
        self
    }
}

type Body = dyn Fn(&mut Call<'_>, &[u64]) -> Outcome<u64> + Send + Sync;

pub(super) struct Function {
    parameter_words: Vec<usize>,
    body: Box<Body>,
}

/// A Rust function that takes a [`Call`] and some [`Parameter`]s. It may leave out the last ones.
pub(super) trait Handler<Parameters> {
    fn into_function(self) -> Function;
}

macro_rules! handlers {
    ($($parameter:ident)*) => {
        impl<Run, Value, $($parameter: Parameter),*> Handler<($($parameter,)*)> for Run
        where
            Run: Fn(&mut Call<'_>, $($parameter),*) -> Outcome<Value> + Send + Sync + 'static,
            Value: Returned,
        {
            #[allow(unused)]
            fn into_function(self) -> Function {
                let body = move |call: &mut Call<'_>, mut words: &[u64]| {
                    let mut next = |len| words.split_off(..len).unwrap_or_default();
                    self(call, $($parameter::decode(next($parameter::WORDS))),*).map(Value::word)
                };
                Function { parameter_words: vec![$($parameter::WORDS),*], body: Box::new(body) }
            }
        }
        handlers!(@shorter $($parameter)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { handlers!($($rest)*); };
}
handlers!(A B C D E F G H I J K L M);

#[derive(Default)]
pub(super) struct Table(BTreeMap<String, Arc<Function>>);

impl Table {
    /// Adds a function under some names. One with a capital gets both `hip` and `cuda` before it.
    pub(super) fn add<P>(&mut self, names: &str, handler: impl Handler<P>) {
        let function = Arc::new(handler.into_function());
        for name in names.split_whitespace() {
            let rest = name.trim_start_matches('_');
            let underscores = &name[..name.len() - rest.len()];
            let prefixes: &[_] =
                if rest.starts_with(char::is_uppercase) { &["hip", "cuda"] } else { &[""] };
            for prefix in prefixes {
                self.0.insert(format!("{underscores}{prefix}{rest}"), Arc::clone(&function));
            }
        }
    }
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for add in [copies::add, device::add, launch::add, memory::add, modules::add, streams::add] {
        add(&mut table);
    }
    table
});

/// A function of the library.
pub(crate) struct Export {
    pub name: String,
    pub interface: Interface,
    pub is_per_thread: bool,
    /// `None` for one that the program imports and the runtime lacks.
    function: Option<&'static Function>,
}

impl Export {
    fn new(name: String) -> Option<Self> {
        let plain = PER_THREAD_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
        let function = TABLE.0.get(plain.unwrap_or(&name)).map(|function| &**function);
        Some(Self {
            interface: Interface::of(&name)?,
            is_per_thread: plain.is_some(),
            function,
            name,
        })
    }

    pub(crate) fn parameter_words(&self) -> &[usize] {
        self.function.map_or(&[], |function| &function.parameter_words)
    }

    pub(crate) fn is_of_the_driver(&self) -> bool {
        self.interface == Interface::CudaDriver
    }

    pub(crate) fn run(&self, call: &mut Call<'_>, words: &[u64]) -> Outcome<u64> {
        let other = call.process.target.filter(|target| target.vendor() != call.process.vendor);
        // A program may look for both vendors' GPUs, and then say why it has found only one.
        if let Some(target) = other.filter(|_| !self.name.contains("GetError")) {
            call.warn(&call.operation(), &format!("finds no GPU, since `--target` is {target}"));
            return Err(Status::NoDevice.into());
        }
        match self.function {
            Some(function) => (function.body)(call, words),
            None => Err(call.unsupported("wavecheck's runtime does not have this function")),
        }
    }
}

/// Every function that the runtime has, and those of the vendors' that are among `imports`.
pub(crate) fn exports(imports: Vec<String>) -> Vec<Export> {
    let others = imports.into_iter().filter(|name| {
        !TABLE.0.contains_key(name) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    });
    TABLE.0.keys().cloned().chain(others).filter_map(Export::new).collect()
}
