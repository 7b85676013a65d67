//! Which cases a rule is for.

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use lowering::names::{look_up, suggest};
use lowering::{Lowering, OptLevel, PASSES, Target};
use results::Param;
use wildmatch::WildMatch;

use super::axes::AXES;
use super::context::Context;
use super::scope::Scope;
use crate::mistake::Problem;
use crate::spec::{self, Many, Text};

/// What is true of one case.
pub(crate) struct Facts<'a> {
    /// In the order of [`AXES`].
    pub axes: [&'a str; 6],
    pub params: &'a IndexMap<String, Param>,
}

/// Names, each with the patterns of which its value must match one.
#[derive(Clone, Debug)]
pub(crate) struct When(Vec<(String, Vec<WildMatch>)>);

impl When {
    /// A value that can never match is refused, or a typo would switch its rule off unnoticed.
    pub(super) fn read(
        given: &spec::When,
        test: &spec::Test,
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let entry = |(key, values): (&String, &Many)| {
            let keys = AXES.into_iter().chain(test.params.keys().map(String::as_str));
            if !keys.clone().contains(&key.as_str()) {
                let why = format!("`{key}` is neither an axis nor a param");
                return Err(values.span.problem(why).advise(suggest(key, keys)));
            }
            let key = Key { name: key, test, context };
            let patterns = values.items()?.iter().map(|value| key.pattern(value)).try_collect()?;
            Ok((key.name.to_owned(), patterns))
        };
        given.iter().map(entry).try_collect().map(Self)
    }

    pub(crate) fn matches(&self, facts: &Facts<'_>) -> bool {
        self.0.iter().all(|(key, patterns)| {
            let matches = |value: &str| patterns.iter().any(|pattern| pattern.matches(value));
            let up_to = |value: &str, separator| {
                value.match_indices(separator).any(|(end, _)| matches(&value[..end]))
            };
            match AXES.iter().position(|axis| axis == key).map(|axis| facts.axes[axis]) {
                // `llvm: 22` is any 22.x.y, and `target: gfx90a` is also `gfx90a:xnack+`.
                Some(version) if key == "llvm" => matches(version) || up_to(version, '.'),
                Some(target) if key == "target" => matches(target) || up_to(target, ':'),
                Some(value) => matches(value),
                None => facts.params.get(key).is_some_and(|value| matches(&value.to_string())),
            }
        })
    }
}

/// An axis or a param of one test.
struct Key<'a> {
    name: &'a str,
    test: &'a spec::Test,
    context: &'a Context<'a>,
}

impl Key<'_> {
    fn pattern(&self, value: &Text) -> Result<WildMatch, Problem> {
        let compile = |pattern: &str| match AXES.contains(&self.name) {
            true => WildMatch::new_case_insensitive(pattern),
            false => WildMatch::new(pattern),
        };
        if self.name == "llvm" {
            return version_pattern(value).map(compile);
        } else if !value.contains(['*', '?']) {
            return Ok(compile(&self.spelling(value)?));
        }
        let (glob, possible) = (compile(value), self.possible_values()?);
        // Any pass of LLVM's can come from the command line, so those cannot be listed.
        let names_llvm = self.name == "lowering" && value.contains("llvm");
        if names_llvm || possible.iter().any(|each| glob.matches(each)) {
            return Ok(glob);
        }
        let why = format!("no value of `{}` can match `{}`", self.name, value.value);
        Err(value.span.problem(why).advise(suggest(value, possible)))
    }

    /// `value` as a case would spell it.
    fn spelling(&self, value: &Text) -> Result<String, Problem> {
        let among = |what, name: &str| {
            Ok::<_, Problem>(look_up(what, name, self.possible_values()?, |name| name))
        };
        let known = match self.name {
            "target" => value.parse::<Target>().map(|target| target.to_string()),
            "lowering" => value.parse::<Lowering>().map(|lowering| lowering.to_string()),
            "opt" => value.parse::<OptLevel>().map(|opt| opt.to_string()),
            "toolchain" => among("toolchain", value)?,
            "device" => among("device", value)?,
            _ => match Scope::default().number(value) {
                Ok(number) => among("value", &number.to_string())?,
                Err(_) => among("value", value)?,
            },
        };
        known.map_err(|unknown| value.span.unknown(unknown))
    }

    /// The values that a case could have, under any command line.
    fn possible_values(&self) -> Result<Vec<String>, Problem> {
        let Self { name, test, context } = *self;
        let [own, replaced] = [&context.axes_of(test)?, &context.usage.axes];
        Ok(match name {
            "target" => {
                let named = own.targets.iter().chain(&replaced.targets).map(ToString::to_string);
                let named = named.filter(|name| name.parse::<Target>().is_ok());
                Target::all().map(|target| target.to_string()).chain(named).collect()
            }
            "lowering" => {
                let passes = || PASSES.iter().map(|pass| pass.name().to_owned());
                let pairs = iproduct!(passes(), passes()).map(|(a, b)| format!("{a}+{b}"));
                let named = own.lowerings.iter().chain(&replaced.lowerings);
                passes().chain(named.map(Lowering::to_string)).chain(pairs).collect()
            }
            "opt" => OptLevel::ALL.iter().map(OptLevel::to_string).collect(),
            "toolchain" => context.toolchains.all().map(|it| it.label().to_owned()).collect(),
            "device" => context.usage.devices.iter().map(ToString::to_string).collect(),
            _ => {
                let scopes = Scope::default().expand(&test.params, Scope::param_values)?;
                scopes.iter().map(|scope| scope.params[name].to_string()).unique().collect()
            }
        })
    }
}

/// Accepts one to three numbers with dots between them. The third may end as `0git` does.
fn version_pattern(value: &Text) -> Result<&str, Problem> {
    let is_digit = |c: char| c.is_ascii_digit() || "*?".contains(c);
    let fits = |(position, part): (usize, &str)| match position {
        0 | 1 => !part.is_empty() && (part.chars().all(is_digit) || part.starts_with('*')),
        _ => position == 2 && part.starts_with(is_digit),
    };
    if value.trim().split('.').enumerate().all(fits) {
        return Ok(value.trim());
    }
    Err(value
        .span
        .problem(format!("no version of LLVM can match `{}`", value.value))
        .advise("write a version, a glob or a list of them, such as 22, \"2?\" or [22, 23]"))
}
