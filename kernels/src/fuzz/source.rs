//! A module as HIP source. Whatever is not mentioned is not declared, so small programs read well.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::interpret::{FOLD, SPREAD};
use super::syntax::{
    Callee, Condition, Dispatch, Element, FunctionId, GRID, Home, Index, Linkage, Module, Place,
    Pointer, Register, Role, Shape, Statement, Value, Variable, VariableId,
};

/// What follows a sparse variable lies past 32 KiB, and all else still fits NVIDIA's 48 KiB.
const SPARSE_ELEMENTS: u32 = 8200;
const PARAMETERS: &str = "unsigned sum, unsigned n, unsigned* p";

/// Declarations, each after a text that shows the need for it.
const HELPERS: [(&str, &str); 8] = [
    ("Vector", "typedef unsigned Vector __attribute__((ext_vector_type(4)));"),
    ("Record<", "template <class T> struct Record { char tag; T value; };"),
    ("Launch", "struct Launch { unsigned n; unsigned* data; size_t address; unsigned* p; };"),
    ("Parcel", "struct Parcel { unsigned sum, n; unsigned* p; unsigned ballast[14]; };"),
    (
        ": Base",
        "struct Base { __device__ virtual unsigned run(unsigned, unsigned, unsigned*) { return 0; } };",
    ),
    (
        "returned(",
        "static __device__ __attribute__((noinline)) unsigned* returned(unsigned* p) { return p; }",
    ),
    (
        "address_of(",
        "static __device__ unsigned address_of(void* p) { volatile size_t bits = (size_t)p; return bits; }",
    ),
    (
        "relay(",
        "static __device__ void relay(unsigned* __restrict__ from, unsigned* __restrict__ to) {\n  \
         unsigned held = *from;\n  __syncthreads();\n  *to = ~held;\n}",
    ),
];

struct Writer<'a> {
    module: &'a Module,
    function: FunctionId,
    /// The loops around the statement being written.
    loops: usize,
    users: BTreeMap<VariableId, BTreeSet<FunctionId>>,
    /// Tables and classes.
    dispatchers: BTreeSet<String>,
}

pub(super) fn render(module: &Module) -> String {
    let mut writer = Writer {
        module,
        function: 0,
        loops: 0,
        users: BTreeMap::new(),
        dispatchers: BTreeSet::new(),
    };
    let called = module.statements().into_iter().flat_map(|statement| match statement {
        Statement::Call(callee, ..) => callee.choices(),
        _ => &[],
    });
    let with_body = module.functions.iter().positions(|function| !function.body.is_empty());
    let functions = with_body.chain(called.copied()).sorted().dedup().collect_vec();
    let bodies = functions.iter().map(|&id| writer.body(id)).collect_vec();

    let declarations_in = |scope: Option<FunctionId>| {
        let owned = writer.users.iter().filter(|&(&id, users)| {
            let is_local = module.variables[id].home == Home::Function && users.len() == 1;
            scope == users.first().copied().filter(|_| is_local)
        });
        owned.map(|(&id, _)| writer.declaration(id)).collect_vec()
    };
    let prototypes = functions.iter().filter(|&&id| !module.functions[id].is_kernel());
    let mut sections = vec![
        declarations_in(None).join("\n"),
        prototypes.map(|&id| format!("{};", writer.signature(id))).join("\n"),
        writer.dispatchers.iter().join("\n"),
    ];
    sections.extend(functions.iter().zip(bodies).map(|(&id, body)| {
        braced(&writer.signature(id), [declarations_in(Some(id)), body].concat()).join("\n")
    }));
    let text = sections.iter().filter(|section| !section.is_empty()).join("\n\n");
    let helpers = HELPERS.iter().filter(|(sign, _)| text.contains(sign));
    format!("{}\n\n{text}\n", helpers.map(|(_, helper)| helper).join("\n"))
}

