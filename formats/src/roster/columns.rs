//! A roster's columns, the headers that they go by, and a row read through them.

use hailer_core::SubscriberId;

use super::cells::read;
use super::details::{self, DetailColumns};
use super::{Entry, cells, preferences};
use crate::Error;
use crate::places::{COMMUNITY, POSTAL_CODE, STATE};
use crate::table::{Column, Field, Layout, Locator, Row, Table, fold};

const ID: Field = Field::new(
    "id",
    "subscriberid residentid recipientid contactid memberid personid userid customerid \
     employeeid studentid uniqueid externalid identifier idnumber idno",
)
.or("unitid accountid accountnumber accountno account subscriber uid uuid");
const HOME_LAT: Field = Field::new("home_lat", "homelatitude lathome latitudehome");
const HOME_LON: Field =
    Field::new("home_lon", "homelongitude homelng homelong lonhome lnghome longitudehome");
const POSITION_AT: Field = Field::new("position_at", "positiontime");
const ACCURACY: Field = Field::new("accuracy_m", "");
const LANGUAGE: Field =
    Field::new("language", "lang languagecode preferredlanguage primarylanguage").or("locale");
const BROKER: Field = Field::new("broker", "");
const SMS: Field =
    Field::new("sms", "smsnumber mobile mobilephone mobilenumber cell cellphone cellnumber")
        .or("phone phonenumber telephone tel");
const EMAIL: Field = Field::new("email", "emailaddress");
const SERVICE: Field = Field::new("service", "");
const ON_DUTY: Field = Field::new("on_duty", "");
const CAPABILITIES: Field = Field::new("capabilities", "capability");
const SCOPES: Field = Field::new("scopes", "");
const SUBSCRIPTIONS: Field = Field::new("subscriptions", "");
const PRIVACY: Field = Field::new("privacy", "");

pub(super) const FIELDS: [Field; 30] = [
    ID,
    HOME_LAT,
    HOME_LON,
    Field::LAT,
    Field::LON,
    Field::POINT,
    POSITION_AT,
    ACCURACY,
    POSTAL_CODE,
    COMMUNITY,
    STATE,
    LANGUAGE,
    BROKER,
    SMS,
    EMAIL,
    SERVICE,
    ON_DUTY,
    CAPABILITIES,
    SCOPES,
    SUBSCRIPTIONS,
    PRIVACY,
    details::NAME,
    details::FIRST_NAME,
    details::LAST_NAME,
    details::ADDRESS,
    details::ADDRESS_2,
    details::NEEDS,
    details::SMS_2,
    details::SMS_3,
    details::EMAIL_2,
];

pub(super) struct Columns {
    pub id: Column,
    home: Option<Locator>,
    position: Option<Locator>,
    position_at: Option<Column>,
    accuracy: Option<Column>,
    postal_code: Option<Column>,
    /// Only a ZIP is known to have five digits: other countries' codes have four.
    postal_is_zip: bool,
    community: Option<Column>,
    state: Option<Column>,
    language: Option<Column>,
    broker: Option<Column>,
    sms: Option<Column>,
    email: Option<Column>,
    service: Option<Column>,
    on_duty: Option<Column>,
    capabilities: Option<Column>,
    scopes: Option<Column>,
    subscriptions: Option<Column>,
    privacy: Option<Column>,
    pub details: DetailColumns,
}

