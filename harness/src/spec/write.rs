//! Writing a suite as YAML, laid out as people write one: a line for each argument and rule.

use serde::{Serialize, Serializer};
use serde_saphyr::{FlowMap, FlowSeq};

use super::keys::{
    BoundRule, CodeRule, Item, Launch, Output, Resources, Step, SuiteSpec, Test, Tolerance,
    Toolchain, When, Xfail,
};
use super::shapes::{At, Entries, Shape, Text};

impl SuiteSpec {
    /// The text of a suite file that says the same.
    pub fn to_yaml(&self) -> String {
        let options =
            serde_saphyr::ser_options! { compact_list_indent: false, prefer_block_scalars: false };
        serde_saphyr::to_string_with_options(self, options).expect("a suite has only text as keys")
    }
}

/// A number goes without quotes, if it will be read back as the same text.
fn scalar<S: Serializer>(text: &str, out: S) -> Result<S::Ok, S::Error> {
    let is_written_so = |it: &f64| serde_saphyr::to_string(it).is_ok_and(|it| it.trim() == text);
    let float = text.parse().ok().filter(is_written_so);
    match (text.parse().ok().filter(|whole: &i64| whole.to_string() == text), float, text.parse()) {
        (Some(whole), ..) => out.serialize_i64(whole),
        (_, Some(float), _) => out.serialize_f64(float),
        (.., Ok(truth)) => out.serialize_bool(truth),
        _ => out.serialize_str(text),
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        scalar(self, out)
    }
}

impl<Map: Serialize> Serialize for At<Shape<Map>> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Shape::Null => out.serialize_unit(),
            Shape::Scalar(text) => scalar(text, out),
            Shape::List(items) => FlowSeq(items).serialize(out),
            Shape::Map(map) => FlowMap(map).serialize(out),
        }
    }
}

impl<T> Serialize for Entries<T>
where
    At<T>: Serialize,
{
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(out)
    }
}

/// Writes each of the maps through `$layout`.
macro_rules! laid_out {
    ($layout:path: $($map:ty),*) => {$(
        impl Serialize for At<$map> {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                $layout(&self.value).serialize(out)
            }
        }
    )*};
}

laid_out!(std::convert::identity: Test, Step, Resources);
laid_out!(FlowMap: Toolchain, Launch, Item, Output, Tolerance, When, BoundRule, CodeRule, Xfail);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::spec::{list, parse, text};

    #[test]
    fn every_built_in_suite_is_written_as_it_was_read() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/suites");
        for suite in std::fs::read_dir(folder).unwrap().flatten() {
            let file = suite.path().join(suite.file_name()).with_extension("yaml");
            let read: SuiteSpec = parse(&std::fs::read_to_string(file).unwrap()).unwrap();
            let again: SuiteSpec = parse(&read.to_yaml()).unwrap();
            assert_eq!(serde_json::to_value(again).unwrap(), serde_json::to_value(read).unwrap());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_text_stays_that_text(given in r"[ -~\n\té]{0,8}|[-+0-9.exo_]{1,6}|null|~|true|No") {
            let test = Test::new(&given, "k.hip").arg(Item::scalar("i32", &given));
            let spec = SuiteSpec { flags: Some(list([&given])), ..SuiteSpec::default() }.test(test);
            let read: SuiteSpec = parse(&spec.to_yaml()).unwrap();
            let Shape::Map(arg) = &read.tests.0[0].args.0[0].value else { panic!("not a map") };
            let flags = read.flags.unwrap().items().unwrap();
            for found in [&read.tests.0[0].name, arg.value.as_ref().unwrap(), &flags[0]] {
                prop_assert_eq!(&found.value, &text(&given).value);
            }
        }
    }
}
