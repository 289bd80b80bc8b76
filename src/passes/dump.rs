//! Printing the IR before and after passes, on standard error.

use std::io::Write;

use irkit_opt::{Observer, Unit, table};
use irkit_text::Spelling;

use crate::cli::note;

#[derive(clap::Args)]
pub struct DumpOptions {
    /// Print the IR before these passes
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = pass_name)]
    print_before: Vec<&'static str>,
    /// Print the IR after these passes
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = pass_name)]
    print_after: Vec<&'static str>,
    /// Print the IR before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Print the IR after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Print the IR after each pass that changed it
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "verbose")]
    print_changed: Option<ChangeStyle>,
    /// Print only these functions
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ChangeStyle {
    /// Also name the passes that changed nothing
    Verbose,
    Quiet,
}

fn pass_name(name: &str) -> Result<&'static str, String> {
    table::lookup(name).map(table::Row::name)
}

impl DumpOptions {
    /// `None` if nothing is to be printed.
    pub fn dumper<'a>(&'a self, spelling: &'a Spelling) -> Option<Dumper<'a>> {
        let prints_some = !self.print_before.is_empty() || !self.print_after.is_empty();
        let prints_all = self.print_before_all || self.print_after_all || self.print_changed.is_some();
        (prints_some || prints_all).then_some(Dumper { options: self, spelling })
    }
}

pub struct Dumper<'a> {
    options: &'a DumpOptions,
    spelling: &'a Spelling,
}

impl Dumper<'_> {
    fn is_wanted(&self, unit: Unit) -> bool {
        let filter = &self.options.filter_print_funcs;
        filter.is_empty() || unit.function.is_none() || filter.contains(&unit.name())
    }

    fn dump(&self, when: &str, pass: &str, unit: Unit) {
        let (module, filter) = (unit.module, &self.options.filter_print_funcs);
        let function = |(id, body)| irkit_text::print_function_as(module, id, body, self.spelling);
        let text = match unit.function {
            Some(own) => function(own),
            None if filter.is_empty() => irkit_text::print_module_as(module, self.spelling),
            None => {
                let chosen = filter.iter().filter_map(|name| module.find(name.as_bytes()));
                chosen.filter_map(|id| Some((id, module.body(id)?))).flat_map(function).collect()
            }
        };
        note!("; *** IR Dump {when} {pass} on {} ***", unit.name());
        // There is nowhere left to report a failure to print.
        _ = std::io::stderr().write_all(&text);
    }
}

impl Observer for Dumper<'_> {
    fn before(&mut self, pass: &'static str, unit: Unit) {
        if self.is_wanted(unit) && (self.options.print_before_all || self.options.print_before.contains(&pass)) {
            self.dump("Before", pass, unit);
        }
    }

    fn after(&mut self, pass: &'static str, unit: Unit, changed: bool) {
        let options = self.options;
        if !self.is_wanted(unit) {
            return;
        }
        if options.print_after_all || options.print_after.contains(&pass) || changed && options.print_changed.is_some()
        {
            self.dump("After", pass, unit);
        } else if options.print_changed == Some(ChangeStyle::Verbose) {
            note!("; *** IR Dump After {pass} on {} omitted because no change ***", unit.name());
        }
    }
}
