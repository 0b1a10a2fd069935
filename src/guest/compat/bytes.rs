//! Only ASCII bytes are letters. RustPython counts those of Latin-1 too.

use rustpython_vm::VirtualMachine;
use rustpython_vm::function::ArgBytesLike;

use crate::guest::native::{Override, function};

pub(super) fn install(vm: &VirtualMachine) {
    static METHODS: [[Override; 2]; 2] = [const {
        [Override::new(function!("isalpha", is_letters, METHOD)), Override::new(function!("isalnum", is_word, METHOD))]
    }; 2];
    for (methods, class) in METHODS.iter().zip([vm.ctx.types.bytes_type, vm.ctx.types.bytearray_type]) {
        methods.iter().for_each(|method| method.install_on(class, vm));
    }
}

fn is_letters(bytes: ArgBytesLike) -> bool {
    bytes.with_ref(|bytes| !bytes.is_empty() && bytes.iter().all(u8::is_ascii_alphabetic))
}

fn is_word(bytes: ArgBytesLike) -> bool {
    bytes.with_ref(|bytes| !bytes.is_empty() && bytes.iter().all(u8::is_ascii_alphanumeric))
}
