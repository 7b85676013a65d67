use itertools::Itertools;

use super::interpret::launch;
use super::syntax::{
    Condition, Disguise, Function, Index, LOAD_MULTIPLIER, Module, Place, Pointer, Role,
    START_MULTIPLIER, Statement, Storage, Value, Variable,
};
use super::{Dice, Program};

const STORE: Statement = Statement::Store(Place::Element(0, Index::OWN));
const LOAD_OPPOSITE: Statement = Statement::Load(Place::Element(0, Index::Reversed));

fn program(number: u64) -> Program {
    Program::generate(&mut Dice::new(1, number))
}

fn kernel(body: Vec<Statement>) -> Module {
    let functions = vec![Function { role: Role::Kernel(2), is_by_value: false, body }];
    Module { block: [8, 1], variables: vec![Variable::PLAIN], functions, options: Vec::new() }
}

fn repaired(module: Module) -> Vec<Statement> {
    Program::repaired(module, 4).unwrap().module.functions.remove(0).body
}

#[test]
fn a_program_depends_only_on_its_seed_and_number() {
    assert_eq!(program(7), program(7));
    let other_seed = Program::generate(&mut Dice::new(2, 0));
    assert!((0..50).map(program).chain([other_seed]).map(|it| it.source()).all_unique());
}

#[test]
fn the_output_is_what_the_source_says() {
    let module = kernel(vec![STORE, Statement::Barrier, LOAD_OPPOSITE]);
    let stored = |id: u32| (id + 1).wrapping_mul(START_MULTIPLIER).wrapping_add(1);
    let wanted =
        (0..16).map(|id| stored(id).wrapping_mul(LOAD_MULTIPLIER).wrapping_add(stored(id ^ 7)));
    assert_eq!(launch(&module, 0, 2).unwrap(), wanted.collect_vec());
}

#[test]
fn a_race_gets_a_barrier_and_a_fence_is_none() {
    assert_eq!(
        repaired(kernel(vec![STORE, Statement::Fence, LOAD_OPPOSITE])),
        [STORE, Statement::Fence, Statement::Barrier, LOAD_OPPOSITE]
    );
}

#[test]
fn a_race_over_a_back_edge_gets_a_barrier() {
    let looped = |body| vec![Statement::Loop(Value::N, body)];
    assert_eq!(
        repaired(kernel(looped(vec![STORE, Statement::Barrier, LOAD_OPPOSITE]))),
        looped(vec![Statement::Barrier, STORE, Statement::Barrier, LOAD_OPPOSITE])
    );
}

#[test]
fn what_no_barrier_can_cure_is_dropped() {
    let divergent = |then| Statement::If(Condition::Odd(Value::Thread), then, Vec::new());
    let crowded = Statement::Store(Place::Element(0, Index::ZERO));
    let body =
        vec![LOAD_OPPOSITE, STORE, divergent(vec![Statement::Barrier, LOAD_OPPOSITE]), crowded];
    assert_eq!(repaired(kernel(body)), [STORE, divergent(Vec::new()), Statement::Barrier]);
}

#[test]
fn two_views_of_dynamic_lds_are_one_memory() {
    let load = Statement::Load(Place::Element(1, Index::OWN));
    let variables = vec![Variable { storage: Storage::Dynamic, ..Variable::PLAIN }; 2];
    let module = Module { variables, ..kernel(vec![STORE, load.clone()]) };
    assert_eq!(repaired(module), [STORE, Statement::Barrier, load]);
}

#[test]
fn an_assumption_stays_only_if_it_is_true() {
    let [a, b] = [0, 1].map(|id| Pointer::Address(id, Index::ZERO));
    let differ = |pair| Statement::Assume(Condition::Differ(Box::new(pair)));
    let hints = vec![Statement::AssumeSeparate([0, 1]), differ([a.clone(), b])];
    let null = Pointer::Disguised(Disguise::Referenced, Box::new(Pointer::Null));
    let false_ones = vec![differ([a.clone(), a.clone()]), differ([a, null])];
    let body = [hints.clone(), false_ones, vec![STORE]].concat();
    let with = |storage| Module {
        variables: vec![Variable { storage, ..Variable::PLAIN }; 2],
        ..kernel(body.clone())
    };
    assert_eq!(repaired(with(Storage::File)), [hints, vec![STORE]].concat());
    assert_eq!(repaired(with(Storage::Dynamic)), [STORE]);
}

#[test]
fn every_construct_survives_the_repair() {
    let sources = (0..300).map(|number| program(number).source()).collect_vec();
    let constructs = [
        "extern __shared__",
        "__align__",
        "[8200]",
        "Record<",
        "double v",
        "Vector v",
        "atomicAdd",
        "(n - 1)",
        "static __device__ const decltype",
        "__device__ Table<",
        "copy.bytes",
        "copy.vector",
        "align_down(last",
        "virtual Root",
        "(bool calls",
        "~Base",
        "Sibling",
        "union Callback",
        "slot.bits",
        "~mask",
        ".*method",
        "unbiased(MOVED",
        "untagged((",
        "&referenced(",
        "storage(&",
        "__builtin_assume(",
        "Record<unsigned> array",
        "settings[t",
        "(sum, \"+r\")",
        "->run(",
        "(Arguments{",
        "in.p =",
        "in.address",
        "&own",
        "unsigned* v",
        "nullptr",
        "  restrict_copy(",
        "__syncwarp",
        "break;",
        "} else",
        "threadIdx.y",
    ];
    for construct in constructs {
        assert!(sources.iter().any(|source| source.contains(construct)), "no `{construct}`");
    }
}

#[test]
fn shrinking_leaves_little_but_what_fails() {
    let fails = |program: &Program| program.source().contains("atomicAdd");
    let failing = (0..100).map(program).filter(fails).take(4).collect_vec();
    assert_eq!(failing.len(), 4);
    for program in failing {
        let small = program.shrink(fails);
        assert!(fails(&small) && small.module.statements().len() <= 5, "{}", small.source());
        assert_eq!(Program::repaired(small.module.clone(), 0), Some(small));
    }
}
