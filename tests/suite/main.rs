//! The one integration-test binary, so that the interpreter is linked once.

mod corpus;
