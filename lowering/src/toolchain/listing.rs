//! Finding one function's instructions in the back end's assembly.

use crate::signature::source_name;

/// The instructions of the functions with that symbol or C++ name, or `None` if there is none.
///
/// Labels, directives and comments are left out. Copies that a pass has made of the function,
/// whose symbols have a suffix, count as the function.
pub fn function_listing<'a>(assembly: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let is_wanted = |symbol: &str| {
        // PTX spells a dot in a symbol `_$_`.
        let original =
            symbol.split('.').next().and_then(|rest| rest.split("_$_").next()).unwrap_or(symbol);
        symbol == name || source_name(original).replace(' ', "") == name.replace(' ', "")
    };
    let (mut inside, mut listing) = (false, Vec::new());
    for line in assembly.lines() {
        if let Some(symbol) = symbol_started_by(line) {
            inside = is_wanted(symbol);
        } else if inside && line.starts_with('\t') {
            let code = line.split([';', '/']).next().unwrap_or_default().trim();
            listing.extend(
                code.starts_with(|first: char| first.is_ascii_lowercase() || first == '@')
                    .then_some(code),
            );
        }
    }
    (!listing.is_empty()).then_some(listing)
}

/// The symbol of an AMD label that is not local, or of a PTX function's header.
pub(super) fn symbol_started_by(line: &str) -> Option<&str> {
    if line.starts_with('.')
        && line.split_whitespace().any(|word| word == ".func" || word == ".entry")
    {
        return line.split_whitespace().last()?.split('(').next();
    }
    line.strip_suffix(':').filter(|label| !label.starts_with(['.', '$', '\t', ' ']))
}
