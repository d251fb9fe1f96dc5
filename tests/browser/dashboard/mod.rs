//! The dashboard, used as an operator would use it.

mod day;
mod export;
mod figures;
mod page;
mod reach;
mod safety;
mod serving;