impl Columns {
    pub fn find(table: &mut Table) -> Result<Self, Error> {
        let id = table.require(&ID)?;
        let (home, position) = match table.pair(&HOME_LAT, &HOME_LON)? {
            // When the homes have named columns, a map export's X and Y only repeat them, and are
            // not positions.
            Some(home) if !table.has_usual(&Field::LAT)? && !table.has_usual(&Field::LON)? => {
                (Some(home), None)
            }
            Some(home) => (Some(home), table.pair(&Field::LAT, &Field::LON)?),
            None => (table.locator()?, None),
        };
        let postal_code = table.column(&POSTAL_CODE)?;
        let community = table.column(&COMMUNITY)?;
        let (has_sms, has_email) = (table.has(&SMS)?, table.has(&EMAIL)?);
        Ok(Self {
            id,
            home,
            position,
            position_at: if position.is_some() { table.column(&POSITION_AT)? } else { None },
            accuracy: if position.is_some() { table.column(&ACCURACY)? } else { None },
            postal_code,
            postal_is_zip: postal_code.is_some_and(|c| fold(table.header(c)).contains("zip")),
            community,
            state: if community.is_some() { table.column(&STATE)? } else { None },
            language: table.column(&LANGUAGE)?,
            broker: table.column(&BROKER)?,
            sms: table.column(&SMS)?,
            email: table.column(&EMAIL)?,
            service: table.column(&SERVICE)?,
            on_duty: table.column(&ON_DUTY)?,
            capabilities: table.column(&CAPABILITIES)?,
            scopes: table.column(&SCOPES)?,
            subscriptions: table.column(&SUBSCRIPTIONS)?,
            privacy: table.column(&PRIVACY)?,
            details: DetailColumns::find(table, has_sms, has_email)?,
        })
    }

    /// The error is the reason to reject the row.
    pub fn entry(&mut self, row: Row, id: SubscriberId) -> Result<Entry, String> {
        let mut entry = Entry::new(id);
        entry.line = row.line();
        entry.home = row.point(self.home).map_err(|cause| format!("home: {cause}"))?;
        entry.position = row.point(self.position).map_err(|cause| format!("position: {cause}"))?;
        if entry.position.is_some() {
            entry.position_at = read(row, self.position_at, POSITION_AT.name, cells::time)?;
            entry.accuracy_m = read(row, self.accuracy, ACCURACY.name, cells::metres)?;
        }
        let postal_code = |text: &str| cells::postal_code(text, self.postal_is_zip);
        entry.postal_code = read(row, self.postal_code, POSTAL_CODE.name, postal_code)?;
        if entry.home.is_none() && entry.postal_code.is_none() {
            entry.community =
                read(row, self.community, COMMUNITY.name, |name| match row.get(self.state) {
                    Some(state) => cells::text(&format!("{name}, {state}")),
                    None => cells::text(name),
                })?;
        }
        entry.language = read(row, self.language, LANGUAGE.name, cells::language)?;
        entry.broker = read(row, self.broker, BROKER.name, cells::text)?;
        entry.sms = read(row, self.sms, SMS.name, cells::phone)?;
        entry.email = read(row, self.email, EMAIL.name, cells::text)?;
        entry.service = read(row, self.service, SERVICE.name, cells::text)?;
        entry.on_duty = read(row, self.on_duty, ON_DUTY.name, cells::yes_or_no)?;
        entry.capabilities = read(row, self.capabilities, CAPABILITIES.name, cells::list)?;
        entry.scopes = read(row, self.scopes, SCOPES.name, preferences::scopes)?;
        entry.subscriptions =
            read(row, self.subscriptions, SUBSCRIPTIONS.name, preferences::subscriptions)?;
        entry.privacy = read(row, self.privacy, PRIVACY.name, preferences::privacy)?;
        self.details.fill(row, &mut entry);
        Ok(entry)
    }

    /// Whether the row gave its home as 0,0.
    pub fn has_zero_home(&self, row: Row, entry: &Entry) -> bool {
        entry.home.is_none() && self.home.is_some_and(|home| row.fills(home))
    }

    pub fn has_no_location(&self) -> bool {
        self.home.is_none() && self.postal_code.is_none() && self.community.is_none()
    }

    /// Reports a file's only pair of coordinates as the home, whatever their headers say.
    pub fn relabel(&self, mut layout: Layout) -> Layout {
        for column in layout.columns.iter_mut().filter(|_| self.position.is_none()) {
            match column.field.as_str() {
                "lat" | "lon" => column.field.insert_str(0, "home_"),
                "point" => column.field = "home".into(),
                _ => {}
            }
        }
        layout
    }
}
