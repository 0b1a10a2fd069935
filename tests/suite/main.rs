//! The one integration-test binary, so that the interpreter is linked once.

#[cfg(feature = "cli")]
mod cli;
mod corpus;
#[cfg(feature = "cli")]
mod drafts;
#[cfg(feature = "cli")]
mod library;
#[cfg(feature = "interpreter")]
mod review;
mod worker;
