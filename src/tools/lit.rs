//! `lit`.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use irkit_lit::{Config, Discovery, Outcome, Runner, Test, Verdict};
use regex_lite::Regex;

use crate::cli::{files, options};

/// Run the RUN lines of tests, with irkit's tools on PATH. Options are also read from LIT_OPTS.
#[derive(Parser)]
#[command(name = "lit")]
pub struct Options {
    /// Tests, and folders to search for tests
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// How many tests run at once [default: one for each core]
    #[arg(short = 'j', long, alias = "threads", value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// Show every command of a failed test, not only the one that failed
    #[arg(short = 'v', long, aliases = ["vv", "echo-all-commands"])]
    verbose: bool,
    /// Show the commands and output of every test
    #[arg(short = 'a', long)]
    show_all: bool,
    /// Print no line for a test that does not fail (the default on a terminal)
    #[arg(short = 's', long)]
    succinct: bool,
    /// Print only what failed
    #[arg(short = 'q', long)]
    quiet: bool,
    /// Show no progress bar
    #[arg(long)]
    no_progress_bar: bool,
    /// List the unsupported tests in the summary
    #[arg(long)]
    show_unsupported: bool,
    /// List the tests that failed as expected in the summary
    #[arg(long)]
    show_xfail: bool,
    /// List the tests that passed in the summary
    #[arg(long)]
    show_pass: bool,
    /// List the tests that passed only when they were run again
    #[arg(long)]
    show_flakypass: bool,
    /// List the slowest tests
    #[arg(long)]
    time_tests: bool,
    /// List the tests and run none
    #[arg(long)]
    show_tests: bool,
    /// Run only the tests whose names match
    #[arg(long, env = "LIT_FILTER", value_name = "REGEX")]
    filter: Option<Regex>,
    /// Leave out the tests whose names match
    #[arg(long, env = "LIT_FILTER_OUT", value_name = "REGEX")]
    filter_out: Option<Regex>,
    /// These tests must fail; names or paths in the suite, between semicolons
    #[arg(long, env = "LIT_XFAIL", value_name = "LIST", value_delimiter = ';')]
    xfail: Vec<String>,
    /// These tests must pass, in spite of XFAIL
    #[arg(long, env = "LIT_XFAIL_NOT", value_name = "LIST", value_delimiter = ';')]
    xfail_not: Vec<String>,
    /// The order in which tests start; smart is lexical too
    #[arg(long, value_enum, default_value = "lexical")]
    order: Order,
    /// The same as --order=random
    #[arg(long)]
    shuffle: bool,
    /// Run only so many tests
    #[arg(long, value_name = "N")]
    max_tests: Option<NonZeroUsize>,
    /// Run a failed test again up to so many times
    #[arg(long, value_name = "N")]
    max_retries_per_test: Option<usize>,
    /// Succeed even if tests fail
    #[arg(long)]
    ignore_fail: bool,
    /// Has no effect: no times are recorded
    #[arg(long, hide = true)]
    skip_test_time_recording: bool,
    /// Divide the tests into this many shards
    #[arg(long, env = "LIT_NUM_SHARDS", requires = "run_shard", value_name = "M")]
    num_shards: Option<NonZeroUsize>,
    /// Run this shard, counting from 1
    #[arg(long, env = "LIT_RUN_SHARD", requires = "num_shards", value_name = "N")]
    run_shard: Option<NonZeroUsize>,
    /// End a test after this long; 0 means never
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Stop after this many failures
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,
    /// Count an unsupported test as failed
    #[arg(long)]
    fail_unsupported: bool,
    /// Succeed even if there is no test to run
    #[arg(long)]
    allow_empty_runs: bool,
    /// Add a folder to the front of PATH
    #[arg(long, value_name = "FOLDER")]
    path: Vec<PathBuf>,
    /// Set an entry of lit_config.params
    #[arg(short = 'D', long, value_name = "NAME=VALUE")]
    param: Vec<String>,
    /// Keep the tests' temporary files in this folder
    #[arg(long, value_name = "FOLDER")]
    keep_files: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    xunit_xml_output: Option<PathBuf>,
    /// Write the results as JSON
    #[arg(short = 'o', long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Order {
    Lexical,
    Random,
    Smart,
}

