//! Ending the program, jumps, sorting, and an environment that is the same in every run.

use irkit_ir::Type;

use super::Table;
use crate::error::Result;
use crate::{Datum, ExternalCall, Machine, Pointer, Region, Stop};

/// The clock counts steps, as if each took a nanosecond. `CLOCKS_PER_SEC` is a million.
const STEPS_PER_CLOCK: u64 = 1000;
/// The fields of `struct lconv` that are strings.
const LOCALE_STRINGS: u64 = 10;

pub const TABLE: Table = &[
    ("exit", |machine, call| machine.exit(call.signed(0)? as i32)),
    ("_exit _Exit", |_, call| Err(Stop::Exit(call.signed(0)? as i32))),
    ("abort __stack_chk_fail", |_, call| Err(Stop::Abort(format!("call of @{}", call.name)))),
    ("__assert_fail", |machine, call| {
        let [condition, file] =
            [machine.string(call, 0)?, machine.string(call, 1)?].map(|text| text.escape_ascii().to_string());
        Err(Stop::Abort(format!("{file}:{}: the assertion '{condition}' failed", call.unsigned(2)?)))
    }),
    ("atexit", |machine, call| at_exit(machine, call, None)),
    ("__cxa_atexit __cxa_thread_atexit", |machine, call| at_exit(machine, call, Some(call.pointer(1)?))),
    ("setjmp _setjmp sigsetjmp __sigsetjmp", |machine, call| {
        let target = machine.set_jump();
        machine.store_int(call.pointer(0)?, Type::I64, target as i64).and_then(|()| call.int_result(0))
    }),
    ("longjmp _longjmp siglongjmp __longjmp_chk", |machine, call| {
        Err(Stop::LongJump {
            target: machine.load_int(call.pointer(0)?, Type::I64)? as usize,
            value: call.unsigned(1)?.max(1),
        })
    }),
    ("qsort", sort),
    ("bsearch", search),
    ("__errno_location __error", |machine, call| call.pointer_result(machine.errno()?)),
    ("strerror", |machine, call| {
        let text = describe_error(call.signed(0)?);
        call.pointer_result(machine.memory.allocate_string(text.as_bytes(), Region::Runtime)?)
    }),
    ("getenv", |_, call| call.pointer_result(Pointer::NULL)),
    ("clock", |machine, call| call.int_result((machine.steps() / STEPS_PER_CLOCK) as i64)),
    ("time", |machine, call| {
        let seconds = call.int_result((machine.steps() / STEPS_PER_CLOCK / 1_000_000) as i64)?;
        if !call.pointer(0)?.is_null() {
            machine.store(call.pointer(0)?, call.result, &seconds)?;
        }
        Ok(seconds)
    }),
    ("clock_gettime", |machine, call| store_time(machine, call, call.pointer(1)?, 1)),
    ("gettimeofday", |machine, call| store_time(machine, call, call.pointer(0)?, 1000)),
    ("localeconv", |machine, call| call.pointer_result(machine.static_object("lconv", locale_conventions)?)),
    // With one thread, a lock is always free.
    (
        "pthread_mutex_init pthread_mutex_destroy pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock",
        |_, call| call.int_result(0),
    ),
];

impl Machine<'_> {
    fn errno(&mut self) -> Result<Pointer> {
        self.static_object("errno", |machine| machine.runtime_object(4))
    }

    /// What `errno` means, in words.
    pub(super) fn last_error(&mut self) -> Result<String> {
        self.errno().and_then(|errno| self.load_int(errno, Type::I32)).map(describe_error)
    }

    pub(super) fn set_errno(&mut self, code: i64) -> Result<()> {
        self.errno().and_then(|errno| self.store_int(errno, Type::I32, code))
    }
}

/// Fills a `timespec` or `timeval`: seconds, and the rest in units of this many nanoseconds.
fn store_time(machine: &mut Machine, call: &ExternalCall, time: Pointer, unit: u64) -> Result<Datum> {
    let (size, now) = (machine.pointer_size(), machine.steps());
    for (index, part) in (0..).zip([now / 1_000_000_000, now % 1_000_000_000 / unit]).filter(|_| !time.is_null()) {
        machine.store_int(time.plus(index * size), Type::int(8 * size as u32), part as i64)?;
    }
    call.int_result(0)
}

fn describe_error(code: i64) -> String {
    let text = std::io::Error::from_raw_os_error(code as i32).to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}

fn at_exit(machine: &mut Machine, call: &ExternalCall, argument: Option<Pointer>) -> Result<Datum> {
    machine.runtime.exit_handlers.push((call.pointer(0)?, argument));
    call.int_result(0)
}

fn locale_conventions(machine: &mut Machine) -> Result<Pointer> {
    let (word, point) = (machine.pointer_size(), machine.memory.allocate_string(b".", Region::Runtime)?);
    let conventions = machine.runtime_object(LOCALE_STRINGS * word)?;
    // All but the decimal point are empty.
    (0..LOCALE_STRINGS)
        .try_for_each(|index| machine.store_pointer(conventions.plus(index * word), point.plus(index.min(1))))?;
    Ok(conventions)
}

fn order(machine: &mut Machine, comparator: Pointer, left: Pointer, right: Pointer) -> Result<std::cmp::Ordering> {
    let result =
        machine.call_pointer(comparator, Type::I32, &[left, right].map(|item| (Type::PTR, machine.pointer(item))))?;
    Ok((result.scalar().defined("comparison by")?.low_u64() as i32).cmp(&0))
}

/// A binary insertion sort, as the standard library's sorts cannot stop at an error or bear an inconsistent order.
fn sort(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let (base, count, size, comparator) = (call.pointer(0)?, call.unsigned(1)?, call.unsigned(2)?, call.pointer(3)?);
    machine.memory.writable(base, count.saturating_mul(size))?;
    let mut sorted: Vec<Pointer> = Vec::new();
    for item in (0..count).map(|index| base.plus(index * size)) {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if order(machine, comparator, sorted[middle], item)?.is_gt() {
                (low, middle)
            } else {
                (middle + 1, high)
            };
        }
        sorted.insert(low, item);
    }
    let items: Vec<&[crate::Byte]> =
        sorted.iter().map(|&item| machine.memory.read(item, size)).collect::<Result<_>>()?;
    let bytes = items.concat();
    machine.memory.writable(base, count * size)?.copy_from_slice(&bytes);
    call.no_result()
}

fn search(machine: &mut Machine, call: &ExternalCall) -> Result<Datum> {
    let (mut low, mut high) = (0, call.unsigned(2)?);
    while low < high {
        let middle = u64::midpoint(low, high);
        let item = call.pointer(1)?.plus(middle.wrapping_mul(call.unsigned(3)?));
        match order(machine, call.pointer(4)?, call.pointer(0)?, item)? {
            std::cmp::Ordering::Less => high = middle,
            std::cmp::Ordering::Equal => return call.pointer_result(item),
            std::cmp::Ordering::Greater => low = middle + 1,
        }
    }
    call.pointer_result(Pointer::NULL)
}
