//! Puts a set of integers in the order that CPython's hash table would give it.
//!
//! RustPython's sets keep the order of insertion. In CPython small integers come out
//! sorted, and scripts such as `list(set(ids))` rely on that without knowing it.
//! A set is arranged when it is made. One that grew later is arranged when it is read, if its history cannot matter.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyInt, PySet, PyStrRef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::guest::native::{Override, function};

type Construct = fn(&PyObject, Vec<PyObjectRef>, usize, Option<&[PyObjectRef]>, &VirtualMachine) -> PyResult;
type Iterate = fn(PyObjectRef, &VirtualMachine) -> PyResult;
type Show = fn(&PyObject, &VirtualMachine) -> PyResult<PyStrRef>;

/// How many neighbouring slots CPython tries before it jumps.
const NEIGHBOURS: usize = 9;
const SMALLEST_TABLE: usize = 8;

/// Beyond this size a set is not examined at each reading, or a loop over `next(iter(s))` would be quadratic.
const MAX_EXAMINED: usize = 256;

pub(super) fn install(vm: &VirtualMachine) {
    let class = vm.ctx.types.set_type;
    // Built-in types belong to the process, so each original is taken once.
    static CONSTRUCT: OnceLock<Option<Construct>> = OnceLock::new();
    CONSTRUCT.get_or_init(|| {
        class.slots.vectorcall.swap(Some(|class, args, count, names, vm| {
            arranged(CONSTRUCT.wait().expect("set has a constructor")(class, args, count, names, vm)?, vm)
        }))
    });
    static ITERATE: OnceLock<Option<Iterate>> = OnceLock::new();
    ITERATE.get_or_init(|| {
        class.slots.iter.swap(Some(|set, vm| {
            sort_if_sure(&set, vm).and_then(|()| ITERATE.wait().expect("a set is iterable")(set, vm))
        }))
    });
    static SHOW: OnceLock<Option<Show>> = OnceLock::new();
    SHOW.get_or_init(|| {
        class
            .slots
            .repr
            .swap(Some(|set, vm| sort_if_sure(set, vm).and_then(|()| SHOW.wait().expect("a set has a repr")(set, vm))))
    });
    macro_rules! arrange_results {
        ($($slot:ident $method:literal),*) => {$({
            type Operator = fn(&PyObject, &PyObject, &VirtualMachine) -> PyResult;
            static OPERATOR: OnceLock<Option<Operator>> = OnceLock::new();
            OPERATOR.get_or_init(|| {
                class.slots.as_number.$slot.swap(Some(|left, right, vm| {
                    arranged(OPERATOR.wait().expect("set has the operator")(left, right, vm)?, vm)
                }))
            });
            static METHOD: Override = Override::new(function!($method, method, METHOD));
            fn method(args: FuncArgs, vm: &VirtualMachine) -> PyResult {
                arranged(METHOD.call_original(args, vm)?, vm)
            }
            METHOD.install_on(class, vm);
        })*};
    }
    arrange_results!(or "union", and "intersection", subtract "difference", xor "symmetric_difference");
}

fn arranged(made: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    let Some(set) = made.downcast_ref_if_exact::<PySet>(vm) else { return Ok(made) };
    let members = set.elements();
    if let Some(hashes) = hashes(&members, vm) {
        reorder(set, &members, table_order(&hashes), vm)?;
    }
    Ok(made)
}

/// Sorts integers that each have a slot of their own, in ascending order, as small or close ones do.
fn sort_if_sure(object: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    let Some(set) = object.downcast_ref_if_exact::<PySet>(vm) else { return Ok(()) };
    // Another thread could see the set half-filled.
    if object.length(vm)? > MAX_EXAMINED || vm.state.thread_count.load() > 0 {
        return Ok(());
    }
    let members = set.elements();
    let Some(hashes) = hashes(&members, vm).filter(|hashes| !hashes.is_sorted()) else { return Ok(()) };
    let mut order: Vec<_> = (0..hashes.len()).collect();
    order.sort_unstable_by_key(|index| hashes[*index]);
    let slots = (1..=hashes.len()).fold(SMALLEST_TABLE, |slots, used| grown(slots, used).unwrap_or(slots));
    let is_sure = order.is_sorted_by(|left, right| hashes[*left] % slots < hashes[*right] % slots);
    if is_sure { reorder(set, &members, order, vm) } else { Ok(()) }
}

/// CPython's hashes, if all the members are plain integers.
fn hashes(members: &[PyObjectRef], vm: &VirtualMachine) -> Option<Vec<usize>> {
    // Within this range an integer is its own hash, but for -1.
    let hash = |member: &PyObjectRef| {
        let number = i64::try_from(member.downcast_ref_if_exact::<PyInt>(vm)?.as_bigint()).ok()?;
        (number.unsigned_abs() < (1 << 61) - 1).then_some(if number == -1 { -2 } else { number } as usize)
    };
    members.iter().map(hash).collect()
}

fn reorder(set: &Py<PySet>, members: &[PyObjectRef], order: Vec<usize>, vm: &VirtualMachine) -> PyResult<()> {
    if order.is_sorted() {
        return Ok(());
    }
    set.clear();
    order.into_iter().try_for_each(|index| set.add(members[index].clone(), vm))
}

/// The new size of a table that has become too full.
fn grown(slots: usize, used: usize) -> Option<usize> {
    let room = used * if used > 50_000 { 2 } else { 4 };
    (used * 5 >= (slots - 1) * 3).then(|| (room + 1).next_power_of_two())
}

/// The indexes of `hashes`, as they lie in a table that took them one by one.
fn table_order(hashes: &[usize]) -> Vec<usize> {
    let place = |table: &mut [Option<usize>], index: usize| {
        let mask = table.len() - 1;
        let (mut slot, mut rest) = (hashes[index] & mask, hashes[index]);
        loop {
            let last = if slot + NEIGHBOURS <= mask { slot + NEIGHBOURS } else { slot };
            if let Some(free) = table[slot..=last].iter_mut().find(|entry| entry.is_none()) {
                return *free = Some(index);
            }
            rest >>= 5;
            slot = (slot * 5 + 1).wrapping_add(rest) & mask;
        }
    };
    let mut table = vec![None; SMALLEST_TABLE];
    for index in 0..hashes.len() {
        place(&mut table, index);
        if let Some(slots) = grown(table.len(), index + 1) {
            let old = std::mem::replace(&mut table, vec![None; slots]);
            old.into_iter().flatten().for_each(|index| place(&mut table, index));
        }
    }
    table.into_iter().flatten().collect()
}
