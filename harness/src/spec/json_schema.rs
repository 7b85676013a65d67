//! The JSON Schema of a suite file, which editors use to complete and check one.
//!
//! `UPDATE=1 cargo test -p harness json_schema` writes it again.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{env, fs};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::keys::SuiteSpec;
use super::shapes::{At, Entries, NoMap, Shape};

/// Gives a wrapper type the schema that `$body` builds with `$generator`.
macro_rules! inline_schema {
    ($(<$inner:ident>)? for $ty:ty, $generator:ident => $body:expr) => {
        impl$(<$inner: JsonSchema>)? JsonSchema for $ty {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $body
            }
        }
    };
}

/// YAML's numbers and booleans are read as text too.
fn scalar() -> Schema {
    json_schema!({ "type": ["string", "number", "boolean"] })
}

inline_schema!(<T> for At<T>, generator => match T::schema_id() == String::schema_id() {
    true => scalar(),
    false => generator.subschema_for::<T>(),
});
inline_schema!(for NoMap, _generator => false.into());
inline_schema!(<T> for Shape<T>, generator => match T::schema_id() == NoMap::schema_id() {
    true => json_schema!({ "type": ["string", "number", "boolean", "array"], "items": scalar() }),
    false => json_schema!({ "anyOf": [
        { "type": ["string", "number", "boolean", "array", "null"], "items": scalar() },
        generator.subschema_for::<T>(),
    ] }),
});
inline_schema!(<T> for Entries<T>, generator => {
    let entry = generator.subschema_for::<T>();
    json_schema!({ "anyOf": [{ "type": ["array", "null"], "items": entry }, entry] })
});

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn generated() -> Value {
    schemars::schema_for!(SuiteSpec).to_value()
}

fn validate(yaml: &str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:suite", generated()).unwrap();
    let schema = compiler.compile("urn:suite", &mut schemas).unwrap();
    let suite: Value = super::read::parse(yaml).unwrap();
    schemas.validate(&suite, schema).map_err(|why| format!("{why:#}"))
}

#[test]
fn the_published_schema_is_current() {
    let path = in_repository("docs/schemas/suite.schema.json");
    if env::var_os("UPDATE").is_some() {
        fs::write(&path, format!("{:#}\n", generated())).unwrap();
    }
    let published: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(published == generated(), "run `UPDATE=1 cargo test -p harness json_schema`");
}

#[test]
fn the_built_in_suites_are_valid() {
    let folders = fs::read_dir(in_repository("kernels/suites")).unwrap().flatten();
    let files: Vec<_> =
        folders.map(|it| it.path().join(it.file_name()).with_extension("yaml")).collect();
    assert!(files.len() >= 2);
    for file in files {
        validate(&fs::read_to_string(&file).unwrap())
            .unwrap_or_else(|why| panic!("{file:?}: {why}"));
    }
}

#[test]
fn a_misspelt_or_missing_key_is_invalid() {
    let suite = "tests: { name: a, source: a.hip, launch: { grid: 1, block: [8, 8] }, args: [null, { len: 4 }] }";
    assert_eq!(validate(suite), Ok(()));
    for (right, wrong) in [("len", "length"), ("grid: 1, ", ""), ("[8, 8]", "{ x: 8 }")] {
        assert!(validate(&suite.replace(right, wrong)).is_err(), "{wrong}");
    }
}
