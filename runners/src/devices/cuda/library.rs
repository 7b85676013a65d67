//! Loading NVIDIA's driver, and checking its calls.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use crate::devices::gpu::{DriverError, DriverResult};

/// A context, module, function, stream or event.
pub(super) type Handle = *mut c_void;

/// `CUresult`. Every release adds codes, so an enum of them would be undefined behaviour.
type Status = c_uint;

/// Declares a struct with a pointer to each of the functions.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Library {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            _loaded: libloading::Library,
        }

        impl Library {
            /// # Safety
            /// `loaded` is NVIDIA's driver.
            unsafe fn of(loaded: libloading::Library) -> Result<Self, &'static str> {
                // SAFETY: each type is the one in `cuda.h`, and the library is kept with the pointers.
                unsafe {
                    Ok(Self {
                        $($name: *loaded.get(stringify!($name)).or(Err(stringify!($name)))?,)*
                        _loaded: loaded,
                    })
                }
            }
        }
    };
}

functions! {
    cuGetErrorName(Status, *mut *const c_char);
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetAttribute(*mut c_int, c_uint, c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuCtxSetCurrent(Handle);
    cuCtxSetLimit(c_uint, usize);
    cuCtxSynchronize();
    cuModuleLoadData(*mut Handle, *const c_void);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleGetGlobal_v2(*mut u64, *mut usize, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_uint, Handle);
    cuFuncSetAttribute(Handle, c_uint, c_int);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemcpyHtoD_v2(u64, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, u64, usize);
    cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
        *mut *mut c_void, *mut *mut c_void
    );
    cuEventCreate(*mut Handle, c_uint);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
}

/// Makes a driver call, and names it in the error.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {{
        // SAFETY: handles are live, and every pointer is to memory that outlives the call and is
        // as large as the driver's documentation demands.
        let status = unsafe { ($library.$function)($($argument),*) };
        $library.check(stringify!($function), status)
    }};
}
pub(super) use call;

/// Makes a driver call whose first argument receives the result.
macro_rules! query {
    ($library:expr, $function:ident($initial:expr $(, $argument:expr)*)) => {{
        let mut result = $initial;
        call!($library, $function(&raw mut result $(, $argument)*)).map(|()| result)
    }};
}
pub(super) use query;

impl Library {
    /// The driver, loaded once and never unloaded: it starts threads of its own.
    pub(super) fn get() -> Result<&'static Self, String> {
        // SAFETY: the library of this name is the driver, whose initialisers may run in any process.
        static LIBRARY: LazyLock<Result<Library, String>> = LazyLock::new(|| unsafe {
            let loaded = libloading::Library::new("libcuda.so.1")
                .or(Err("NVIDIA's driver, libcuda.so.1, is not installed"))?;
            Library::of(loaded).map_err(|name| format!("NVIDIA's driver lacks {name}"))
        });
        LIBRARY.as_ref().map_err(String::clone)
    }

    pub(super) fn check(&self, call: &'static str, status: Status) -> DriverResult {
        if status == 0 {
            return Ok(());
        }
        let mut name = ptr::null();
        // SAFETY: the driver gives a static string, or leaves null for a code that it does not know.
        let name = unsafe {
            (self.cuGetErrorName)(status, &raw mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        };
        Err(DriverError { call, error: name.unwrap_or_else(|| format!("error {status}")) })
    }
}
