//! Puts a new set of integers in the order that CPython's hash table would give it.
//!
//! RustPython's sets keep the order of insertion. In CPython small integers come out
//! sorted, and scripts such as `list(set(ids))` rely on that without knowing it.
//! A set is arranged only when it is made. Doing so when it is iterated would give it two orders,
//! since `list` and unpacking read a set without iterating.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyInt, PySet};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::guest::native::{Override, function};

type Construct = fn(&PyObject, Vec<PyObjectRef>, usize, Option<&[PyObjectRef]>, &VirtualMachine) -> PyResult;

/// How many neighbouring slots CPython tries before it jumps.
const NEIGHBOURS: usize = 9;

pub(super) fn install(vm: &VirtualMachine) {
    let class = vm.ctx.types.set_type;
    // Built-in types belong to the process, so each original is taken once.
    static CONSTRUCT: OnceLock<Option<Construct>> = OnceLock::new();
    CONSTRUCT.get_or_init(|| {
        class.slots.vectorcall.swap(Some(|class, args, count, names, vm| {
            arranged(CONSTRUCT.wait().expect("set has a constructor")(class, args, count, names, vm)?, vm)
        }))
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
    // Within this range an integer is its own hash, but for -1.
    let hash = |member: &PyObjectRef| {
        let number = i64::try_from(member.downcast_ref_if_exact::<PyInt>(vm)?.as_bigint()).ok()?;
        (number.unsigned_abs() < (1 << 61) - 1).then_some(if number == -1 { -2 } else { number } as usize)
    };
    if members.len() > 1
        && let Some(hashes) = members.iter().map(hash).collect::<Option<Vec<_>>>()
    {
        let order = table_order(&hashes);
        if !order.is_sorted() {
            set.clear();
            order.into_iter().try_for_each(|index| set.add(members[index].clone(), vm))?;
        }
    }
    Ok(made)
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
    let mut table = vec![None; 8];
    for index in 0..hashes.len() {
        place(&mut table, index);
        let used = index + 1;
        if used * 5 >= (table.len() - 1) * 3 {
            let room = used * if used > 50_000 { 2 } else { 4 };
            let old = std::mem::replace(&mut table, vec![None; (room + 1).next_power_of_two()]);
            old.into_iter().flatten().for_each(|index| place(&mut table, index));
        }
    }
    table.into_iter().flatten().collect()
}
