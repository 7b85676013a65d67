//! LLVM's disassembler for AMD machine code.

use std::ffi::CStr;
use std::ptr;
use std::sync::Once;

use inkwell::llvm_sys::disassembler::{
    LLVMCreateDisasmCPUFeatures, LLVMDisasmContextRef, LLVMDisasmDispose, LLVMDisasmInstruction,
};

use super::machine::initialize_targets;
use super::module::c_string;
use crate::{Error, Target, Vendor};

// The bindings leave this one out.
unsafe extern "C" {
    fn LLVMInitializeAMDGPUDisassembler();
}

/// Turns one target's instructions into the text that `llvm-objdump` prints.
pub struct Disassembler {
    raw: LLVMDisasmContextRef,
    text: [u8; 512],
}

impl Disassembler {
    /// `wave_size` decides whether a lane mask is one register or two.
    pub fn new(target: Target, wave_size: u32) -> Result<Self, Error> {
        let missing = || Error::Toolchain(format!("LLVM has no disassembler for {target}"));
        if target.vendor() != Vendor::Amd || ![target.wave_size(), 64].contains(&wave_size) {
            return Err(missing());
        }
        static REGISTER: Once = Once::new();
        initialize_targets();
        // SAFETY: LLVM's registry is written once, before any disassembler is looked up in it.
        REGISTER.call_once(|| unsafe { LLVMInitializeAMDGPUDisassembler() });
        // SAFETY: the strings are copied, and no callback is given.
        let raw = unsafe {
            LLVMCreateDisasmCPUFeatures(
                c_string(Vendor::Amd.triple()).as_ptr(),
                c_string(target.name()).as_ptr(),
                c_string(&format!("+wavefrontsize{wave_size}")).as_ptr(),
                ptr::null_mut(),
                0,
                None,
                None,
            )
        };
        if raw.is_null() { Err(missing()) } else { Ok(Self { raw, text: [0; _] }) }
    }

    /// The text and the length in bytes of the instruction that `code` starts with, if it is one.
    pub fn instruction(&mut self, code: &[u8]) -> Option<(&str, usize)> {
        // SAFETY: LLVM only reads `code`, and keeps within both of the lengths that it is given.
        let length = unsafe {
            LLVMDisasmInstruction(
                self.raw,
                code.as_ptr().cast_mut(),
                code.len() as u64,
                0,
                self.text.as_mut_ptr().cast(),
                self.text.len(),
            )
        };
        let text = CStr::from_bytes_until_nul(&self.text).ok()?.to_str().ok()?;
        (length > 0).then(|| (text.trim(), length))
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context is owned, and not used again.
        unsafe { LLVMDisasmDispose(self.raw) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wave_size_decides_how_a_mask_prints() {
        let compare = 0x7c94_0300_u32.to_le_bytes();
        for (wave_size, mask) in [(32, "vcc_lo"), (64, "vcc")] {
            let mut gfx1100 = Disassembler::new("gfx1100".parse().unwrap(), wave_size).unwrap();
            let text = format!("v_cmp_eq_u32_e32 {mask}, v0, v1");
            assert_eq!(gfx1100.instruction(&compare), Some((text.as_str(), 4)));
            assert_eq!(gfx1100.instruction(&compare[..3]), None);
        }
    }

    #[test]
    fn there_is_none_for_a_wave_or_a_vendor_that_does_not_fit() {
        assert!(Disassembler::new("gfx942".parse().unwrap(), 32).is_err());
        assert!(Disassembler::new("sm_90".parse().unwrap(), 32).is_err());
    }
}
