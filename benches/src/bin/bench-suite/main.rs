//! Runs the clients against the mock and prints tables. `benches/run` builds and starts it.
//!
//! Usage: `bench-suite ROUNDS SECTION...`, with the clients and the mock's certificate beside it.

mod mock;
mod runner;
mod sections;

use std::error::Error;

use runner::Runner;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let rounds = arguments.next().ok_or("usage: bench-suite ROUNDS SECTION...")?.parse()?;
    let folder = std::env::current_exe()?.with_file_name("");
    let runner = Runner { port: mock::start(&folder)?, folder, rounds };
    for section in arguments {
        let load = std::fs::read_to_string("/proc/loadavg")?;
        println!("\n## {section} (median of {rounds}, load average {load:.4})");
        match section.as_str() {
            "peers" => sections::peers(&runner),
            "protocols" => sections::protocols(&runner),
            "tls" => sections::tls(&runner),
            "scale" => sections::scale(&runner),
            "soak" => sections::soak(&runner),
            "early" => sections::early(&runner),
            "extras" => sections::extras(&runner),
            "command" => sections::command(&runner),
            "mock" => {
                println!("The mock is on port {} until standard input ends.", runner.port);
                std::io::read_to_string(std::io::stdin())?;
            }
            _ => return Err(format!("there is no section `{section}`").into()),
        }
    }
    Ok(())
}
