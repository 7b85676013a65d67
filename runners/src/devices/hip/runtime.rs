//! Loading the HIP runtime, whichever version is installed, and checking its calls.

use std::error::Error;
use std::ffi::{CStr, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use super::bindings::{Library, hipError_t, hipSuccess};
use crate::devices::gpu::{DriverError, DriverResult};

/// The soname follows ROCm's major version.
const LIBRARY_NAMES: [&str; 4] =
    ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"];

/// The properties struct changed in ROCm 6, and the function with it. Each is given with the offset
/// of `gcnArchName`, a `char[256]`.
const PROPERTY_LAYOUTS: [(&str, usize); 2] =
    [("hipGetDevicePropertiesR0600", 1160), ("hipGetDeviceProperties", 396)];

/// `hipLimitStackSize`
const STACK_LIMIT: c_uint = 0;

type GetProperties = unsafe extern "C" fn(*mut c_void, c_int) -> hipError_t;
type SetLimit = unsafe extern "C" fn(c_uint, usize) -> hipError_t;

pub(super) struct Runtime {
    pub library: Library,
    /// The library's file, or its name if the system's loader found it.
    pub path: PathBuf,
    get_properties: (GetProperties, usize),
    /// ROCm 5.2 has no way to set the stack.
    set_limit: Option<SetLimit>,
}

/// Makes a runtime call, and names it in the error.
macro_rules! call {
    ($runtime:expr, $function:ident($($argument:expr),*)) => {{
        // SAFETY: handles are live, and every pointer is to memory that outlives the call and is
        // as large as HIP's documentation demands.
        let status = unsafe { $runtime.library.$function($($argument),*) };
        $runtime.check(stringify!($function), status)
    }};
}

/// Makes a runtime call whose first argument receives the result.
macro_rules! query {
    ($runtime:expr, $function:ident($initial:expr $(, $argument:expr)*)) => {{
        let mut result = $initial;
        call!($runtime, $function(&raw mut result $(, $argument)*)).map(|()| result)
    }};
}
pub(super) use {call, query};

/// Where the runtime may be, in the order in which the SDK is looked for. A bare name is left to the
/// system's loader.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let folders = lowering::rocm_folders().map(|root| root.join("lib")).chain([PathBuf::new()]);
    folders.flat_map(|folder| LIBRARY_NAMES.map(|name| folder.join(name)))
}

fn open_library() -> Result<(libloading::Library, PathBuf), String> {
    for path in candidates() {
        // SAFETY: HIP's initialisers are fit to run in any process.
        match unsafe { libloading::Library::new(&path) } {
            Ok(library) => return Ok((library, path)),
            // Going on to another runtime would hide that this one is broken.
            Err(why) if path.exists() => {
                let reason = why.source().unwrap_or(&why);
                return Err(format!("{} cannot be loaded: {reason}", path.display()));
            }
            Err(_) => {}
        }
    }
    Err("the HIP runtime, libamdhip64.so, is not installed (ROCM_PATH can say where it is)".into())
}

impl Runtime {
    /// The runtime, loaded once and never unloaded: it starts threads of its own.
    pub(super) fn get() -> Result<&'static Self, String> {
        static RUNTIME: LazyLock<Result<Runtime, String>> = LazyLock::new(Runtime::load);
        RUNTIME.as_ref().map_err(String::clone)
    }

    fn load() -> Result<Self, String> {
        let (found, path) = open_library()?;
        // SAFETY: this is HIP's library, so each symbol has the type that its header gives it. The
        // function pointers are kept beside the library, which is never unloaded.
        unsafe {
            let get_properties = PROPERTY_LAYOUTS.iter().find_map(|&(name, offset)| {
                Some((*found.get::<GetProperties>(name).ok()?, offset))
            });
            Ok(Self {
                path,
                get_properties: get_properties
                    .ok_or("the HIP runtime has no hipGetDeviceProperties")?,
                set_limit: found.get::<SetLimit>("hipDeviceSetLimit").ok().map(|symbol| *symbol),
                library: Library::from_library(found)
                    .map_err(|why| format!("the HIP runtime lacks a function: {why:?}"))?,
            })
        }
    }

    pub(super) fn check(&self, call: &'static str, status: hipError_t) -> DriverResult {
        if status == hipSuccess {
            return Ok(());
        }
        // SAFETY: the name of any status, known or not, is a static string.
        let name = unsafe { CStr::from_ptr(self.library.hipGetErrorName(status)) };
        Err(DriverError { call, error: name.to_string_lossy().into_owned() })
    }

    /// The architecture of a GPU, such as `gfx942:sramecc+:xnack-`.
    pub(super) fn target_id(&self, ordinal: c_int) -> DriverResult<String> {
        #[repr(align(8))]
        struct Properties([u8; 8192]);
        let ((get_properties, offset), mut properties) = (self.get_properties, Properties([0; _]));
        // SAFETY: the buffer is aligned, and several times as large as either struct.
        self.check("hipGetDeviceProperties", unsafe {
            get_properties(properties.0.as_mut_ptr().cast(), ordinal)
        })?;
        let id = CStr::from_bytes_until_nul(&properties.0[offset..]).unwrap_or_default();
        Ok(id.to_string_lossy().into_owned())
    }

    pub(super) fn set_stack(&self, bytes: usize) -> DriverResult {
        let Some(set_limit) = self.set_limit else { return Ok(()) };
        // SAFETY: the call takes no pointer.
        self.check("hipDeviceSetLimit", unsafe { set_limit(STACK_LIMIT, bytes) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_runtime_in_opt_rocm_comes_before_the_distributions() {
        let position = |name| candidates().position(|path| path.as_os_str() == name).unwrap();
        assert!(position("/opt/rocm/lib/libamdhip64.so") < position("libamdhip64.so.7"));
    }
}
