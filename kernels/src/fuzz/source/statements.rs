//! Statements other than calls.

use super::helpers;
use super::writer::{Lines, Writer, braced};
use crate::fuzz::syntax::{Element, LOAD_MULTIPLIER, Place, StackArray, Statement, Value};

impl Writer<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) -> Lines {
        block.iter().flat_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> Lines {
        vec![match statement {
            Statement::Load(place) => {
                let text = self.place(place);
                let loaded = match self.element_of(place) {
                    Element::U64 => format!("(unsigned)({text} >> 16)"),
                    Element::F32 | Element::F64 => format!("(unsigned){text}"),
                    Element::Vector => format!("{text}.w"),
                    _ => text,
                };
                format!("sum = sum * {LOAD_MULTIPLIER} + {loaded};")
            }
            Statement::Store(place) => {
                let stored = match self.element_of(place) {
                    Element::U64 => "(sum + 1) * 0x100000001ull",
                    Element::F32 => "(sum + 1) & 0xffff",
                    Element::Vector => "Vector{sum, sum, sum, sum + 1}",
                    _ => "sum + 1",
                };
                // The address may depend on the sum, so the sum changes only after the store.
                format!("{} = {stored}, ++sum;", self.place(place))
            }
            Statement::AtomicAdd(place) => format!("atomicAdd(&{}, sum);", self.place(place)),
            Statement::StorePointer(variable, index, pointer) => {
                format!("{} = {};", self.element(*variable, *index), self.pointer(pointer))
            }
            Statement::SetPointer(register, pointer) => {
                format!("{} = {};", self.register(*register), self.pointer(pointer))
            }
            Statement::SetN(value) => format!("n = {};", self.value(*value)),
            Statement::CheckAlignment(id) => {
                self.require(helpers::ADDRESS_OF);
                let alignment = self.module.variables[*id].alignment.unwrap_or(1);
                format!("sum += address_of(&{}) % {alignment};", self.mention(*id))
            }
            Statement::RestrictCopy(from, to) => {
                self.require(helpers::RESTRICT_COPY);
                format!("restrict_copy({}, {});", self.pointer(from), self.pointer(to))
            }
            Statement::UseStackArray(array) => return self.use_stack_array(*array),
            // The built-in would drop a condition that has a call in it.
            Statement::Assume(condition) => {
                format!(
                    "{{ bool holds = {}; __builtin_assume(holds); }}",
                    self.condition(condition)
                )
            }
            Statement::AssumeSeparate(pair) => {
                self.require(helpers::ASSUME_SEPARATE);
                let [a, b] = pair.map(|id| self.mention(id));
                format!("__builtin_assume_separate_storage(&{a}, &{b});")
            }
            Statement::Assembly => {
                self.require(helpers::THROUGH_ASSEMBLY);
                r#"THROUGH_ASSEMBLY(sum, "+r");"#.to_owned()
            }
            Statement::Barrier => "__syncthreads();".to_owned(),
            Statement::WaveBarrier => "__syncwarp();".to_owned(),
            Statement::Fence => "__threadfence_block();".to_owned(),
            Statement::If(condition, then, otherwise) => {
                let mut lines =
                    braced(&format!("if {}", self.condition(condition)), self.block(then));
                if !otherwise.is_empty() {
                    lines.pop();
                    lines.extend(braced("} else", self.block(otherwise)));
                }
                return lines;
            }
            Statement::Loop(rounds, body) => {
                let rounds = self.value(*rounds);
                self.loops += 1;
                let (round, body) = (self.value(Value::Round), self.block(body));
                self.loops -= 1;
                let head =
                    format!("for (unsigned {round} = 0, end = {rounds}; {round} < end; ++{round})");
                return braced(&head, body);
            }
            Statement::Break if self.loops == 0 => return Vec::new(),
            Statement::Break => "break;".to_owned(),
            Statement::Return => "return sum;".to_owned(),
            Statement::Call(callee, n, pointer) => {
                let (n, p) = (self.value(*n), self.pointer(pointer));
                return self.call(callee, &n, &p);
            }
        }]
    }

    fn use_stack_array(&mut self, StackArray { len, has_records }: StackArray) -> Lines {
        if has_records {
            self.require(helpers::RECORD);
        }
        let (element, field) =
            if has_records { ("Record<unsigned>", ".value") } else { ("unsigned", "") };
        let lines = vec![
            format!("{element} array[{len}];"),
            format!("for (unsigned i = 0; i < {len}; ++i) array[i]{field} = sum + i;"),
            format!("array[sum % {len}]{field} = t;"),
            format!("sum = sum * {LOAD_MULTIPLIER} + array[(t + n) % {len}]{field};"),
        ];
        braced("", lines)
    }

    fn element_of(&self, place: &Place) -> Element {
        match place {
            Place::Element(id, _) => self.module.variables[*id].element,
            Place::Pointee(..) => Element::U32,
        }
    }
}
