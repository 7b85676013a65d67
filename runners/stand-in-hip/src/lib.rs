//! A stand-in for `libamdhip64.so`, so that tests can drive the `hip` device without a GPU.
//!
//! It has one GPU, which `emu` plays, and it refuses what HIP's source refuses. The variable
//! `STAND_IN_HIP` says which runtime and which GPU it is, as in `6.3 gfx942:sramecc+:xnack-`.
//! Its host has no PCIe atomics, so it refuses a kernel that asks for a hostcall buffer.
//! With `STAND_IN_HIP_GPUS` it has several, and a launch on one leaves a file `launched-on-N`.
//!
//! | runtime | newest code object | a kernel's fault | dynamic stack |
//! | --- | --- | --- | --- |
//! | 5.2 | 4 | aborts the process | cannot be set |
//! | 6.0 to 6.3 | 5, and 6 from 6.3 on; 6.0 knows no `hidden_dynamic_lds_size` | aborts the process | cut to 16 KiB |
//! | 7 | 6 | fails every later call | refused above the hardware's limit |

mod exports;
mod gpu;
mod status;
