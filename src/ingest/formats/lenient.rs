//! Reads JSON so that one odd value never costs the whole report.
//!
//! A value of the wrong type becomes the nearest one of the right type. Text takes any value, as its JSON.
//! Anything else becomes empty, zero or false, and a number with a fraction becomes NaN. A status that is lost
//! in this way is an unknown one, which is never a pass.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqAccessDeserializer, SeqDeserializer};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// Wraps a deserializer, and each of serde's helpers that leads to a value further in.
pub struct Lenient<T>(pub T);

/// A `T` that is read leniently.
pub struct Forgiving<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Forgiving<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(Lenient(deserializer)).map(Self)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    Flag,
    Count,
    Number,
    List,
    Object,
}

/// A visitor that takes any value, and hands `visitor` one of the shape that it expects.
struct Wanting<V> {
    shape: Shape,
    visitor: V,
}

/// Writes the `deserialize_*` methods, each of which accepts any value and converts it to one shape.
macro_rules! want {
    ($($shape:ident: $($method:ident)+;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.deserialize_any(Wanting { shape: Shape::$shape, visitor })
        }
    )+)+};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Lenient<D> {
    type Error = D::Error;

    want! {
        Text: deserialize_str deserialize_string;
        Flag: deserialize_bool;
        Count: deserialize_u64;
        Number: deserialize_f64;
        List: deserialize_seq;
        Object: deserialize_map;
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_option(Lenient(visitor))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_newtype_struct(name, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_ignored_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_any(visitor)
    }

    // Readers use none of these.
    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 char bytes byte_buf unit unit_struct tuple tuple_struct enum identifier
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Lenient<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Lenient(deserializer))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Lenient<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Lenient(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Lenient<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Lenient(seed))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Lenient<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Lenient(seed))
    }
}

impl<'de, V: Visitor<'de>> Wanting<V> {
    fn convert<E: Error>(self, value: Value) -> Result<V::Value, E> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        match self.shape {
            Shape::Text => self.visitor.visit_string(super::json::text(&value)),
            Shape::Flag => self.visitor.visit_bool(value == true || value == "true"),
            Shape::Count => self.visitor.visit_u64(number.unwrap_or_default() as u64),
            Shape::Number => self.visitor.visit_f64(number.unwrap_or(f64::NAN)),
            Shape::List => self.visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<()>())),
            Shape::Object => self.visitor.visit_map(MapDeserializer::new(std::iter::empty::<((), ())>())),
        }
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Wanting<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.visitor.expecting(f)
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.convert(Value::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<V::Value, E> {
        self.convert(flag.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<V::Value, E> {
        self.convert(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<V::Value, E> {
        self.convert(number.into())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<V::Value, E> {
        self.convert(number.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        if self.shape == Shape::Text { self.visitor.visit_str(text) } else { self.convert(text.into()) }
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        if self.shape == Shape::Text { self.visitor.visit_borrowed_str(text) } else { self.convert(text.into()) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<V::Value, A::Error> {
        match self.shape {
            Shape::List => self.visitor.visit_seq(Lenient(list)),
            _ => self.convert(Value::deserialize(SeqAccessDeserializer::new(list))?),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<V::Value, A::Error> {
        match self.shape {
            Shape::Object => self.visitor.visit_map(Lenient(object)),
            _ => self.convert(Value::deserialize(MapAccessDeserializer::new(object))?),
        }
    }
}
