//! Guesses which columns are about a person, from their names and from some of their values.

use crate::{
    config::explore::Mask,
    model::secret_names::{is_secret_column, words},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Choice {
    LeaveOut,
    Mask(Mask),
}

const EMAILS: &str = "email emailaddress";
const PHONES: &str = "cell fax mobile phone tel telephone";
const PRIVATE: &str = "accountnumber birth cardnumber creditcard diagnosis dob driverslicense ethnicity gender \
    iban ip ipaddress nationalid passport religion salary socialsecurity ssn taxid wage";
const PLACES: &str = "addr address postal postcode street zip zipcode";
const NAMES: &str = "contactname customername employeename familyname firstname fname forename fullname givenname \
    lastname lname maidenname middlename nickname ownername patientname surname username";
const PEOPLE: &str =
    "author client contact customer employee member patient people person staff student user users";
/// On a map, an address is the subject, and its owner is not.
const ON_MAPS: &str = "applicant contact createduser creator editeduser editor grantee grantor mail mailing own owner";
/// A name that ends in one of these is about the thing, and does not hold it.
const ABOUT: &[&str] = &["confirmed", "count", "enabled", "sent", "status", "type", "verified"];

/// Whether a word of `name`, or two together, is one of `known`. A long one may be a part of a word.
fn has(name: &str, known: &str) -> bool {
    let words = words(name);
    let mut phrases = words.iter().cloned().chain(words.windows(2).map(<[_]>::concat));
    let is_about = words.last().is_some_and(|last| ABOUT.contains(&last.as_str()));
    !is_about
        && (phrases.any(|phrase| known.split(' ').any(|it| it == phrase))
            || known.split(' ').any(|it| {
                it.len() > 4
                    && words
                        .iter()
                        .any(|word| word.starts_with(it) || (it.len() > 6 && word.ends_with(it)))
            }))
}

/// `texts` are some of the column's values.
pub(super) fn of_column(table: &str, column: &str, texts: &[&str]) -> Option<Choice> {
    let mostly =
        |is_so: fn(&str) -> bool| 2 * texts.iter().filter(|it| is_so(it)).count() > texts.len();
    let is_key = words(column).last().is_some_and(|last| last == "id") && !has(column, PRIVATE);
    Some(match column {
        _ if is_secret_column(column)
            || has(column, PRIVATE)
            || mostly(is_social_security_number) =>
        {
            Choice::LeaveOut
        }
        _ if mostly(is_email) => Choice::Mask(Mask::Email),
        _ if is_key => return None,
        _ if has(column, EMAILS) => Choice::Mask(Mask::Email),
        _ if has(column, PLACES) => Choice::LeaveOut,
        _ if has(column, PHONES) => Choice::Mask(Mask::Last4),
        _ if has(column, NAMES) || (column.eq_ignore_ascii_case("name") && has(table, PEOPLE)) => {
            Choice::Mask(Mask::Hash)
        }
        _ => return None,
    })
}

/// A map's fields have no masks, so one is shown or left out.
pub(super) fn is_personal_field(name: &str) -> bool {
    is_secret_column(name)
        || [EMAILS, PHONES, PRIVATE, NAMES, ON_MAPS].iter().any(|known| has(name, known))
}

fn is_email(text: &str) -> bool {
    !text.contains([' ', '/'])
        && text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}

fn is_social_security_number(text: &str) -> bool {
    text.replace(|it: char| it.is_ascii_digit(), "0") == "000-00-0000"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_judged_by_its_name_and_its_values() {
        let [email, last4, hash] =
            [Mask::Email, Mask::Last4, Mask::Hash].map(|it| Some(Choice::Mask(it)));
        for (table, column, texts, choice) in [
            ("t", "E-Mail Address", &[][..], email),
            ("t", "contact", &["a@example.org", "b@example.org", "none"], email),
            ("t", "HomePhone2", &[], last4),
            ("t", "LASTNAME", &[], hash),
            ("customers", "name", &[], hash),
            ("t", "billingaddress", &[], Some(Choice::LeaveOut)),
            ("t", "date_of_birth", &[], Some(Choice::LeaveOut)),
            ("t", "number", &["078-05-1120"], Some(Choice::LeaveOut)),
            ("t", "tax_id", &[], Some(Choice::LeaveOut)),
            ("products", "name", &[], None),
            ("t", "address_id", &[], None),
            ("t", "email_verified", &[], None),
            ("t", "shipped", &[], None),
            ("t", "hotel", &[], None),
        ] {
            assert_eq!(of_column(table, column, texts), choice, "{column}");
        }
    }
}
