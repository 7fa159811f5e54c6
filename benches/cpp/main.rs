//! Times a launch of C++, and streaming C++ against the same source built for the host by `c++ -O3`.

use std::process::Command;
use std::time::Duration;

use ipujit::samples::clock;
use ipujit::{Job, Machine, Program, Tensor, Vertex};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cpp");
const HOST: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cpp-on-host");
const ELEMENTS: usize = 50_000;
const BUDGET: Duration = Duration::from_millis(500);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let flags = ["-O3", "-ffp-contract=off", &format!("-DELEMENTS={ELEMENTS}"), "host.cpp", "-o", HOST];
    if !Command::new("c++").args(flags).current_dir(FOLDER).status()?.success() {
        return Err("the host's compiler failed".into());
    }
    let program = Program::from_file(format!("{FOLDER}/vertices.cpp"))?;
    println!("| workload | ipujit µs | host µs | ipujit / host |\n| --- | ---: | ---: | ---: |");
    println!("| launch | {:.1} | | |", micros(load(&program, "axpy", 1)?)?);
    for line in String::from_utf8(Command::new(HOST).output()?.stdout)?.lines() {
        let [name, sum, seconds] = line.split(' ').collect::<Vec<_>>()[..] else { return Err(line.into()) };
        let machine = load(&program, name, ELEMENTS)?;
        if machine.read("y")?.to_vec::<f32>()?.into_iter().map(f64::from).sum::<f64>() != sum.parse::<f64>()? {
            return Err(format!("the results of {name} differ").into());
        }
        let (ours, host) = (micros(machine)?, seconds.parse::<f64>()? * 1e6);
        println!("| {name} | {ours:.1} | {host:.1} | {:.2} |", ours / host);
    }
    Ok(())
}

/// A machine that has run the kernel once.
fn load(program: &Program, kernel: &str, elements: usize) -> ipujit::Result<Machine> {
    Job::new(program)
        .tensor("x", Tensor::from_iter((0..elements).map(|index| (index % 13) as f32)))
        .tensor("y", Tensor::from_slice(&vec![0f32; elements]))
        .vertex(Vertex::named(format!("{kernel}_vertex")).field("x", "x").field("y", "y"))
        .run()
}

fn micros(mut machine: Machine) -> ipujit::Result<f64> {
    Ok(clock::quickest(BUDGET, || machine.run())?.as_secs_f64() * 1e6)
}
