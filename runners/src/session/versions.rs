//! The versions of the tools. Workers ask for them, since a tool under test may hang even on that.

use std::collections::{BTreeMap, HashMap};

use harness::Suite;
use itertools::Itertools;
use lowering::{Overrides, Tool};
use rayon::prelude::*;

use super::setup::Session;

impl Session {
    /// The version of each part of the session's toolchain, and of those that `suites` name.
    pub(crate) fn versions(&self, suites: &[Suite]) -> BTreeMap<String, String> {
        let own = [
            ("wavecheck", env!("CARGO_PKG_VERSION").to_owned()),
            ("llvm", lowering::ir::llvm_version()),
        ];
        let named =
            suites.iter().flat_map(Suite::toolchains).map(|(name, it)| (format!("{name}/"), it));
        let unnamed = Overrides::default();
        let toolchains = [(String::new(), &unnamed)].into_iter().chain(named).collect_vec();
        let tools = toolchains.par_iter().flat_map(|(prefix, overrides)| {
            self.toolchain.with(overrides).tools_in_use().into_par_iter().filter_map(move |tool| {
                Some((format!("{prefix}{}", tool.name()), self.version(overrides, tool)?))
            })
        });
        own.into_par_iter().map(|(name, version)| (name.to_owned(), version)).chain(tools).collect()
    }

    /// The version of `llc` in each toolchain that has its own.
    pub(super) fn llc_versions(&self, suites: &[Suite]) -> HashMap<Overrides, String> {
        let named = suites.iter().flat_map(Suite::toolchains).map(|(_, it)| it.clone());
        let all = named.chain([Overrides::default()]).unique();
        let with_llc = all.filter(|overrides| self.toolchain.with(overrides).is_chosen(Tool::Llc));
        with_llc
            .filter_map(|it| self.version(&it, Tool::Llc).map(|version| (it, version)))
            .collect()
    }

    pub(crate) fn version(&self, overrides: &Overrides, tool: Tool) -> Option<String> {
        harness::version(&*self.pool, overrides, tool, self.timeout)
    }
}
