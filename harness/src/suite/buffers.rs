//! Checking what a suite says of one buffer.

use std::path::Path;

use lowering::names::look_up;
use xxhash_rust::xxh3::xxh3_64;

use super::scope::Scope;
use crate::data::{Criteria, Element, Tolerance, Values, file_len};
use crate::expr::Number;
use crate::mistake::Problem;
use crate::program::{BufferSpec, Expectation};
use crate::spec::{self, At, Item, Many, Origin, Shape, Text};

const MOST_BYTES: usize = 1 << 32;

/// Reads the buffers of one test with one choice of params.
pub(super) struct BufferReader<'a> {
    pub scope: &'a Scope,
    /// The suite's folder.
    pub folder: &'a Path,
}

impl BufferReader<'_> {
    pub(super) fn read(
        &self,
        name: &str,
        item: &At<Item>,
        is_global: bool,
    ) -> Result<BufferSpec, Problem> {
        if let Some(stray) = item.value.value.as_ref().or(item.buffer.as_ref()) {
            return Err(stray
                .span
                .problem("a buffer has no `value` or `buffer`")
                .advise("`init` gives a buffer its contents"));
        }
        let element = element(self.scope, item)?;
        let len = item.len.as_ref().ok_or_else(|| {
            item.span.problem(format!(
                "`{name}` needs a `len` to be a buffer, or a `value` to be a scalar"
            ))
        })?;
        let len =
            self.scope.integer(len, "`len`", 1..=(MOST_BYTES / element.size()) as i64)? as usize;
        let mut buffer = BufferSpec {
            name: name.to_owned(),
            is_global,
            element,
            len,
            init: None,
            expect: None,
            span: item.span,
        };

        if let Some(init) = &item.init {
            let values = self
                .values(init, &buffer)?
                .ok_or_else(|| init.span.problem("only `expect` can be `reference`"))?;
            buffer.init = Some(values);
        }
        let qualifier = [
            item.tolerance.as_ref().map(|it| it.span),
            item.range.as_ref().map(|it| it.span),
            item.order.as_ref().map(|it| it.span),
        ];
        match (&item.expect, qualifier.into_iter().flatten().next()) {
            (Some(expect), _) => {
                let values = self.values(expect, &buffer)?;
                if matches!(values, Some(Values::Random { .. })) {
                    return Err(expect
                        .span
                        .problem("only `init` can be `random`")
                        .advise("`expect: reference` takes what the reference run gives"));
                }
                buffer.expect = Some(Expectation { values, criteria: self.criteria(item, len)? });
            }
            (None, Some(span)) => return Err(span.problem("this has no effect without `expect`")),
            (None, None) => {}
        }
        Ok(buffer)
    }

    /// `None` for `reference`.
    fn values(
        &self,
        given: &At<Shape<Origin>>,
        buffer: &BufferSpec,
    ) -> Result<Option<Values>, Problem> {
        let &BufferSpec { element, len, .. } = buffer;
        let random = |bounds| Values::Random { bounds, stream: xxh3_64(buffer.name.as_bytes()) };
        let counted = |found: usize, values| match found == len {
            true => Ok(Some(values)),
            false => Err(given.span.problem(format!(
                "this has {found} elements, but the `len` of `{}` is {len}",
                buffer.name
            ))),
        };
        match &given.value {
            Shape::Scalar(word) if word.eq_ignore_ascii_case("reference") => Ok(None),
            Shape::Scalar(word) if word.eq_ignore_ascii_case("random") => {
                Ok(Some(random(Values::default_bounds(element))))
            }
            Shape::Scalar(text) => {
                let text = Text { value: text.clone(), span: given.span };
                let formula = self.scope.formula(&text, true).map_err(|problem| {
                    match text.chars().all(char::is_alphabetic) {
                        true => problem.advise(lowering::names::suggest(
                            &text,
                            self.scope.params.keys().map(String::as_str).chain([
                                "random",
                                "reference",
                                "i",
                            ]),
                        )),
                        false => problem,
                    }
                })?;
                Ok(Some(Values::Formula(formula)))
            }
            Shape::List(items) => {
                let mut bytes = Vec::new();
                for item in items {
                    bytes.extend(element.bytes(scalar(self.scope, item, element)?));
                }
                counted(items.len(), Values::Listed(bytes))
            }
            Shape::Map(Origin { file: Some(file), random: None }) => {
                let path = self.folder.join(self.scope.substitute(file)?);
                counted(
                    file_len(&path, element).map_err(|why| file.span.problem(why))?,
                    Values::File(path),
                )
            }
            Shape::Map(Origin { file: None, random: Some(bounds) }) => {
                Ok(Some(random(self.bounds(bounds, element)?)))
            }
            _ => Err(given.span.problem(
                "expected a list, an expression, `{ file: NAME }` or `{ random: [LOW, HIGH] }`",
            )),
        }
    }

    fn bounds(&self, given: &Many, element: Element) -> Result<[Number; 2], Problem> {
        let [low, high] = pair(given, "[LOW, HIGH]")?;
        let bounds = [
            element.decode(scalar(self.scope, &low, element)?),
            element.decode(scalar(self.scope, &high, element)?),
        ];
        let in_order = match bounds {
            [Number::Int(low), Number::Int(high)] => low <= high,
            [low, high] => (0.0..f64::INFINITY).contains(&(high.as_float() - low.as_float())),
        };
        if in_order {
            Ok(bounds)
        } else {
            Err(given.span.problem("the bounds must be finite, with the lower one first"))
        }
    }

    fn criteria(&self, item: &Item, len: usize) -> Result<Criteria, Problem> {
        let mut criteria =
            Criteria { tolerance: Tolerance::default(), range: 0..len, any_order: false };
        if let Some(tolerance) = &item.tolerance {
            criteria.tolerance = self.tolerance(tolerance)?;
        }
        if let Some(range) = &item.range {
            let [start, end] = pair(range, "[FIRST, END], where END is one past the last")?;
            let start = self.scope.integer(&start, "the first index", 0..=len as i64 - 1)?;
            criteria.range = start as usize
                ..self.scope.integer(&end, "the end", start + 1..=len as i64)? as usize;
        }
        if let Some(order) = &item.order {
            criteria.any_order = look_up("order", order, ["any", "exact"], |word| word)
                .map_err(|unknown| order.span.unknown(unknown))?
                == "any";
        }
        Ok(criteria)
    }

    fn tolerance(&self, given: &spec::Tolerance) -> Result<Tolerance, Problem> {
        let bound = |text: &Text| match self.scope.number(text)?.as_float() {
            value if (0.0..f64::INFINITY).contains(&value) => Ok(value),
            _ => Err(self.scope.problem(text, "a tolerance must be finite and not negative")),
        };
        Ok(Tolerance {
            ulp: given
                .ulp
                .as_ref()
                .map(|ulp| self.scope.integer(ulp, "`ulp`", 0..=i64::MAX))
                .transpose()?
                .map(i64::unsigned_abs),
            abs: given.abs.as_ref().map(bound).transpose()?,
            rel: given.rel.as_ref().map(bound).transpose()?,
        })
    }
}

pub(super) fn element(scope: &Scope, item: &At<Item>) -> Result<Element, Problem> {
    let name = item
        .element
        .as_ref()
        .ok_or_else(|| item.span.problem("this needs a `type`").advise("such as `type: f32`"))?;
    scope.substitute(name)?.parse().map_err(|unknown| name.span.unknown(unknown))
}

/// The bits of one value of type `element`.
pub(super) fn scalar(scope: &Scope, text: &Text, element: Element) -> Result<u64, Problem> {
    element.encode(scope.number(text)?).map_err(|why| scope.problem(text, why))
}

fn pair(given: &Many, form: &str) -> Result<[Text; 2], Problem> {
    given.items()?.try_into().map_err(|_| given.span.problem(format!("expected {form}")))
}
