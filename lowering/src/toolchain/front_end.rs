//! From files on disk to IR.

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::compilation::Compilation;
use super::{Driver, HeaderStore, Language, Source, Toolchain, several_files};
use crate::{Error, OptLevel, Target, Vendor};

/// What a front end made of a file. It dereferences to `bytes`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrontEndOutput {
    /// IR, as text or bitcode. From `nvcc` it is PTX, and from `hipcc` a code object.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The files that were read: the source, its headers and device libraries. Here and in
    /// `searched`, a relative path starts from the source's folder.
    pub files: Vec<PathBuf>,
    /// The folders in which clang looked for headers, or would have if they existed.
    pub searched: Vec<PathBuf>,
    /// Why some of [`Source::instances`] were left out, if the file compiles only without them.
    pub instance_error: Option<String>,
    /// What clang compiled against: `prelude`, or an SDK such as `CUDA 13.0`.
    pub headers: Option<String>,
}

impl Deref for FrontEndOutput {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Toolchain {
    /// The file as IR: source compiled at `opt`, and IR as it was written.
    ///
    /// `code_object` is the AMD code object version, where LLVM's default will not do.
    pub fn front_end(
        &self,
        source: &Source,
        target: Target,
        opt: OptLevel,
        code_object: Option<u32>,
    ) -> Result<FrontEndOutput, Error> {
        self.front_end_with(source, target, opt, code_object, None)
    }

    /// [`Toolchain::front_end`], without parsing the headers that `store` has.
    pub fn front_end_with(
        &self,
        source: &Source,
        target: Target,
        opt: OptLevel,
        code_object: Option<u32>,
        store: Option<&dyn HeaderStore>,
    ) -> Result<FrontEndOutput, Error> {
        let compilation = Compilation {
            toolchain: self,
            store,
            source,
            target,
            opt,
            code_object,
            is_relocatable: !source.linked.is_empty(),
            instances: &source.instances,
            keeps_addresses: false,
        };
        if source.linked.is_empty() {
            return compilation.of_any_language();
        }
        if self.driver != Driver::Clang {
            let name = self.driver.tool().name();
            return Err(Error::Inapplicable(format!("{name} is given one file, not several")));
        }
        let parts = source.paths().map(|path| {
            let source = Source { path: path.to_owned(), ..source.clone() };
            let made = Compilation { source: &source, ..compilation }.of_any_language()?;
            Ok((source, made))
        });
        several_files::link(&parts.collect::<Result<Vec<_>, Error>>()?, target)
    }
}

impl Compilation<'_> {
    fn of_any_language(self) -> Result<FrontEndOutput, Error> {
        let Self { toolchain, source, target, .. } = self;
        let language = source.language()?;
        let bytes = fs::read(&source.path).map_err(|why| {
            Error::Invalid(format!("cannot read {}: {why}", source.path.display()))
        })?;
        let name = toolchain.driver.tool().name();
        let files = vec![source.file_name().into()];
        let as_it_is = |bytes| FrontEndOutput { bytes, files, ..FrontEndOutput::default() };
        let is_ir = language == Language::Ir;
        match (toolchain.driver, target.vendor()) {
            _ if language.is_machine_code() => {
                toolchain.machine_source(source, language, &bytes, target).map(as_it_is)
            }
            (Driver::Clang, _) if is_ir => Ok(as_it_is(bytes)),
            _ if is_ir => Err(Error::Inapplicable(format!("{name} does not compile IR"))),
            (Driver::Nvcc, Vendor::Amd) | (Driver::Hipcc, Vendor::Nvidia) => {
                Err(Error::Inapplicable(format!("{name} does not compile for {target}")))
            }
            _ => self.with_instances(),
        }
    }
}