fn braced(head: &str, lines: Vec<String>) -> Vec<String> {
    let inner = lines.into_iter().map(|line| format!("  {line}"));
    [format!("{head} {{")].into_iter().chain(inner).chain(["}".to_owned()]).collect()
}

fn mentions(lines: &[String], name: &str) -> bool {
    lines.iter().any(|line| line.split(|c: char| !c.is_alphanumeric()).contains(&name))
}

impl Writer<'_> {
    fn declaration(&self, id: VariableId) -> String {
        let (Variable { home, element, shape, alignment }, threads) =
            (self.module.variables[id], self.module.threads());
        let element = match element {
            Element::U8 => "unsigned char",
            Element::U16 => "unsigned short",
            Element::U32 => "unsigned",
            Element::U64 => "unsigned long long",
            Element::F32 => "float",
            Element::F64 => "double",
            Element::Vector => "Vector",
            Element::Pointer => "unsigned*",
        };
        let name = if home == Home::Global { format!("v{id}[{GRID}]") } else { format!("v{id}") };
        let declarator = match shape {
            _ if home == Home::Dynamic => format!("{element} {name}[]"),
            Shape::Scalar => format!("{element} {name}"),
            Shape::Flat(spare) => format!("{element} {name}[{}]", threads + spare),
            Shape::Rows(len) => format!("{element} {name}[{}][{len}]", threads.div_ceil(len)),
            Shape::Records => format!("Record<{element}> {name}[{threads}]"),
            Shape::Sparse => format!("{element} {name}[{SPARSE_ELEMENTS}]"),
        };
        let space = match home {
            Home::Function | Home::File => "__shared__",
            Home::Dynamic => "extern __shared__",
            Home::Global => "__device__",
        };
        let alignment = alignment.map(|bytes| format!(" __align__({bytes})")).unwrap_or_default();
        format!("{space} {declarator}{alignment};")
    }

    fn signature(&self, id: FunctionId) -> String {
        let function = &self.module.functions[id];
        let Role::Device { linkage, may_inline } = function.role else {
            return format!("extern \"C\" __global__ void k{id}(Launch in, unsigned* out)");
        };
        let linkage = match linkage {
            Linkage::Static => "static ",
            Linkage::External => "",
            Linkage::Inline => "inline ",
        };
        let inlining = if may_inline { "" } else { "__attribute__((noinline)) " };
        let parameters = if function.is_by_value { "Parcel in" } else { PARAMETERS };
        format!("{linkage}__device__ {inlining}unsigned f{id}({parameters})")
    }

    fn body(&mut self, id: FunctionId) -> Vec<String> {
        self.function = id;
        let function = &self.module.functions[id];
        let ([width, height], threads) = (self.module.block, self.module.threads());
        let (p, mut lines) = (self.register(Register::P), self.block(&function.body));
        lines.push(if function.is_kernel() { "out[id] = sum;" } else { "return sum;" }.to_owned());

        let row = if height > 1 { format!(" + {width} * threadIdx.y") } else { String::new() };
        let mut registers = vec![("t", format!("unsigned t = threadIdx.x{row};"))];
        if function.is_kernel() {
            let declared = if function.is_by_value { "" } else { "unsigned* " };
            registers.extend([
                ("id", format!("unsigned id = blockIdx.x * {threads} + t;")),
                ("sum", format!("unsigned sum = (id + 1) * {SPREAD}u;")),
                ("own", "unsigned own = 0;".to_owned()),
                ("p", format!("{declared}{p} = in.data + id;")),
            ]);
        } else if function.is_by_value {
            registers.push(("sum", "unsigned sum = in.sum;".to_owned()));
        }
        if function.is_kernel() || function.is_by_value {
            registers.push(("n", "unsigned n = in.n;".to_owned()));
        }
        registers.push(("q", format!("unsigned* q = {p};")));
        for (name, declaration) in registers.into_iter().rev() {
            if mentions(&lines, name) {
                lines.insert(0, declaration);
            }
        }
        lines
    }

    fn block(&mut self, block: &[Statement]) -> Vec<String> {
        block.iter().flat_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Statement) -> Vec<String> {
        vec![match statement {
            Statement::Load(place) => {
                let text = self.place(place);
                let loaded = match self.element_of(place) {
                    Element::U64 => format!("(unsigned)({text} >> 16)"),
                    Element::F32 | Element::F64 => format!("(unsigned){text}"),
                    Element::Vector => format!("{text}.w"),
                    _ => text,
                };
                format!("sum = sum * {FOLD} + {loaded};")
            }
            Statement::Store(place) => {
                let stored = match self.element_of(place) {
                    Element::U64 => "(sum + 1) * 0x100000001ull",
                    Element::F32 => "(sum + 1) & 0xffff",
                    _ => "sum + 1",
                };
                // C++17 would evaluate `++sum` before an address that depends on the sum.
                let place = self.place(place);
                return vec![format!("{place} = {stored}, ++sum;")];
            }
            Statement::AtomicAdd(place) => format!("atomicAdd(&{}, sum);", self.place(place)),
            Statement::Keep(variable, index, pointer) => {
                format!("{} = {};", self.element(*variable, *index), self.pointer(pointer))
            }
            Statement::SetPointer(register, pointer) => {
                format!("{} = {};", self.register(*register), self.pointer(pointer))
            }
            Statement::SetN(value) => format!("n = {};", self.value(*value)),
            Statement::CheckAlignment(id) => {
                let alignment = self.module.variables[*id].alignment.unwrap_or(1);
                format!("sum += address_of(&{}) % {alignment};", self.mention(*id))
            }
            Statement::Relay(from, to) => {
                format!("relay({}, {});", self.pointer(from), self.pointer(to))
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
                let arguments = format!("sum, {}, {}", self.value(*n), self.pointer(pointer));
                return self.call(callee, &arguments);
            }
        }]
    }

    fn call(&mut self, callee: &Callee, arguments: &str) -> Vec<String> {
        let module = self.module;
        let passed = |id: FunctionId, arguments: &str| match module.functions[id].is_by_value {
            true => format!("(Parcel{{{arguments}}})"),
            false => format!("({arguments})"),
        };
        let (dispatch, condition, [a, b]) = match callee {
            Callee::Direct(id) => return vec![format!("sum = f{id}{};", passed(*id, arguments))],
            Callee::ForEffect(id) => return vec![format!("f{id}{};", passed(*id, arguments))],
            Callee::Chosen(dispatch, condition, choices) => {
                (*dispatch, self.condition(condition), *choices)
            }
        };
        let (name, qualifiers) = match dispatch {
            Dispatch::ConstantTable => (format!("fixed{a}_{b}"), "static __device__ const "),
            Dispatch::MutableTable => (format!("open{a}_{b}"), "__device__ "),
            Dispatch::StackTable => ("table".to_owned(), ""),
            Dispatch::Virtual => {
                self.dispatchers.extend([a, b].map(|id| {
                    let call = passed(id, "sum, n, p");
                    let method =
                        format!("__device__ unsigned run({PARAMETERS}) {{ return f{id}{call}; }}");
                    format!("struct Calls{id} : Base {{\n  {method}\n}};")
                }));
                let call = format!("sum = ({condition} ? (Base*)&b : &a)->run({arguments});");
                return vec![format!("{{ Calls{a} a; Calls{b} b; {call} }}")];
            }
        };
        let table = format!("{qualifiers}decltype(&f{a}) {name}[] = {{f{a}, f{b}}};");
        let call = format!("sum = {name}[{condition}]{};", passed(a, arguments));
        if dispatch == Dispatch::StackTable {
            return vec![format!("{{ {table} {call} }}")];
        }
        self.dispatchers.insert(table);
        vec![call]
    }

    fn element_of(&self, place: &Place) -> Element {
        match place {
            Place::Element(id, _) => self.module.variables[*id].element,
            Place::Pointee(..) => Element::U32,
        }
    }

    fn place(&mut self, place: &Place) -> String {
        match place {
            Place::Element(variable, index) => self.element(*variable, *index),
            Place::Pointee(pointer, index) => {
                format!("{}[{}]", self.pointer(pointer), self.index(*index))
            }
        }
    }

    fn mention(&mut self, id: VariableId) -> String {
        self.users.entry(id).or_default().insert(self.function);
        format!("v{id}")
    }

    fn element(&mut self, id: VariableId, index: Index) -> String {
        let (Variable { home, shape, .. }, at) = (self.module.variables[id], self.index(index));
        let copy = if home == Home::Global { "[blockIdx.x]" } else { "" };
        let subscripts = match shape {
            Shape::Scalar => String::new(),
            Shape::Flat(_) => format!("[{at}]"),
            Shape::Rows(len) => format!("[{at} / {len}][{at} % {len}]"),
            Shape::Records => format!("[{at}].value"),
            Shape::Sparse => {
                format!("[{at} * {}]", (SPARSE_ELEMENTS - 1) / (self.module.threads() - 1))
            }
        };
        format!("{}{copy}{subscripts}", self.mention(id))
    }

    fn index(&self, index: Index) -> String {
        let threads = self.module.threads();
        match index {
            Index::Fixed(at) => at.to_string(),
            Index::OWN => "t".to_owned(),
            Index::Rotated(by) => format!("(t + {by}) % {threads}"),
            Index::Reversed => format!("({} - t)", threads - 1),
        }
    }

    fn register(&self, register: Register) -> &'static str {
        match register {
            Register::P if self.module.functions[self.function].is_by_value => "in.p",
            Register::P => "p",
            Register::Q => "q",
        }
    }

    fn pointer(&mut self, pointer: &Pointer) -> String {
        match pointer {
            Pointer::Null => "((unsigned*)nullptr)".to_owned(),
            Pointer::Register(register) => self.register(*register).to_owned(),
            Pointer::Address(variable, index) => format!("(&{})", self.element(*variable, *index)),
            Pointer::Kept(variable, index) => self.element(*variable, *index),
            Pointer::Private => "(&own)".to_owned(),
            Pointer::Buffer => "(in.data + id)".to_owned(),
            Pointer::BufferAsInteger => "((unsigned*)in.address + id)".to_owned(),
            Pointer::Select(condition, choices) => {
                let [a, b] = choices.each_ref().map(|choice| self.pointer(choice));
                format!("({} ? {b} : {a})", self.condition(condition))
            }
            Pointer::Returned(inner) => format!("returned({})", self.pointer(inner)),
            Pointer::Recast(inner) => format!("((unsigned*)(size_t){})", self.pointer(inner)),
        }
    }

    fn condition(&mut self, condition: &Condition) -> String {
        match condition {
            Condition::Odd(value) => format!("({} & 1)", self.value(*value)),
            Condition::Above(value, bound) => format!("({} > {bound})", self.value(*value)),
            Condition::Equals(value, number) => format!("({} == {number})", self.value(*value)),
            Condition::Differ(pair) => {
                format!("({} != {})", self.pointer(&pair[0]), self.pointer(&pair[1]))
            }
        }
    }

    fn value(&self, value: Value) -> String {
        match value {
            Value::Constant(number) => format!("{number}u"),
            Value::N => "n".to_owned(),
            Value::NMinusOne => "(n - 1)".to_owned(),
            Value::Round if self.loops == 0 => "0u".to_owned(),
            Value::Round => format!("r{}", self.loops),
            Value::RoundPlusN => format!("({} + n)", self.value(Value::Round)),
            Value::Block => "blockIdx.x".to_owned(),
            Value::Thread => "t".to_owned(),
            Value::Wave => "(t / 32)".to_owned(),
            Value::Data => "(sum >> 4 & 3)".to_owned(),
        }
    }
}
