//! The columns that say more about someone: name, address, needs and further contacts. A warning
//! can be sent without them, so a fault in one costs neither the file nor the row.

use std::collections::BTreeMap;

use super::{Entry, cells};
use crate::Error;
use crate::table::{Column, Field, Row, Table};

/// The most bytes in a subscriber's name, address, needs or other detail.
pub const MAX_DETAIL_BYTES: usize = 1000;

pub(super) const NAME: Field = Field::new("name", "fullname")
    .or("residentname subscribername contactname customername displayname")
    .extra();
pub(super) const FIRST_NAME: Field =
    Field::new("first_name", "givenname forename namefirst").or("fname first").extra();
pub(super) const LAST_NAME: Field =
    Field::new("last_name", "surname familyname namelast").or("lname last").extra();
pub(super) const ADDRESS: Field = Field::new("address", "")
    .or("homeaddress streetaddress residentialaddress physicaladdress serviceaddress siteaddress \
         fulladdress address1 addressline1 streetaddress1 street")
    .extra();
pub(super) const ADDRESS_2: Field =
    Field::new("address_2", "addressline2 streetaddress2").or("apartment apt").extra();
pub(super) const NEEDS: Field = Field::new("needs", "")
    .or("accessandfunctionalneeds accessfunctionalneeds afn specialneeds functionalneeds \
         accessneeds medicalneeds")
    .extra();
pub(super) const SMS_2: Field = Field::new("sms_2", "mobile2 mobilephone2 cell2 cellphone2")
    .or("secondmobile phone2 phonenumber2")
    .extra();
pub(super) const SMS_3: Field = Field::new("sms_3", "mobile3 mobilephone3 cell3 cellphone3")
    .or("thirdmobile phone3 phonenumber3")
    .extra();
pub(super) const EMAIL_2: Field =
    Field::new("email_2", "emailaddress2").or("secondemail alternateemail").extra();
/// A file that numbers its contacts usually numbers the first one too.
const SMS_1: Field = Field::new("sms", "sms1 mobile1 mobilephone1 cell1 cellphone1")
    .or("phone1 phonenumber1")
    .extra();
const EMAIL_1: Field = Field::new("email", "email1 emailaddress1").extra();

/// A column, with the name of its field.
type Found = Option<(Column, &'static str)>;

pub(super) struct DetailColumns {
    first_name: Found,
    last_name: Found,
    name: Found,
    address_2: Found,
    address: Found,
    needs: Found,
    sms: [Found; 3],
    email: [Found; 2],
    faults: Faults,
}

impl DetailColumns {
    /// Call it after the other columns have been found, because it takes only what they left.
    pub fn find(table: &mut Table, has_sms: bool, has_email: bool) -> Result<Self, Error> {
        let mut find = |field: &Field| -> Result<Found, Error> {
            Ok(table.extra_column(field)?.map(|column| (column, field.name)))
        };
        Ok(Self {
            first_name: find(&FIRST_NAME)?,
            last_name: find(&LAST_NAME)?,
            name: find(&NAME)?,
            address_2: find(&ADDRESS_2)?,
            address: find(&ADDRESS)?,
            needs: find(&NEEDS)?,
            sms: [if has_sms { None } else { find(&SMS_1)? }, find(&SMS_2)?, find(&SMS_3)?],
            email: [if has_email { None } else { find(&EMAIL_1)? }, find(&EMAIL_2)?],
            faults: Faults::default(),
        })
    }

    pub fn fill(&mut self, row: Row, entry: &mut Entry) {
        let faults = &mut self.faults;
        let [sms, sms_2, sms_3] = self.sms.map(|found| faults.read(row, found, cells::phone));
        let [email, email_2] = self.email.map(|found| faults.read(row, found, cells::text));
        (entry.sms, entry.sms_2, entry.sms_3) = (entry.sms.take().or(sms), sms_2, sms_3);
        (entry.email, entry.email_2) = (entry.email.take().or(email), email_2);

        let mut read = |found| faults.read(row, found, cells::long_text);
        let name = match (read(self.name), read(self.first_name), read(self.last_name)) {
            // Beside a column of surnames, `Name` may hold only the first name.
            (Some(name), None, Some(last))
                if !name.to_lowercase().contains(&last.to_lowercase()) =>
            {
                join(Some(name), " ", Some(last))
            }
            (name, first, last) => name.or_else(|| join(first, " ", last)),
        };
        // An apartment's number alone must not replace a whole address.
        let address =
            read(self.address).and_then(|one| join(Some(one), ", ", read(self.address_2)));
        let needs = read(self.needs);
        entry.name = faults.shorten(row, &NAME, name);
        entry.address = faults.shorten(row, &ADDRESS, address);
        entry.needs = faults.shorten(row, &NEEDS, needs);
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.faults.0.iter().map(|((field, what), (line, count))| match count {
            1 => format!("line {line}: {field}: {what}"),
            _ => format!("{count} rows, first on line {line}: {field}: {what}"),
        })
    }
}

fn join(first: Option<String>, between: &str, second: Option<String>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first + between + &second),
        (first, second) => first.or(second),
    }
}

/// For each field and fault, the first line that has it and how many do.
#[derive(Default)]
struct Faults(BTreeMap<(&'static str, String), (u64, u64)>);

impl Faults {
    fn record(&mut self, row: Row, field: &'static str, what: String) {
        self.0.entry((field, what)).or_insert((row.line(), 0)).1 += 1;
    }

    fn read(
        &mut self,
        row: Row,
        found: Found,
        parse: fn(&str) -> Result<String, String>,
    ) -> Option<String> {
        let (column, field) = found?;
        let value = parse(row.get(column)?);
        value.map_err(|cause| self.record(row, field, format!("{cause}, so it was left out"))).ok()
    }

    fn shorten(&mut self, row: Row, field: &Field, text: Option<String>) -> Option<String> {
        let text = text?;
        if text.len() <= MAX_DETAIL_BYTES {
            return Some(text);
        }
        self.record(
            row,
            field.name,
            format!("longer than {MAX_DETAIL_BYTES} bytes, so it was cut"),
        );
        let end = (0..=MAX_DETAIL_BYTES - '…'.len_utf8()).rfind(|at| text.is_char_boundary(*at))?;
        Some(format!("{}…", &text[..end]))
    }
}
