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
}
