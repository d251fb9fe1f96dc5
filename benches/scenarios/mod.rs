//! The sections of the benchmark, a file each.

mod crowd;
mod deployed;
mod designs;
mod generator;
mod growth;
mod isolation;
mod operator;
mod overload;
mod realistic;
mod scale;
mod shapes;
mod timing;
mod upgrade;

use anyhow::Result;

use crate::{lab::Lab, report::Findings};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Section {
    /// Stockade against the best per-order SQL, Redis with a queue, and an empty handler
    Headline,
    /// The fastest designs on 1 and 4 replicas, with a network and slow commits; realistic traffic
    Deployed,
    /// The other designs, deployed likewise, from one run each
    Classics,
    /// What other sales see while one thing goes wrong
    Isolation,
    /// The rate of orders through a 2-minute run
    Sustained,
    /// Migrating 5 million orders from the build given with --against
    Upgrade,
    /// Every design: speed, latency, exactness and durability
    Designs,
    /// Batches, carts, sales, many items, payments and replicas
    Shapes,
    /// A drop, holds that expire together, and recovery from faults
    Timing,
    /// Too many connections, arrivals and SKUs
    Overload,
    /// A long run, and every route, command and view among millions of orders
    Growth,
    /// Imports, exports and webhooks
    Operator,
    /// The waiting room, the public view and buyer tokens
    Crowd,
    /// The load generator against wrk
    Generator,
}

impl Section {
    pub async fn run(self, lab: &mut Lab) -> Result<Findings> {
        let mut findings = Findings::default();
        match self {
            Self::Headline => designs::headline(lab, &mut findings).await?,
            Self::Deployed => deployed::fastest(lab, &mut findings).await?,
            Self::Classics => deployed::classics(lab, &mut findings).await?,
            Self::Isolation => isolation::run(lab, &mut findings).await?,
            Self::Sustained => growth::sustained(lab, &mut findings).await?,
            Self::Upgrade => upgrade::run(lab, &mut findings).await?,
            Self::Designs => designs::all(lab, &mut findings).await?,
            Self::Shapes => shapes::run(lab, &mut findings).await?,
            Self::Timing => timing::run(lab, &mut findings).await?,
            Self::Overload => overload::run(lab, &mut findings).await?,
            Self::Growth => growth::run(lab, &mut findings).await?,
            Self::Operator => operator::run(lab, &mut findings).await?,
            Self::Crowd => crowd::run(lab, &mut findings).await?,
            Self::Generator => generator::run(lab, &mut findings).await?,
        }
        Ok(findings)
    }
}
