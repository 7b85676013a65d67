//! Calls, with the tables and classes that indirect ones go through.

use super::helpers;
use super::writer::{Lines, PARAMETERS, Writer, braced};
use crate::fuzz::syntax::{
    Callee, CopyUnit, Dispatch, FirstCall, FunctionId, Hierarchy, Inheritance, TableAccess,
    TableStorage,
};

/// An indirect call. Its code finds the condition in the variable `is_second`.
struct IndirectCall<'a> {
    /// Ends the name of each of its declarations.
    id: usize,
    first: FunctionId,
    second: FunctionId,
    n: &'a str,
    p: &'a str,
}

impl Writer<'_> {
    pub(super) fn call(&mut self, callee: &Callee, n: &str, p: &str) -> Lines {
        match callee {
            Callee::Direct(id) => vec![format!("sum = f{id}{};", self.arguments(*id, n, p))],
            Callee::ResultUnused(id) => vec![format!("f{id}{};", self.arguments(*id, n, p))],
            &Callee::Indirect(dispatch, ref condition, choices @ [first, second]) => {
                let earlier = self.indirect_calls.iter().position(|&it| it == (dispatch, choices));
                let id = earlier.unwrap_or(self.indirect_calls.len());
                self.indirect_calls.push((dispatch, choices));
                let mut lines = vec![format!("bool is_second = {};", self.condition(condition))];
                lines.extend(self.dispatch(dispatch, &IndirectCall { id, first, second, n, p }));
                braced("", lines)
            }
        }
    }

    /// The arguments for `function`, in parentheses.
    fn arguments(&self, function: FunctionId, n: &str, p: &str) -> String {
        match self.module.functions[function].is_by_value {
            true => format!("(Arguments{{sum, {n}, {p}}})"),
            false => format!("(sum, {n}, {p})"),
        }
    }

    /// A method that calls `function`.
    fn method(&self, name: &str, function: FunctionId) -> String {
        let arguments = self.arguments(function, "n", "p");
        format!("__device__ unsigned {name}({PARAMETERS}) {{ return f{function}{arguments}; }}")
    }

    /// Declares a struct or a union.
    fn declare_class(&mut self, head: &str, members: Lines, is_local: bool) {
        let class = braced(head, members).join("\n");
        self.tables_and_classes.push(match is_local {
            true => format!("namespace {{ {class}; }}"),
            false => format!("{class};"),
        });
    }

    fn dispatch(&mut self, dispatch: Dispatch, call: &IndirectCall<'_>) -> Lines {
        let &IndirectCall { id, first, second, n, p } = call;
        let (pointer_type, arguments) =
            (format!("decltype(&f{first})"), self.arguments(first, n, p));
        match dispatch {
            Dispatch::Table(storage, access) => self.through_table(storage, access, call),
            Dispatch::Virtual(hierarchy) => self.through_hierarchy(hierarchy, call),
            Dispatch::ObjectOrPointer => self.through_object_or_pointer(call),
            Dispatch::Punned => vec![
                format!("union {{ {pointer_type} function; size_t bits; }} slot = {{f{first}}};"),
                format!("if (is_second) slot.bits = (size_t)f{second};"),
                format!("sum = slot.function{arguments};"),
            ],
            Dispatch::Blended => vec![
                "size_t mask = -(size_t)is_second;".to_owned(),
                format!("size_t bits = ((size_t)f{first} & ~mask) | ((size_t)f{second} & mask);"),
                format!("sum = (({pointer_type})bits){arguments};"),
            ],
            Dispatch::MemberPointer => {
                let virtual_one = format!("virtual {}", self.method("second", second));
                let methods = vec![self.method("first", first), virtual_one];
                self.declare_class(&format!("struct Methods{id}"), methods, true);
                vec![
                    format!("Methods{id} object;"),
                    format!(
                        "auto method = is_second ? &Methods{id}::second : &Methods{id}::first;"
                    ),
                    format!("sum = (object.*method)(sum, {n}, {p});"),
                ]
            }
        }
    }

    fn through_table(
        &mut self,
        storage: TableStorage,
        access: TableAccess,
        &IndirectCall { id, first, second, n, p }: &IndirectCall<'_>,
    ) -> Lines {
        let (table, entry) = (format!("table{id}"), format!("decltype(&f{first})"));
        let definition = if access == TableAccess::Indexed {
            format!("{entry} {table}[] = {{f{first}, f{second}}};")
        } else {
            self.require(helpers::VECTOR);
            self.require(helpers::TABLE);
            format!("Table<{entry}> {table} = {{{{f{first}, f{second}}}}};")
        };
        let mut lines = Vec::new();
        match storage {
            TableStorage::Constant => {
                self.tables_and_classes.push(format!("static __device__ const {definition}"));
            }
            TableStorage::Mutable => {
                self.tables_and_classes.push(format!("__device__ {definition}"))
            }
            TableStorage::Stack => lines.push(definition),
        }
        let function = match access {
            TableAccess::Indexed => format!("{table}[is_second]"),
            TableAccess::Masked => {
                self.require(helpers::ALIGN_DOWN);
                lines.push(format!("const auto* last = &{table}.entries[1];"));
                "(is_second ? *last : *(decltype(last))__builtin_align_down(last, 16))".to_owned()
            }
            TableAccess::Copied(unit) => {
                let each = |parts, count| {
                    format!(
                        "for (int i = 0; i < {count}; ++i) copy.{parts}[i] = {table}.{parts}[i];"
                    )
                };
                // An analysis that overlooks the copying still finds a function to call.
                lines.push(format!("Table<{entry}> copy = {{{{f{first}, f{first}}}}};"));
                lines.push(match unit {
                    CopyUnit::Bytes => each("bytes", 16),
                    CopyUnit::Words => each("words", 4),
                    CopyUnit::Vector => format!("copy.vector = {table}.vector;"),
                    CopyUnit::Memcpy => format!("__builtin_memcpy(&copy, &{table}, sizeof copy);"),
                });
                "copy.entries[is_second]".to_owned()
            }
        };
        lines.push(format!("sum = {function}{};", self.arguments(first, n, p)));
        lines
    }

    fn through_hierarchy(
        &mut self,
        Hierarchy { inheritance, first_call, is_local }: Hierarchy,
        &IndirectCall { id, first, second, n, p }: &IndirectCall<'_>,
    ) -> Lines {
        let [base, sibling, derived] = ["Base", "Sibling", "Derived"].map(|it| format!("{it}{id}"));
        let mut base_members = vec![self.method("run", first)];
        let mut derived_members = vec![self.method("run", second)];
        let lines = match first_call {
            FirstCall::OnBaseObject => vec![
                format!("{base} base;"),
                format!("{derived} derived;"),
                format!("sum = (is_second ? (Root*)&derived : &base)->run(sum, {n}, {p});"),
            ],
            FirstCall::InConstructor => {
                let parameters = format!("(bool calls, {PARAMETERS})");
                base_members.push(format!(
                    "__device__ {base}{parameters} {{ if (calls) result = call(sum, n, p); }}"
                ));
                derived_members.push(format!(
                    "__device__ {derived}{parameters} : {base}(calls, sum, n, p) {{}}"
                ));
                vec![
                    format!("{derived} object(!is_second, sum, {n}, {p});"),
                    format!("sum = is_second ? object.call(sum, {n}, {p}) : object.result;"),
                ]
            }
            FirstCall::InDestructor => {
                base_members.extend([
                    "unsigned *pending = nullptr, n, *p;".to_owned(),
                    format!(
                        "__device__ ~{base}() {{ if (pending) *pending = call(*pending, n, p); }}"
                    ),
                ]);
                vec![
                    format!("{derived} object;"),
                    format!("if (is_second) sum = object.call(sum, {n}, {p});"),
                    format!("else object.pending = &sum, object.n = {n}, object.p = {p};"),
                ]
            }
        };

        let (root, sibling_head) = match inheritance {
            Inheritance::Single => ("Root", None),
            Inheritance::Multiple => ("Root", Some(format!("struct {sibling}"))),
            Inheritance::VirtualBase => ("virtual Root", None),
            Inheritance::Diamond => {
                ("virtual Root", Some(format!("struct {sibling} : virtual Root")))
            }
        };
        self.require(helpers::ROOT);
        self.declare_class(&format!("struct {base} : {root}"), base_members, is_local);
        let mut bases = base;
        if let Some(head) = sibling_head {
            let members = vec!["__device__ virtual void unused() {}".to_owned()];
            self.declare_class(&head, members, is_local);
            bases = format!("{sibling}, {bases}");
        }
        self.declare_class(&format!("struct {derived} : {bases}"), derived_members, is_local);
        lines
    }

    fn through_object_or_pointer(
        &mut self,
        &IndirectCall { id, first, second, n, p }: &IndirectCall<'_>,
    ) -> Lines {
        self.require(helpers::ROOT);
        self.require(helpers::PLACEMENT_NEW);
        let functor = vec![self.method("run", first)];
        self.declare_class(&format!("struct Functor{id} : Root"), functor, true);
        let members = vec![
            format!("Functor{id} object;"),
            format!("decltype(&f{second}) function;"),
            format!("__device__ __attribute__((noinline)) Callback{id}(bool is_second) {{"),
            format!("  if (is_second) function = f{second}; else new (&object, 0) Functor{id};"),
            "}".to_owned(),
        ];
        self.declare_class(&format!("union Callback{id}"), members, true);
        vec![
            format!("Callback{id} callback(is_second);"),
            format!("if (is_second) sum = callback.function{};", self.arguments(second, n, p)),
            format!("else sum = callback.object.call(sum, {n}, {p});"),
        ]
    }
}
