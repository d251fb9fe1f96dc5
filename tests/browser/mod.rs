//! Pages in a real browser.

mod chromium;

pub use chromium::Browser;
