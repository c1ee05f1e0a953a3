//! Names that clients accept and that are safe as file names, made from any text.

use std::collections::HashMap;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Clients take 64 characters, and a number may have to follow.
const LONGEST: usize = 58;

/// The letters, digits and dashes of `text`, with one `_` for each run of anything else.
pub(in crate::cli) fn plain(text: &str, fallback: &str) -> String {
    let text: String = text.nfkd().filter(|&c| !is_combining_mark(c)).collect();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    name.truncate(LONGEST);
    match name.trim_matches(['-', '_']) {
        "" => fallback.to_owned(),
        name => name.to_owned(),
    }
}

/// Hands out names that differ in more than letter case, which some file systems ignore.
#[derive(Default)]
pub(in crate::cli) struct Names(HashMap<String, usize>);

impl Names {
    pub(in crate::cli) fn claim(&mut self, name: String) -> String {
        let uses = self.0.entry(name.to_lowercase()).or_default();
        *uses += 1;
        match *uses {
            1 => name,
            number => self.claim(format!("{name}_{number}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_plain_name() {
        for (text, name) in [
            ("repos/list-for-org", "repos_list-for-org"),
            ("../../etc/passwd", "etc_passwd"),
            ("filter[créé]", "filter_cree"),
            ("..", "tool"),
        ] {
            assert_eq!(plain(text, "tool"), name);
        }
    }

    #[test]
    fn names_differ_in_more_than_case() {
        let mut names = Names::default();
        let claimed = ["a", "a_2", "A", "a"].map(|name| names.claim(name.to_owned()));
        assert_eq!(claimed, ["a", "a_2", "A_2_2", "a_3"]);
    }
}
