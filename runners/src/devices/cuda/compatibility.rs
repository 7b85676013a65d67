//! What a GPU and its driver can load, by the CUDA programming guide and the PTX release history.

use lowering::Target;

/// Tegra's cubins run nowhere else, and no other cubin is promised to run on a Tegra.
const TEGRA: [u32; 4] = [72, 87, 88, 110];

/// A cubin runs on later GPUs of its major version, and PTX on any later GPU. Code for a target
/// that ends in `a` runs on that one alone.
pub(super) fn can_load(capability: u32, target: Target, has_cubins: bool) -> bool {
    let Some(wanted) = target.capability() else { return false };
    let is_tegra = TEGRA.contains(&wanted) || TEGRA.contains(&capability);
    match target.name().ends_with('a') || is_tegra {
        true => wanted == capability,
        false => wanted <= capability && (!has_cubins || wanted / 10 == capability / 10),
    }
}

/// `ptx`, claiming no newer a version than the driver of CUDA `major.minor` reads.
///
/// A compiler writes its own version whatever the code needs. The driver still refuses any
/// instruction that it does not know.
pub(super) fn ptx_for_driver(ptx: &str, (major, minor): (u32, u32)) -> String {
    // CUDA 12.6 brought no new PTX.
    let newest = (major.saturating_sub(4), minor - u32::from(major == 12 && minor >= 6));
    let is_too_new = |line: &&str| {
        let version = || {
            let (major, minor) = line.strip_prefix(".version")?.trim().split_once('.')?;
            Some((major.parse().ok()?, minor.parse().ok()?))
        };
        version().is_some_and(|version| version > newest)
    };
    match ptx.lines().find(is_too_new) {
        Some(line) => ptx.replacen(line, &format!(".version {}.{}", newest.0, newest.1), 1),
        None => ptx.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_follow_binary_and_ptx_compatibility() {
        let loadable = |capability, has_cubins| {
            Vec::from_iter(
                Target::all().filter(|&it| can_load(capability, it, has_cubins)).map(Target::name),
            )
        };
        assert_eq!(loadable(89, true), ["sm_80", "sm_86", "sm_89"]);
        assert_eq!(loadable(87, true), ["sm_87"]);
        assert_eq!(loadable(90, true), ["sm_90", "sm_90a"]);
        assert_eq!(loadable(80, false), ["sm_70", "sm_75", "sm_80"]);
    }

    #[test]
    fn the_ptx_version_is_lowered_and_never_raised() {
        for (driver, version) in
            [((12, 0), "8.0"), ((12, 6), "8.5"), ((12, 9), "8.8"), ((13, 1), "9.0")]
        {
            assert_eq!(
                ptx_for_driver("//\n.version 9.0\n", driver),
                format!("//\n.version {version}\n")
            );
        }
    }
}