const SLOWEST_TESTS: usize = 20;

pub fn main(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    options::insert_from_environment(&mut arguments, "LIT_OPTS")?;
    let options: Options = options::parse(arguments);
    let (tests, discovered) = select(&options)?;
    if options.show_tests {
        files::print(tests.iter().map(|test| test.name() + "\n").collect::<String>())?;
        return Ok(ExitCode::SUCCESS);
    }

    let temporary = irkit_process::Folder::new("irkit-lit-")?;
    let runner = Runner {
        tools: temporary.path().join("bin"),
        scratch: std::path::absolute(options.keep_files.as_deref().unwrap_or(temporary.path()))?,
        timeout: options.timeout,
        fails_unsupported: options.fail_unsupported,
        expected_failures: options.xfail.clone(),
        expected_passes: options.xfail_not.clone(),
        retries: options.max_retries_per_test,
    };
    super::link_tools::make_links(&runner.tools)?;
    std::os::unix::fs::symlink(std::env::current_exe()?, runner.tools.join("irkit"))?;

    let start = Instant::now();
    let mut results = run(&runner, &tests, &options)?;
    results.sort_by_key(|(test, _)| (&test.config.name, &test.path));
    files::print(lists(&results, &options))?;
    if !options.quiet {
        let (seconds, totals) = (start.elapsed().as_secs_f64(), totals(&results, discovered));
        files::print(format!("\nTesting Time: {seconds:.2}s\n\n{totals}"))?;
    }
    if let Some(path) = &options.xunit_xml_output {
        files::write(path, &irkit_lit::junit::document(&results)?)?;
    }
    if let Some(path) = &options.output {
        files::write(path, &irkit_lit::json::document(&results, start.elapsed())?)?;
    }
    let has_failed = !options.ignore_fail && results.iter().any(|(_, outcome)| outcome.verdict.is_failure());
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn default_config(options: &Options) -> Result<Config> {
    let (triple, system) = (crate::cli::host_triple(), std::env::consts::OS.replace("macos", "darwin"));
    let mut config = Config::default();
    config
        .features
        .extend(["x86", "aarch64", "riscv", "systemz", "arm"].map(|target| format!("{target}-registered-target")));
    config.features.extend(["shell".into(), "irkit".into(), format!("system-{system}"), format!("target={triple}")]);
    config.target_triple = triple;
    config.path = options.path.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
    let parameters = options.param.iter().map(|text| text.split_once('=').unwrap_or((text, "")));
    config.parameters = parameters.map(|(name, value)| (name.into(), value.into())).collect();
    Ok(config)
}

/// The tests to run, and how many were found.
fn select(options: &Options) -> Result<(Vec<Test>, usize)> {
    let mut discovery = Discovery::new(default_config(options)?);
    options.paths.iter().try_for_each(|path| discovery.add(path))?;
    let mut tests = discovery.into_tests();
    let discovered = tests.len();
    let matches = |filter: &Option<Regex>, test: &Test| filter.as_ref().map(|filter| filter.is_match(&test.name()));
    tests.retain(|test| {
        matches(&options.filter, test) != Some(false) && matches(&options.filter_out, test) != Some(true)
    });
    ensure!(discovered > 0 || options.allow_empty_runs, "found no tests");
    ensure!(!tests.is_empty() || options.allow_empty_runs, "the filter leaves none of the {discovered} tests");
    if let Some((shard, shards)) = options.run_shard.zip(options.num_shards) {
        ensure!(shard <= shards, "there is no shard {shard} among {shards}");
        tests = tests.into_iter().skip(shard.get() - 1).step_by(shards.get()).collect();
    }
    if options.shuffle || options.order == Order::Random {
        let hasher = RandomState::new();
        tests.sort_by_cached_key(|test| hasher.hash_one(&test.path));
    }
    tests.truncate(options.max_tests.map_or(usize::MAX, NonZeroUsize::get));
    Ok((tests, discovered))
}

fn run<'t>(runner: &Runner, tests: &'t [Test], options: &Options) -> Result<Vec<(&'t Test, Outcome)>> {
    let workers = options.workers.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    if !options.quiet {
        files::print(format!("-- Testing: {} tests, {} workers --\n", tests.len(), workers.min(tests.len())))?;
    }
    let has_bar = std::io::stdout().is_terminal() && !options.quiet && !options.no_progress_bar;
    let bar = if has_bar { ProgressBar::new(tests.len() as u64) } else { ProgressBar::hidden() };
    bar.set_style(ProgressStyle::with_template("{bar:40} {pos}/{len} {wide_msg}").expect("the template is valid"));
    let lists_all = !(has_bar || options.succinct || options.quiet);

    let (mut results, mut failures, mut printed) = (Vec::new(), 0, Ok(()));
    runner.run_all(tests, workers, |test, outcome| {
        let (name, verdict) = (test.name(), outcome.verdict);
        let mut text = String::new();
        if lists_all || options.show_all || verdict.is_failure() {
            text = format!("{}: {name} ({} of {})\n", verdict.code(), results.len() + 1, tests.len());
        }
        if options.show_all || verdict.is_failure() {
            let log = if options.show_all || options.verbose { outcome.log() } else { outcome.last_command() };
            let (stars, failed) = ("*".repeat(20), if verdict.is_failure() { " FAILED" } else { "" });
            text += &format!("{stars} TEST '{name}'{failed} {stars}\n{}\n{stars}\n", log.trim_end());
        }
        if !text.is_empty() {
            printed = bar.suspend(|| files::print(&text));
        }
        bar.set_message(name);
        bar.inc(1);
        failures += usize::from(verdict.is_failure());
        results.push((test, outcome));
        printed.is_ok() && options.max_failures.is_none_or(|limit| failures < limit.get())
    });
    bar.finish_and_clear();
    printed.map(|()| results)
}

