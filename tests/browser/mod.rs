//! Pages in a real browser.

mod chromium;
mod dashboard;

pub use chromium::Browser;
