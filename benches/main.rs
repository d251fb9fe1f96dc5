//! Stockade beside the classic designs, and through each kind of work that it does.
//!
//! `cargo bench` runs every section; name some to run only those. With `--publish`, their tables
//! replace the ones in docs/benchmarks.md.

mod baselines;
mod history;
mod lab;
mod probe;
mod proxy;
mod report;
mod scenarios;
mod traffic;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/harness"]
mod harness {
    mod client;
    mod server;

    pub use client::*;
    pub use server::*;
}

use anyhow::Result;
use clap::{Parser, ValueEnum};

use scenarios::Section;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Args {
    sections: Vec<Section>,
    /// Rewrite the tables in docs/benchmarks.md
    #[arg(long)]
    publish: bool,
    #[command(flatten)]
    options: lab::Options,
    /// Be the server of one baseline, as the benchmark itself asks
    #[arg(long, hide = true)]
    baseline: Option<String>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    stockade::app::allow_many_connections();
    actix::System::new().block_on(async {
        if let Some(setup) = &args.baseline {
            return baselines::serve(serde_json::from_str(setup)?).await;
        }
        let mut lab = lab::Lab::open(args.options).await?;
        let all = Section::value_variants();
        for section in if args.sections.is_empty() { all } else { &args.sections } {
            let name = format!("{section:?}").to_lowercase();
            eprintln!("measuring {name}");
            let findings = section.run(&mut lab).await?;
            if findings.markdown.is_empty() {
                eprintln!("  nothing to measure with this --only, or without --against");
                continue;
            }
            println!("\n## {name}\n\n{}", findings.markdown);
            if args.publish {
                findings.publish(&name)?;
            }
        }
        Ok(())
    })
}
