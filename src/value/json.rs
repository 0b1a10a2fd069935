//! Conversions between a value and serde's data model, by way of JSON's.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::{Value, ValueError};

impl Value {
    /// The nearest JSON. Bytes become a list of numbers. A key that is no
    /// string, a float that is not finite, an integer beyond 64 bits and a
    /// `repr` become strings.
    pub fn to_json(&self) -> Json {
        match self {
            Self::None => Json::Null,
            Self::Bool(flag) => Json::from(*flag),
            Self::Int(number) => Json::from(*number),
            Self::BigInt(digits) => digits.parse::<u64>().map_or_else(|_| Json::from(digits.as_str()), Json::from),
            Self::Float(number) if number.is_finite() => Json::from(*number),
            Self::Float(number) => Json::from(number.to_string().to_lowercase()),
            Self::Str(text) | Self::Repr(text) => Json::from(text.as_str()),
            Self::Bytes(data) => Json::from(data.as_slice()),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Dict(pairs) => pairs.iter().map(|(key, item)| (key.to_key(), item.to_json())).collect(),
        }
    }

    fn to_key(&self) -> String {
        match self.to_json() {
            Json::String(text) => text,
            other => other.to_string(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer).map(Self::from)
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::None,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(small), _) => Self::Int(small),
                (None, Some(float)) if number.is_f64() => Self::Float(float),
                _ => Self::BigInt(number.to_string()),
            },
            Json::String(text) => Self::Str(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(pairs) => {
                Self::Dict(pairs.into_iter().map(|(key, item)| (Self::Str(key), item.into())).collect())
            }
        }
    }
}

pub(super) fn serialize(value: &(impl Serialize + ?Sized)) -> Result<Value, ValueError> {
    serde_json::to_value(value).map(Value::from).map_err(ValueError::new)
}

pub(super) fn deserialize<T: DeserializeOwned>(value: &Value) -> Result<T, ValueError> {
    serde_path_to_error::deserialize(value.to_json()).map_err(|error| ValueError {
        field: if error.path().iter().len() == 0 { String::new() } else { error.path().to_string() },
        message: error.inner().to_string(),
    })
}
