//! JSON as areas need it. A position takes 24 bytes here, and 176 in a `Value`.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

/// Any JSON value, except that a list which starts with a number is kept only as a position.
#[derive(Debug)]
pub(crate) enum Tree {
    Null,
    Flag(bool),
    Number(Number),
    Text(Box<str>),
    /// The first two items of a list that starts with two numbers.
    Position([f64; 2]),
    List(Box<[Tree]>),
    /// In order of name. No name comes twice.
    Object(Box<[(Box<str>, Tree)]>),
}

impl Tree {
    pub fn of(value: &Value) -> Self {
        // Only a repeated name is refused, and a `Value` has none.
        Self::deserialize(value).unwrap_or(Self::Null)
    }

    /// The members of an object.
    pub fn members(&self) -> Option<&[(Box<str>, Self)]> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        let members = self.members()?;
        let at = members.binary_search_by(|(own, _)| (**own).cmp(name)).ok()?;
        Some(&members[at].1)
    }

    /// A member, or null if there is none.
    pub fn at(&self, name: &str) -> &Self {
        self.get(name).unwrap_or(&Self::Null)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    /// The items of a list. Nothing wants a position's one by one, so a null stands in for them and
    /// is refused in their place.
    pub fn as_list(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) => Some(items),
            Self::Position(_) => Some(&[Self::Null]),
            _ => None,
        }
    }

    /// Reads a type that is written as text, such as a distance.
    pub fn scalar<T: de::DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        T::deserialize(match self {
            Self::List(_) => Value::Array(Vec::new()),
            Self::Object(_) => Value::Object(Default::default()),
            scalar => serde_json::to_value(scalar)?,
        })
    }
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => to.serialize_unit(),
            Self::Flag(flag) => flag.serialize(to),
            Self::Number(number) => number.serialize(to),
            Self::Text(text) => text.serialize(to),
            Self::Position(position) => position.serialize(to),
            Self::List(items) => items.serialize(to),
            Self::Object(members) => to.collect_map(members.iter().map(|(name, it)| (name, it))),
        }
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Tree, E> {
        Ok(Tree::Flag(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Tree, E> {
        Ok(Tree::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Tree, E> {
        Ok(Tree::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Tree, E> {
        Ok(Number::from_f64(number).map_or(Tree::Null, Tree::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Tree, E> {
        Ok(Tree::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Tree, A::Error> {
        let Some(first) = list.next_element::<Tree>()? else { return Ok(Tree::List([].into())) };
        if let Some(lon) = first.as_f64() {
            let lat = list.next_element::<Tree>()?;
            while lat.is_some() && list.next_element::<IgnoredAny>()?.is_some() {}
            let lat = lat.and_then(|lat| lat.as_f64());
            return Ok(
                lat.map_or_else(|| Tree::List([first].into()), |lat| Tree::Position([lon, lat]))
            );
        }
        let mut items = vec![first];
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(Tree::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Tree, A::Error> {
        let mut members: Vec<(Box<str>, Tree)> = Vec::new();
        while let Some(member) = object.next_entry()? {
            members.push(member);
        }
        members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        match members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(de::Error::custom(format!("duplicate field `{}`", pair[0].0))),
            None => Ok(Tree::Object(members.into())),
        }
    }
}
