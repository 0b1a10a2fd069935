//! The one integration-test binary, so that the interpreter is linked once.

mod cli;
mod corpus;
mod drafts;
mod library;
mod review;
mod worker;
