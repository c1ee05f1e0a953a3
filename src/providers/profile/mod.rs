//! `getCurrentUserProfile`: who the caller is, from a file of users or from the token.

mod contract;
mod directory;

use std::sync::Arc;

use self::directory::Directory;
use crate::{
    config::{Document, Problems},
    model::{Call, Output, Tool},
    tools::Setup,
};

/// The profile tool, if `profile` is set.
pub(crate) fn tools(setup: &Setup) -> Result<Vec<Arc<dyn Tool>>, Problems> {
    let config = &setup.config;
    let Some(settings) = &config.settings.profile else {
        return Ok(Vec::new());
    };
    let directory = match &settings.users {
        Some(file) => Directory::listed_in(&Document::read(&config.resolve(file))?)?,
        None => Directory::default(),
    };
    let tool = contract::get_current_user_profile().run(move |call: Call| {
        let profile = call.caller().and_then(|caller| directory.profile(caller));
        std::future::ready(profile.and_then(Output::json))
    });
    Ok(vec![Arc::new(tool)])
}
