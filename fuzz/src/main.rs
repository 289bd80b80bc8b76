//! A seeded mutator for everything in irkit that reads untrusted bytes. `docs/fuzzing.md` says how to use it.

mod mutate;
mod subjects;

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use fastrand::Rng;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use subjects::Subject;

const LARGEST_SAMPLE: usize = 6000;
/// How many of the accepted inputs are kept to be damaged further.
const OFFSPRING: usize = 2000;
/// Messages that start with this many equal letters tell of the same fault.
const GIST: usize = 42;
const SLOW: Duration = Duration::from_secs(5);

/// Feeds a part of irkit damaged input, and keeps each input that makes it panic or take long.
#[derive(Parser)]
struct Options {
    subject: Subject,
    /// Files and folders with more samples than the project's tests have
    samples: Vec<PathBuf>,
    /// How much CPU time to spend
    #[arg(long, default_value_t = 20.0)]
    minutes: f64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Feed the subject the given files as they are
    #[arg(long)]
    replay: bool,
    /// Where the inputs are kept. After a crash or in a hang, the cause is in SUBJECT-current
    #[arg(short, value_name = "FOLDER", default_value = "fuzz-failures")]
    output: PathBuf,
}

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the project")
}

fn read_all(path: &Path, files: &mut Vec<Vec<u8>>) -> Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| read_all(entry, files));
    }
    files.push(fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?);
    Ok(())
}

struct Campaign {
    subject: Subject,
    random: Rng,
    samples: Vec<Vec<u8>>,
    originals: usize,
}

impl Campaign {
    fn new(subject: Subject, seed: u64, more_samples: &[PathBuf]) -> Result<Campaign> {
        let mut files = Vec::new();
        for path in [project().join("tests/lit")].iter().chain(more_samples) {
            read_all(path, &mut files)?;
        }
        for seed in 0..30 {
            let options = irkit_stress::generate::Options { seed, size: 30, ..Default::default() };
            files.push(irkit_text::print_module(&irkit_stress::generate::generate(&options)?));
        }
        files.retain(|file| file.len() <= 4 * LARGEST_SAMPLE);
        let mut samples = subject.samples(files.into_iter());
        samples.retain(|sample| sample.len() <= LARGEST_SAMPLE);
        ensure!(!samples.is_empty(), "there are no samples");
        Ok(Campaign { subject, random: Rng::with_seed(seed), originals: samples.len(), samples })
    }

    fn next_input(&mut self) -> Vec<u8> {
        let [sample, donor] = [(); 2].map(|()| &self.samples[self.random.usize(..self.samples.len())]);
        let mut input = sample.clone();
        for _ in 0..[1, 1, 1, 2, 4][self.random.usize(..5)] {
            self.subject.mutate(&mut self.random, &mut input, donor);
        }
        input
    }

    fn adopt(&mut self, input: Vec<u8>) {
        let place = self.originals + self.random.usize(..OFFSPRING);
        match self.samples.get_mut(place) {
            _ if input.len() > LARGEST_SAMPLE => {}
            Some(sample) => *sample = input,
            None => self.samples.push(input),
        }
    }
}

fn cpu_time() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_SELF).expect("a process may ask for its own usage");
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
}

/// Where the last panic was, and what it said.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

fn fuzz(options: &Options) -> Result<bool> {
    let mut campaign = Campaign::new(options.subject, options.seed, &options.samples)?;
    let name = format!("{:?}", options.subject).to_lowercase();
    fs::create_dir_all(&options.output)?;
    let current = fs::File::create(options.output.join(format!("{name}-current")))?;
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        *PANIC.lock().unwrap() = (panic.location().map(ToString::to_string).unwrap_or_default(), message.into());
    }));
    let (start, mut kinds, mut tried, mut accepted) = (cpu_time(), HashSet::new(), 0, 0);
    while (cpu_time() - start).as_secs_f64() < 60.0 * options.minutes {
        let (input, began) = (campaign.next_input(), cpu_time());
        current.write_all_at(&input, 0).and_then(|()| current.set_len(input.len() as u64))?;
        tried += 1;
        let (place, message) = match std::panic::catch_unwind(|| options.subject.feed(&input)) {
            Err(_) => PANIC.lock().unwrap().clone(),
            Ok(_) if cpu_time() - began > SLOW => {
                (format!("input {tried}"), format!("it takes {:.0?}", cpu_time() - began))
            }
            Ok(true) => {
                accepted += 1;
                campaign.adopt(input);
                continue;
            }
            Ok(false) => continue,
        };
        let gist: String = message.chars().filter(char::is_ascii_alphabetic).take(GIST).collect();
        if kinds.insert((place.clone(), gist)) {
            let path = options.output.join(format!("{name}-{}-{tried}", options.seed));
            fs::write(&path, input)?;
            println!("{}: {place}: {message}", path.display());
        }
    }
    println!("{name}: {tried} inputs, {accepted} accepted, {} kinds of fault", kinds.len());
    Ok(kinds.is_empty())
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    // While the library has a module it frees no names, which the inner crates may be using.
    let _module = irkit::Module::new("");
    let is_clean = if options.replay {
        let mut files = Vec::new();
        options.samples.iter().try_for_each(|path| read_all(path, &mut files))?;
        files.iter().filter(|file| std::panic::catch_unwind(|| options.subject.feed(file)).is_err()).count() == 0
    } else {
        fuzz(&options)?
    };
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn undamaged_modules_survive_printing_and_writing() {
        let samples = Campaign::new(Subject::Text, 0, &[]).unwrap().samples;
        assert!(samples.len() > 30);
        assert!(samples.iter().all(|sample| Subject::Text.feed(sample)));
    }

    #[test]
    fn damaged_input_is_taken_or_refused() {
        for &subject in Subject::value_variants() {
            let mut campaign = Campaign::new(subject, 0, &[]).unwrap();
            let accepted = (0..1000).filter(|_| subject.feed(&campaign.next_input())).count();
            assert!((10..990).contains(&accepted), "{subject:?} takes {accepted} of 1000");
        }
    }
}
