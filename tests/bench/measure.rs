//! Timing contenders in turns, and printing the result.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::harness::{BINARY, Project, succeeded};

pub type Contender<'a> = (String, Box<dyn FnMut() + 'a>);

pub fn contender<'a>(name: impl Into<String>, run: impl FnMut() + 'a) -> Contender<'a> {
    (name.into(), Box::new(run))
}

/// In milliseconds.
pub struct Timing {
    pub name: String,
    pub median: f64,
    pub p99: f64,
}

impl Timing {
    pub fn of(name: &str, mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        Self {
            name: name.to_owned(),
            median: samples[samples.len() / 2],
            p99: samples[samples.len() * 99 / 100],
        }
    }
}

pub fn millis(run: impl FnOnce()) -> f64 {
    let began = Instant::now();
    run();
    began.elapsed().as_secs_f64() * 1000.0
}

/// Each contender runs `burst` times a turn. The first turn only warms up.
pub fn race(turns: usize, burst: usize, mut contenders: Vec<Contender>) -> Vec<Timing> {
    let mut samples = vec![Vec::new(); contenders.len()];
    for _ in 0..=turns {
        for ((_, run), samples) in contenders.iter_mut().zip(&mut samples) {
            samples.extend((0..burst).map(|_| millis(&mut *run)));
        }
    }
    contenders
        .iter()
        .zip(samples)
        .map(|((name, _), samples)| Timing::of(name, samples[burst..].to_vec()))
        .collect()
}

/// Ratios are to the timing at index `base`.
pub fn table(timings: &[Timing], base: usize) {
    println!("| | median, ms | p99, ms | × {} |\n|---|--:|--:|--:|", timings[base].name);
    for Timing { name, median, p99 } in timings {
        println!("| {name} | {median:.3} | {p99:.3} | {:.3} |", median / timings[base].median);
    }
    println!();
}

pub fn run(command: &mut Command) {
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success(), "{command:?}");
}

/// A line of the mount's `/proc/PID/status`.
pub fn daemon_megabytes(p: &Project, line: &str) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", p.daemon.as_ref().unwrap().id())).unwrap();
    status.split(line).nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1000
}

/// Of one crumbfs command.
pub fn peak_megabytes(p: &Project, words: &str) -> u64 {
    let script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); \
                  print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1000)";
    let output = p.command("python3").args(["-c", script, BINARY]).args(words.split(' ')).output().unwrap();
    succeeded(words, output).trim().parse().unwrap()
}

pub fn chart(timings: &[Timing]) -> String {
    let (longest, height) =
        (timings.iter().map(|timing| timing.median).fold(0.0, f64::max), 50 + 28 * timings.len());
    let bars = timings.iter().zip((44..).step_by(28)).map(|(Timing { name, median, .. }, y)| {
        let (width, colour) = (340.0 * median / longest, if name.starts_with("crumbfs") { "#d9822b" } else { "#8a94a0" });
        format!(
            "<text x=\"262\" y=\"{0}\" text-anchor=\"end\">{name}</text><rect x=\"270\" y=\"{y}\" width=\"{width:.0}\" height=\"20\" \
             fill=\"{colour}\"/><text x=\"{1:.0}\" y=\"{0}\">{median:.2} ms</text>\n",
            y + 15,
            width + 278.0
        )
    });
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"690\" height=\"{height}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"690\" height=\"{height}\" fill=\"white\"/>\n\
         <text x=\"12\" y=\"24\" font-weight=\"bold\">One durable save of 200 bytes, median</text>\n{}</svg>\n",
        bars.collect::<String>()
    )
}
