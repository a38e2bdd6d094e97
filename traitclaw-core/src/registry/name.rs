use crate::RegistryError;

/// Other frameworks' names for the built-in tools, folded, beside ours.
const ALIASES: &[(&str, &str)] = &[
    ("readfile", "read"),
    ("fileread", "read"),
    ("writefile", "write"),
    ("filewrite", "write"),
    ("editfile", "edit"),
    ("fileedit", "edit"),
    ("globsearch", "glob"),
    ("grepsearch", "grep"),
    ("shell", "bash"),
    ("exec", "bash"),
    ("killbash", "killshell"),
    ("bashoutput", "taskoutput"),
    ("agent", "task"),
    ("fetch", "webfetch"),
    ("webscrape", "webfetch"),
];

/// Whether every provider takes `name` for a tool: 1 to 64 letters, digits, `_` or `-`.
pub fn is_legal_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

/// Whether two names are the same once case, underscores and the usual aliases are forgiven.
pub fn is_same_tool_name(a: &str, b: &str) -> bool {
    a == b || unalias(&fold(a)) == unalias(&fold(b))
}

/// The one of `known` that a person means by `name`. An exact name wins.
pub fn resolve_tool_name<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<&'a str, RegistryError> {
    let name = name.trim();
    let folded = fold(name);
    let ways: [&dyn Fn(&&str) -> bool; 3] =
        [&|k| *k == name, &|k| fold(k) == folded, &|k| is_same_tool_name(k, name)];
    for fits in ways {
        match known.clone().filter(fits).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(only),
            ref several => {
                let candidates = several.iter().map(|&k| k.into()).collect();
                return Err(RegistryError::Ambiguous { name: name.into(), candidates });
            }
        }
    }
    Err(RegistryError::unknown(name, known))
}

fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

fn unalias(folded: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == folded).map_or(folded, |(_, name)| name)
}
