//! Makes values on and just off a schema, for the property tests.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Map, Value, json};

pub(super) struct Sampler<'s> {
    rng: TestRng,
    root: &'s Value,
    /// The chance, at each value, of straying from the schema.
    stray: f64,
}

impl<'s> Sampler<'s> {
    pub(super) fn new(root: &'s Value, stray: f64) -> Self {
        Self { rng: TestRng::deterministic_rng(RngAlgorithm::XorShift), root, stray }
    }

    fn pick<'v, T>(&mut self, values: &'v [T]) -> &'v T {
        &values[self.rng.random_range(0..values.len())]
    }

    fn strays(&mut self) -> bool {
        self.rng.random_bool(self.stray)
    }

    fn anything(&mut self) -> Value {
        let all =
            json!([null, true, -1, 0, 300, 0.5, "", "a", "Ab1", [], [1], [1, 1], {}, {"a": 1}]);
        self.pick(all.as_array().unwrap()).clone()
    }

    fn value(&mut self, schema: &Value) -> Value {
        if self.strays() {
            return self.twisted(schema);
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.value(self.root.pointer(&reference[1..]).unwrap());
        }
        if let Some(values) = schema["enum"].as_array() {
            return self.pick(values).clone();
        }
        let mut parts: Vec<_> = schema["allOf"].as_array().into_iter().flatten().collect();
        if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            parts.push(self.pick(branches));
        }
        let own = schema.get("const").cloned().unwrap_or_else(|| self.typed(schema));
        parts.into_iter().fold(own, |own, part| match (own, self.value(part)) {
            (Value::Object(own), Value::Object(more)) => own.into_iter().chain(more).collect(),
            (_, value) => value,
        })
    }

    /// A wrong value, often one of the second forms that serde takes.
    fn twisted(&mut self, schema: &Value) -> Value {
        match self.value(schema) {
            _ if self.rng.random_bool(0.5) => self.anything(),
            Value::Object(fields) => fields.into_values().collect(),
            Value::String(name) => json!({ name: null }),
            value => json!([value]),
        }
    }

    fn typed(&mut self, schema: &Value) -> Value {
        let kind = schema["type"].as_array().map_or(&schema["type"], |kinds| self.pick(kinds));
        match kind.as_str() {
            Some("null") => Value::Null,
            Some("boolean") => self.rng.random_bool(0.5).into(),
            Some("integer") => self.between(&schema["minimum"], &schema["maximum"], -9).into(),
            Some("number") => (*self.pick(&[0.0, 0.25, 1.0])).into(),
            Some("string") => {
                let length = self.between(&schema["minLength"], &schema["maxLength"], 0);
                let letter = if self.strays() { "雪" } else { "a" };
                letter.repeat(length.max(0) as usize).into()
            }
            Some("array") => {
                let length = self.between(&schema["minItems"], &schema["maxItems"], 0).max(0);
                let item = |index| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
                (0..length as usize).map(|index| self.value(item(index))).collect()
            }
            Some("object") => self.object(schema).into(),
            _ if schema.get("anyOf").or(schema.get("oneOf")).is_some() => Value::Null,
            _ => self.anything(),
        }
    }

    /// One of the two bounds, or one step past it.
    fn between(&mut self, min: &Value, max: &Value, least: i64) -> i64 {
        let min = min.as_i64().unwrap_or(least);
        let (bound, outward) = *self.pick(&[(min, -1), (max.as_i64().unwrap_or(min + 1), 1)]);
        if self.strays() { bound + outward } else { bound }
    }

    fn object(&mut self, schema: &Value) -> Map<String, Value> {
        let mut object = Map::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let required =
                schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            if if required { !self.strays() } else { self.rng.random_bool(0.5) } {
                object.insert(name.clone(), self.value(field));
            }
        }
        let others = &schema["additionalProperties"];
        if others.is_object() || self.strays() {
            object.insert((*self.pick(&["7", "8", "other"])).into(), self.value(others));
        }
        object
    }
}

impl Iterator for Sampler<'_> {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        Some(self.value(self.root))
    }
}
