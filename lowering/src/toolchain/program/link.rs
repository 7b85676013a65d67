//! Linking a program, and finding its source lines again.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Output;

use crate::toolchain::sdk::joined;
use crate::toolchain::{Tool, Toolchain};
use crate::{Error, Target, Vendor};

impl Toolchain {
    /// Links with the vendor's shared runtime, so that the program runs on a GPU as it is.
    pub fn link_program(
        &self,
        folder: &Path,
        target: Target,
        arguments: &[OsString],
    ) -> Result<Output, Error> {
        self.sdk_for_programs(target)?;
        let (libraries, runtime) = match target.vendor() {
            Vendor::Amd => ("lib", "-lamdhip64"),
            Vendor::Nvidia => ("lib64", "-lcudart"),
        };
        let libraries = self
            .sdk(target.vendor())
            .filter(|root| *root != Path::new("/usr"))
            .map(|root| root.join(libraries));
        // Unlike an RPATH, a RUNPATH gives way to the libraries of `wavecheck exec`.
        let search = libraries
            .iter()
            .flat_map(|at| [joined("-L", at), "-Xlinker".into(), joined("-rpath=", at)]);
        self.run(Tool::Clang, |clang| {
            clang
                .current_dir(folder)
                .args(["--driver-mode=g++", "-Qunused-arguments", "-Wl,--enable-new-dtags"])
                .args(arguments)
                .args(search)
                .args([runtime, "-pthread", "-ldl"])
        })
    }

    /// Runs clang in `folder`, as a compiler for the host alone.
    pub fn run_host_compiler(
        &self,
        folder: &Path,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<Output, Error> {
        self.run(Tool::Clang, |clang| clang.current_dir(folder).args(arguments))
    }

    /// The file and the line of the code at an address of an executable or a library, such as
    /// `main.hip:12`. Functions that were inlined from a system's or an SDK's header are passed over.
    pub fn source_line(&self, file: &Path, address: u64) -> Option<String> {
        let symbolizer =
            self.path(Tool::Clang).ok()?.canonicalize().ok()?.with_file_name("llvm-symbolizer");
        let said = Self::run_program(&symbolizer, |it| {
            it.args(["--functions=none", "--output-style=GNU", "--no-debuginfod", "--inlines"])
                .arg(joined("--obj=", file))
                .arg(format!("{address:#x}"))
        });
        let said = String::from_utf8(said.ok()?.stdout).ok()?;
        let sdks =
            [Vendor::Amd, Vendor::Nvidia].map(|vendor| self.sdk(vendor)).into_iter().flatten();
        let headers: Vec<_> =
            sdks.chain([Path::new("/usr")]).map(|root| root.join("include")).collect();
        said.lines().find_map(|frame| {
            let (path, rest) = frame.rsplit_once(':')?;
            let line: u32 = rest.split(' ').next()?.parse().ok().filter(|&line| line > 0)?;
            let name = Path::new(path).file_name()?.display();
            (!headers.iter().any(|folder| Path::new(path).starts_with(folder)))
                .then(|| format!("{name}:{line}"))
        })
    }
}