fn lists(results: &[(&Test, Outcome)], options: &Options) -> String {
    let mut text = String::new();
    for (verdict, _, heading) in Verdict::ALL {
        let is_listed = match verdict {
            Verdict::Unsupported => options.show_unsupported,
            Verdict::Pass => options.show_pass,
            Verdict::FlakyPass => options.show_flakypass,
            Verdict::ExpectedFailure => options.show_xfail,
            other => other.is_failure(),
        };
        let tests = results.iter().filter(|(_, outcome)| is_listed && outcome.verdict == verdict);
        let names: Vec<String> = tests.map(|(test, _)| format!("  {}\n", test.name())).collect();
        if !names.is_empty() {
            text += &format!("\n{heading} Tests ({}):\n{}", names.len(), names.concat());
        }
    }
    if options.time_tests {
        let mut times: Vec<_> = results.iter().map(|(test, outcome)| (outcome.time, test.name())).collect();
        times.sort();
        text += "\nSlowest Tests:\n";
        text.extend(
            times
                .iter()
                .rev()
                .take(SLOWEST_TESTS)
                .map(|(time, name)| format!("  {:.2}s: {name}\n", time.as_secs_f64())),
        );
    }
    text
}

fn totals(results: &[(&Test, Outcome)], discovered: usize) -> String {
    let count = |verdict| results.iter().filter(|(_, outcome)| outcome.verdict == verdict).count();
    let counts = Verdict::ALL.map(|(verdict, _, heading)| (heading, count(verdict)));
    let rows: Vec<_> =
        [("Excluded", discovered - results.len())].into_iter().chain(counts).filter(|row| row.1 > 0).collect();
    let width = rows.iter().map(|(heading, _)| heading.len()).max().unwrap_or(0);
    let row = |&(heading, count): &(&str, usize)| {
        format!("  {heading:<width$}: {count} ({:.2}%)\n", 100.0 * count as f64 / discovered as f64)
    };
    format!("Total Discovered Tests: {discovered}\n{}", rows.iter().map(row).collect::<String>())
}
