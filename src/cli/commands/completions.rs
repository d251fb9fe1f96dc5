//! `stockade completions`: a script that teaches a shell the commands.

use anyhow::Result;
use clap_complete::Shell;

use crate::cli::output::Output;

pub fn run(shell: Shell, mut commands: clap::Command, out: &Output) -> Result<()> {
    // Written to memory first, because the generator panics at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut commands, "stockade", &mut script);
    out.print(str::from_utf8(&script)?)
}
