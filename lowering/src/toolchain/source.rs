//! A file to compile.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Error;

/// A file of HIP, CUDA, IR or machine code, and how to compile it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// The file.
    pub path: PathBuf,
    /// More files of device code, which are compiled in the same way and linked with it.
    pub linked: Vec<PathBuf>,
    /// Macros, as name and value.
    pub defines: Vec<(String, String)>,
    /// Folders to search for headers.
    pub include: Vec<PathBuf>,
    /// More arguments for the compiler, which runs in the file's folder.
    pub flags: Vec<String>,
    /// Kernel templates to instantiate, such as `sum<float, 256>`.
    pub instances: Vec<String>,
    /// Whether the built-in prelude stands in for the SDK even where one is installed.
    pub ignore_sdk: bool,
    /// Whether its host code will be compiled too, so that only the SDK will do.
    pub is_of_a_program: bool,
    /// Whether the IR should keep the names of local variables and the line of each instruction.
    pub line_tables: bool,
}

impl Source {
    /// A file, with no macros.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The file's name without its folder.
    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The folder that the file is in, and that its compiler runs in.
    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// The file, and those that are linked with it.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.path].into_iter().chain(&self.linked).map(PathBuf::as_path)
    }

    /// The folders to search, as the compiler is told them.
    pub fn include_from_folder(&self) -> Vec<PathBuf> {
        self.include.iter().map(|folder| self.seen_from_folder(folder)).collect()
    }

    /// `path`, from the file's own folder if it is named through that, so that the IR says nothing
    /// of where a checkout is.
    pub fn seen_from_folder(&self, path: &Path) -> PathBuf {
        let [own, path] =
            [self.folder(), path].map(|it| std::path::absolute(it).unwrap_or_default());
        match path.strip_prefix(&own) {
            Ok(rest) if rest == Path::new("") => ".".into(),
            // As in `-I-`, a dash would change the option.
            Ok(rest) if rest.to_string_lossy().starts_with(['-', '=', '$']) => {
                Path::new(".").join(rest)
            }
            Ok(rest) => rest.to_owned(),
            Err(_) => path,
        }
    }

    /// What the file holds. Fails on an extension that says nothing of that.
    pub fn language(&self) -> Result<Language, Error> {
        Language::of(&self.path).ok_or_else(|| {
            let known = EXTENSIONS.iter().map(|(extension, _)| format!(".{extension}")).join(", ");
            Error::Invalid(format!("{} does not end in any of {known}", self.path.display()))
        })
    }
}

/// What a [`Source`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// HIP or CUDA.
    Cpp,
    /// LLVM's IR, as text or bitcode.
    Ir,
    /// NVIDIA's PTX.
    Ptx,
    /// AMD assembly.
    Assembly,
    /// An AMD code object, or a bundle of them.
    CodeObject,
}

const EXTENSIONS: [(&str, Language); 13] = [
    ("hip", Language::Cpp),
    ("cu", Language::Cpp),
    ("cuh", Language::Cpp),
    ("cpp", Language::Cpp),
    ("cc", Language::Cpp),
    ("cxx", Language::Cpp),
    ("ll", Language::Ir),
    ("bc", Language::Ir),
    ("ptx", Language::Ptx),
    ("s", Language::Assembly),
    ("amdgcn", Language::Assembly),
    ("hsaco", Language::CodeObject),
    ("co", Language::CodeObject),
];

impl Language {
    /// By the file's extension, in either case.
    pub fn of(file: impl AsRef<Path>) -> Option<Self> {
        let extension = file.as_ref().extension()?;
        let known = EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        known.map(|&(_, language)| language)
    }

    /// Whether a back end has done its work on it already.
    pub fn is_machine_code(self) -> bool {
        !matches!(self, Self::Cpp | Self::Ir)
    }
}
