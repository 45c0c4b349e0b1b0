//! Reading a JSON object with one list that is too large to keep. Each of its items is handed over as it is read.

use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::model::{Error, Result};

pub struct Streamed<'a, T> {
    key: &'a str,
    take: &'a mut dyn FnMut(T) -> Result<()>,
    /// From `take`.
    failure: Option<Error>,
}

impl<'a, T: DeserializeOwned> Streamed<'a, T> {
    /// Returns the object, with a null in place of the list under `key`. The inner error is from `take`.
    pub fn read<'de, D: Deserializer<'de>>(
        json: D,
        key: &'a str,
        take: &'a mut dyn FnMut(T) -> Result<()>,
    ) -> std::result::Result<Result<Value>, D::Error> {
        let mut streamed = Self { key, take, failure: None };
        let object = json.deserialize_map(&mut streamed);
        streamed.failure.map_or(object.map(Ok), |failure| Ok(Err(failure)))
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for &mut Streamed<'_, T> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "an object with a list of {}", self.key)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            let value =
                if key == self.key { entries.next_value_seed(&mut *self)? } else { entries.next_value()? };
            if object.insert(key, value).is_some() {
                return Err(de::Error::custom("a key is there twice"));
            }
        }
        Ok(object.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Value, A::Error> {
        while let Some(item) = items.next_element()? {
            (self.take)(item).map_err(|error| de::Error::custom(self.failure.insert(error)))?;
        }
        Ok(Value::Null)
    }
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for &mut Streamed<'_, T> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, list: D) -> std::result::Result<Value, D::Error> {
        list.deserialize_seq(self)
    }
}
