//! Finds a caller's profile.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::{Document, Problem, Problems},
    model::{Caller, CallerKind, Error},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Profile {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    email: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<String>,
}

/// The users of a file, by id.
#[derive(Default)]
pub(super) struct Directory(HashMap<String, Profile>);

impl Directory {
    /// Reads a list of profiles.
    pub(super) fn listed_in(document: &Document) -> Result<Self, Problems> {
        let (mut users, mut problems) = (HashMap::new(), Problems::default());
        for (index, profile) in document.decode::<Vec<Profile>>()?.into_iter().enumerate() {
            if let Some(Profile { id, .. }) = users.insert(profile.id.clone(), profile) {
                let problem = Problem::new(format!("The user {id:?} is listed twice."));
                let path = [index.to_string(), "id".to_owned()];
                problems.push(document.locate(&path, problem.help("Keep one of them.")));
            }
        }
        problems.or(Self(users))
    }

    /// The file wins over the token, whose name and email its holder may be able to choose.
    pub(super) fn profile(&self, caller: &Caller) -> Result<Profile, Error> {
        if caller.kind() == CallerKind::Anonymous {
            return Err(Error::unauthenticated());
        }
        let listed = self.0.get(caller.id()).cloned();
        listed.or_else(|| claimed(caller)).ok_or_else(|| Error::failed("User not found"))
    }
}

/// The profile in a token that has a name or an email.
fn claimed(caller: &Caller) -> Option<Profile> {
    let claim = |name| {
        let text = caller.claim(name).and_then(Value::as_str);
        text.filter(|text| !text.trim().is_empty()).map(str::to_owned)
    };
    let (name, email, role) = (claim("name"), claim("email"), claim("role"));
    (name.is_some() || email.is_some()).then(|| Profile {
        id: caller.id().to_owned(),
        name,
        email,
        role,
    })
}
