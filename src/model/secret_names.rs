//! The names that secrets go by: of arguments, headers, parameters, keys and variables.

/// A name that ends in one of these is a secret's.
pub(crate) const CERTAIN: [&str; 13] = [
    "accesskey",
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "token",
];

/// These also stand in harmless names, such as `issue_key` and `author`.
const POSSIBLE: [&str; 5] = ["auth", "key", "pass", "session", "signature"];

/// For where hiding a harmless value would lose something, as in the audit file.
pub(crate) fn is_secret(name: &str) -> bool {
    let name = fold(name);
    CERTAIN.iter().any(|word| name.ends_with(word))
}

/// For what the owner sends to an upstream, where it is better to hide too much.
pub(crate) fn may_be_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    CERTAIN.iter().chain(&POSSIBLE).any(|word| name.contains(word))
}

/// A column may hold a secret in another form too, as `password_hash` does.
pub(crate) fn is_secret_column(name: &str) -> bool {
    let words = words(name);
    let pairs = words.windows(2).map(<[_]>::concat);
    let is_secret_word =
        |word: &str| CERTAIN.contains(&word) || ["cvv", "otp", "pwd", "userpass"].contains(&word);
    let is_number = words.last().is_some_and(|last| ["count", "rate"].contains(&last.as_str()));
    is_secret(name)
        || fold(name) == "pass"
        || fold(name).contains("passw")
        || (!is_number && words.iter().cloned().chain(pairs).any(|word| is_secret_word(&word)))
}

/// The words of `lastName`, `last_name` or `Last Name`, in lower case and with no digits.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut parted, mut is_after_lower) = (String::new(), false);
    for character in name.chars() {
        parted.extend((is_after_lower && character.is_uppercase()).then_some(' '));
        parted.push(if character.is_alphabetic() { character } else { ' ' });
        is_after_lower = character.is_lowercase();
    }
    parted.split_whitespace().map(str::to_lowercase).collect()
}

fn fold(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_a_secret_may_be_one() {
        for name in ["X-Api-Key", "accessToken", "Cookie", "db_credentials", "PGPASSWORD"] {
            assert!(is_secret(name) && may_be_secret(name), "{name}");
        }
        for name in ["max_tokens", "issue_key", "X-Session-Id"] {
            assert!(!is_secret(name) && may_be_secret(name), "{name}");
        }
        assert!(!may_be_secret("X-Region"));
    }

    #[test]
    fn a_column_is_a_secret_by_any_word_of_its_name() {
        for name in ["passwordhash", "Reset Token 2", "api_key_hash", "secretAnswer", "PWD"] {
            assert!(is_secret_column(name), "{name}");
        }
        for name in ["secretary", "token_count", "input_tokens", "passenger", "bus_pass", "key"] {
            assert!(!is_secret_column(name), "{name}");
        }
    }
}
