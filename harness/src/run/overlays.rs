//! Which variables a lowering has given the same bytes.

use device::Overlay;
use lowering::Plan;

/// The overlays of `kernels`.
pub(super) fn overlays(plan: &Plan, kernels: &[String]) -> Vec<Overlay> {
    let mut found = Vec::new();
    for (kernel, layout) in kernels.iter().filter_map(|kernel| plan.get_key_value(kernel)) {
        for (position, low) in layout.variables.iter().enumerate() {
            let within = layout.variables[position + 1..]
                .iter()
                .take_while(|high| high.offset < low.offset + low.size);
            found.extend(within.map(|high| Overlay {
                kernel: kernel.clone(),
                variables: [low.symbol.clone(), high.symbol.clone()],
            }));
        }
    }
    found
}
