//! The little that Texelle reads of a kernel's C: the names in it, and whether it includes a file.

/// The source as the preprocessor sees it, with spliced lines joined, and a space for each comment and literal.
fn code(source: &str) -> String {
    let joined = source.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "");
    let (mut code, mut rest) = (String::new(), joined.as_str());
    while let Some(first) = rest.chars().next() {
        let skipped = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map_or(rest.len(), |end| end + 4)
        } else if first == '"' || first == '\'' {
            literal_length(rest, first)
        } else {
            0
        };
        code.push(if skipped > 0 { ' ' } else { first });
        rest = &rest[skipped.max(first.len_utf8())..];
    }
    code
}

/// The bytes of the literal that `text` starts with. A quote that its line does not close stands alone.
fn literal_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1).take_while(|&(_, c)| c != '\n') {
        if c == quote && !escaped {
            return at + 1;
        }
        escaped = c == '\\' && !escaped;
    }
    1
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

/// Whether the source has this name outside its comments and literals.
pub(super) fn has_name(source: &str, name: &str) -> bool {
    source.contains(name) && names(&code(source)).any(|other| other == name)
}

/// The first directive by which the source would read a file.
pub(super) fn file_directive(source: &str) -> Option<&'static str> {
    code(source).lines().find_map(|line| {
        // `%:` and `??=` are C's other spellings of `#`.
        let directive =
            ["#", "%:", "??="].into_iter().find_map(|hash| line.trim_start().strip_prefix(hash))?;
        let name = names(directive).next()?;
        ["include", "include_next", "import", "embed"].into_iter().find(|&reads| reads == name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_whole_and_in_code() {
        for source in [
            "wait();",
            "/* é */wait",
            "f(\"//\"); wait",
            "f('\"'); wait; // \"",
            "// a\nwait",
            "f(\"\\\\\") wait",
        ] {
            assert!(has_name(source, "wait"), "{source}");
        }
        for source in
            ["// wait", "/* a\nwait */", "// a \\\r\nwait", "f(\"\\\" wait\")", "await waits", "/*/ wait"]
        {
            assert!(!has_name(source, "wait"), "{source}");
        }
    }

    #[test]
    fn every_spelling_of_an_include_is_found() {
        for source in [
            "#include <a.h>",
            "a;\r\n  # /* b\n*/ include \"a.h\"",
            "#inc\\\nlude A",
            "%:include<a>",
            "/**/#include A",
        ] {
            assert_eq!(file_directive(source), Some("include"), "{source}");
        }
        for source in [
            "// #include <a.h>",
            "/*\n#include <a.h>\n*/",
            "#define include 1",
            "int include;",
            "#if include",
        ] {
            assert_eq!(file_directive(source), None, "{source}");
        }
    }
}
