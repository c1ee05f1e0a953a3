//! What a model reads about the profile tool.

use serde_json::json;

use crate::model::ToolSpec;

pub(super) fn get_current_user_profile() -> ToolSpec {
    ToolSpec::new(
        "getCurrentUserProfile",
        "Get the profile of the user who is signed in: id, name, email and role. Use it to learn \
         who you are working for. It cannot look up anyone else.",
    )
    .title("Get the current user's profile")
    .output(json!({
        "type": "object",
        "properties": {
            "id": {"type": "string"},
            "name": {"type": "string", "description": "Absent if unknown."},
            "email": {"type": "string", "description": "Absent if unknown."},
            "role": {"type": "string", "description": "Absent if unknown."},
        },
        "required": ["id"],
    }))
}
