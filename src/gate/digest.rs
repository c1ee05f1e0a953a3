//! A hash of arguments, which the order of their keys does not change.

use std::io::Write;

use aws_lc_rs::digest::{Context, SHA256, SHA256_OUTPUT_LEN};
use serde_json::Value;

use crate::{model::Object, shares::compute_on};

pub(crate) type Digest = [u8; SHA256_OUTPUT_LEN];

/// Hashes `subject`, which says what the arguments are for, and the arguments. Gives those back.
pub(crate) async fn digest(subject: Value, arguments: Object) -> (Digest, Object) {
    let hash = move |arguments: Object| {
        let (mut text, mut digest) = (Hasher(Context::new(&SHA256), Vec::new()), Digest::default());
        text.value(&subject);
        text.object(&arguments);
        text.0.update(&text.1);
        digest.copy_from_slice(text.0.finish().as_ref());
        (digest, arguments)
    };
    compute_on(arguments, hash).await
}

/// The hash so far, and the text that it has yet to take in.
struct Hasher(Context, Vec<u8>);

impl Hasher {
    fn value(&mut self, value: &Value) {
        match value {
            Value::Object(object) => self.object(object),
            Value::Array(items) => {
                self.1.push(b'[');
                items.iter().for_each(|item| self.value(item));
                self.1.push(b']');
            }
            scalar => _ = write!(self.1, "{scalar},"),
        }
        if self.1.len() >= 4096 {
            self.0.update(&self.1);
            self.1.clear();
        }
    }

    fn object(&mut self, object: &Object) {
        let mut members: Vec<_> = object.iter().collect();
        members.sort_unstable_by_key(|(key, _)| *key);
        self.1.push(b'{');
        for (key, value) in members {
            _ = write!(self.1, "{}:{key}", key.len());
            self.value(value);
        }
        self.1.push(b'}');
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    async fn of(arguments: &str) -> Digest {
        digest(Value::Null, serde_json::from_str(arguments).expect("it is an object")).await.0
    }

    #[tokio::test]
    async fn only_the_order_of_keys_makes_no_difference() {
        assert_eq!(
            of(r#"{"a":1,"b":{"c":2,"d":3}}"#).await,
            of(r#"{"b":{"d":3,"c":2},"a":1}"#).await
        );
        let mut seen = HashSet::new();
        for arguments in [
            r#"{"a":12}"#,
            r#"{"a1":2}"#,
            r#"{"a":"12"}"#,
            r#"{"a":[1,2]}"#,
            r#"{"a":[12]}"#,
            r#"{"a":[[1],2]}"#,
        ] {
            assert!(seen.insert(of(arguments).await), "{arguments}");
        }
    }
}
