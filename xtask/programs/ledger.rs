//! A benchmark's input: ordinary Rust, which is linked into one module with all of `std` that it uses. It sums up a ledger.

use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::error::Error;
use std::fmt::Write;
use std::str::FromStr;
use std::sync::{Mutex, mpsc};
use std::thread;

#[derive(Debug, Clone, PartialEq)]
enum Entry {
    Deposit { account: String, cents: u64 },
    Interest(f64),
}

impl FromStr for Entry {
    type Err = Box<dyn Error + Send + Sync>;

    fn from_str(line: &str) -> Result<Entry, Self::Err> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["deposit", account, cents] => {
                Ok(Entry::Deposit { account: account.to_uppercase(), cents: cents.parse()? })
            }
            ["interest", rate] => Ok(Entry::Interest(rate.parse()?)),
            _ => Err(format!("cannot read {line:?}").into()),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut text = String::from("withdraw all\ninterest 0.025\n");
    (0..500u64).try_for_each(|line| writeln!(text, "deposit a{} {}", line * line % 23, line * 7919 % 10007))?;
    let (lines, faults) = (text.lines().zip(1..).collect::<Vec<_>>(), Mutex::new(BTreeMap::new()));
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for chunk in lines.chunks(128) {
            let (sender, faults) = (sender.clone(), &faults);
            scope.spawn(move || {
                for &(line, number) in chunk {
                    match line.parse::<Entry>() {
                        Ok(entry) => sender.send((number, entry)).expect("the receiver lives"),
                        Err(error) => _ = faults.lock().expect("no thread panics").insert(number, error.to_string()),
                    }
                }
            });
        }
    });
    let mut entries: Vec<(u32, Entry)> = receiver.try_iter().collect();
    entries.sort_by_key(|entry| entry.0);
    let (mut balances, mut rate) = (HashMap::<String, u128>::new(), 0.0);
    for (_, entry) in entries {
        match entry {
            Entry::Deposit { account, cents } => *balances.entry(account).or_default() += u128::from(cents),
            Entry::Interest(new) => rate = new,
        }
    }
    let mut richest: BinaryHeap<_> = balances.into_iter().map(|(account, cents)| (cents, account)).collect();
    while let Some((cents, account)) = richest.pop() {
        println!("{account:<4} {:>10.2}", cents as f64 * (1.0 + rate) / 100.0);
    }
    println!("{:#?}", faults.into_inner()?);
    Ok(())
}
