//! An update in which "leave alone", "clear" and "set" stay apart, on the way in and on the way out.

use serde::{Deserialize, Serialize};
use structured_core::testing::Scripted;
use structured_core::{Dialect, Error, Patch, StructuredOutput};

/// The changes that the user asked for.
#[derive(Debug, PartialEq, Serialize, Deserialize, StructuredOutput)]
struct ProfileUpdate {
    #[serde(skip_serializing_if = "Patch::is_keep")]
    #[structured(trim, length(min = 1, max = 40))]
    nickname: Patch<String>,
    #[serde(skip_serializing_if = "Patch::is_keep")]
    #[structured(format = "email")]
    email: Patch<String>,
    #[serde(skip_serializing_if = "Patch::is_keep")]
    reminders_per_day: Patch<u8>,
}

/// OpenAI's strict mode has no optional fields, so there the model chooses each of the three by name.
fn ask() -> Result<ProfileUpdate, Error> {
    let reply =
        r#"{"nickname":{"action":"keep"},"email":{"action":"clear"},"reminders_per_day":{"action":"set","value":0}}"#;
    let provider = Scripted::new([reply]).dialect(Dialect::OPENAI);
    ProfileUpdate::complete(&provider, "Forget my email address and stop the reminders.").blocking()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let update = ask()?;
    println!("{update:?}\n{}", serde_json::to_string(&update)?);

    let mut email = Some(String::from("old@example.com"));
    update.email.apply(&mut email);
    println!("the email address is now {email:?}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_null_and_zero_stay_apart_in_both_directions() {
        let json = r#"{"email":null,"reminders_per_day":0}"#;
        let update = ProfileUpdate { nickname: Patch::Keep, email: Patch::Clear, reminders_per_day: Patch::Set(0) };
        assert_eq!(ask().unwrap(), update);
        assert_eq!(ProfileUpdate::from_json(json).unwrap(), update);
        assert_eq!(serde_json::from_str::<ProfileUpdate>(json).unwrap(), update);
        assert_eq!(serde_json::to_string(&update).unwrap(), json);
    }
}
