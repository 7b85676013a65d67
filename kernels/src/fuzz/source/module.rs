//! The file as a whole: its variables and its functions.

use itertools::Itertools;

use super::expressions::SPARSE_ELEMENTS;
use super::helpers;
use super::writer::{Lines, PARAMETERS, Writer, braced};
use crate::fuzz::syntax::{
    ClangOption, Element, FunctionId, GRID, Linkage, Module, Register, Role, START_MULTIPLIER,
    Shape, Storage, Variable, VariableId,
};
use crate::fuzz::walk::callees;

pub(in crate::fuzz) fn render(module: &Module) -> String {
    let mut writer = Writer::new(module);
    let with_body = module.functions.iter().positions(|function| !function.body.is_empty());
    let functions = with_body.chain(callees(module.statements())).sorted().dedup().collect_vec();
    let bodies = functions.iter().map(|&id| writer.body(id)).collect_vec();

    let definitions = functions.iter().zip(bodies).map(|(&id, body)| {
        let lines = [writer.declarations_in(Some(id)), body].concat();
        braced(&writer.signature(id), lines).join("\n")
    });
    let definitions = definitions.collect_vec();
    let device_functions = functions.iter().filter(|&&id| !module.functions[id].is_kernel());
    let prototypes = device_functions.map(|&id| format!("{};", writer.signature(id))).join("\n");
    let variables = writer.declarations_in(None).join("\n");
    let declarations = [
        writer.helpers.iter().unique().join("\n"),
        variables,
        prototypes,
        writer.tables_and_classes.iter().unique().join("\n"),
    ];
    let sections = declarations.into_iter().filter(|text| !text.is_empty()).chain(definitions);
    format!("{}\n", sections.format("\n\n"))
}

/// The arguments that clang is to compile the module with.
pub(in crate::fuzz) fn clang_flags(module: &Module) -> Vec<String> {
    let flags = module.options.iter().flat_map(|option| match option {
        ClangOption::DebugInfo => vec!["-g".to_owned()],
        ClangOption::WrappingPointers => {
            vec!["-fwrapv-pointer".to_owned(), format!("-D{}", helpers::POINTERS_WRAP)]
        }
        ClangOption::NoOptimizer => vec!["-Xclang".to_owned(), "-disable-llvm-passes".to_owned()],
    });
    flags.collect()
}

fn mentions(lines: &[String], name: &str) -> bool {
    lines.iter().any(|line| line.split(|c: char| !c.is_alphanumeric()).contains(&name))
}

impl Writer<'_> {
    /// The variables of a function, or else those of the file.
    fn declarations_in(&mut self, scope: Option<FunctionId>) -> Lines {
        let in_scope = self.users.iter().filter(|&(&id, users)| {
            let is_local =
                self.module.variables[id].storage == Storage::Function && users.len() == 1;
            scope == users.first().copied().filter(|_| is_local)
        });
        let in_scope = in_scope.map(|(&id, _)| id).collect_vec();
        in_scope.into_iter().map(|id| self.declaration(id)).collect()
    }

    fn declaration(&mut self, id: VariableId) -> String {
        let (Variable { storage, element, shape, alignment }, threads) =
            (self.module.variables[id], self.module.threads());
        let element = match element {
            Element::U8 => "unsigned char",
            Element::U16 => "unsigned short",
            Element::U32 => "unsigned",
            Element::U64 => "unsigned long long",
            Element::F32 => "float",
            Element::F64 => "double",
            Element::Vector => {
                self.require(helpers::VECTOR);
                "Vector"
            }
            Element::Pointer => "unsigned*",
        };
        let name =
            if storage == Storage::Global { format!("v{id}[{GRID}]") } else { format!("v{id}") };
        let declarator = match shape {
            _ if storage == Storage::Dynamic => format!("{element} {name}[]"),
            Shape::Scalar => format!("{element} {name}"),
            Shape::Flat(spare) => format!("{element} {name}[{}]", threads + spare),
            Shape::Rows(len) => format!("{element} {name}[{}][{len}]", threads.div_ceil(len)),
            Shape::Records => {
                self.require(helpers::RECORD);
                format!("Record<{element}> {name}[{threads}]")
            }
            Shape::Sparse => format!("{element} {name}[{SPARSE_ELEMENTS}]"),
        };
        let space = match storage {
            Storage::Function | Storage::File => "__shared__",
            Storage::Dynamic => "extern __shared__",
            Storage::Global => "__device__",
        };
        let alignment = alignment.map(|bytes| format!(" __align__({bytes})")).unwrap_or_default();
        format!("{space} {declarator}{alignment};")
    }

    fn signature(&mut self, id: FunctionId) -> String {
        let function = &self.module.functions[id];
        let Role::Device { linkage, may_inline } = function.role else {
            self.require(helpers::LAUNCH);
            return format!("extern \"C\" __global__ void k{id}(Launch in, unsigned* out)");
        };
        let linkage = match linkage {
            Linkage::Static => "static ",
            Linkage::External => "",
            Linkage::Inline => "inline ",
        };
        let inlining = if may_inline { "" } else { "__attribute__((noinline)) " };
        if function.is_by_value {
            self.require(helpers::ARGUMENTS);
        }
        let parameters = if function.is_by_value { "Arguments in" } else { PARAMETERS };
        format!("{linkage}__device__ {inlining}unsigned f{id}({parameters})")
    }

    /// The statements, after the declarations of the registers that they use.
    fn body(&mut self, id: FunctionId) -> Lines {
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
                ("sum", format!("unsigned sum = (id + 1) * {START_MULTIPLIER}u;")),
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
}
