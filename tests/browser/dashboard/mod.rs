//! The dashboard, used as an operator would use it.

mod day;
mod export;
mod figures;
mod gateway;
mod lost_answers;
mod page;
mod reach;
mod safety;
mod second_clicks;
mod serving;
mod truth;
