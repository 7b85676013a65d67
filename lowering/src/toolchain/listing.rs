//! Finding one function's instructions in the back end's assembly.

use crate::signature::source_name;

/// The instructions of the functions with that symbol or C++ name, or `None` if there is none.
///
/// Labels, directives and comments are left out. Copies that a pass has made of the function,
/// whose symbols have a suffix, count as the function.
pub fn function_listing<'a>(assembly: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let is_wanted = |symbol: &str| {
        let original = symbol.split(['.', '$']).next().unwrap_or(symbol).trim_end_matches('_');
        [symbol, original].into_iter().any(|symbol| {
            symbol == name || source_name(symbol).replace(' ', "") == name.replace(' ', "")
        })
    };
    // Both back ends bracket each function with these comments.
    let functions =
        assembly.split("-- Begin function ").skip(1).filter_map(|text| text.split_once('\n'));
    let mut bodies =
        functions.filter(|(symbol, _)| is_wanted(symbol.trim())).map(|(_, body)| body).peekable();
    bodies.peek()?;
    let lines =
        bodies.flat_map(|body| body.lines().take_while(|line| !line.contains("-- End function")));
    let code = lines
        .filter(|line| line.starts_with('\t'))
        .filter_map(|line| line.split(';').next()?.split("//").next())
        .map(str::trim);
    Some(
        code.filter(|line| {
            line.starts_with(|first: char| first.is_ascii_lowercase() || first == '@')
        })
        .collect(),
    )
}
