//! What a user is told if irkit panics.

use std::panic::PanicHookInfo;

pub fn explain_panics(tool: &'static str) {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // Printing to a reader that has gone is no bug.
        if is_broken_pipe(panic) {
            std::process::exit(0);
        }
        usual(panic);
        eprint!("{}", explanation(tool, irkit_opt::current_activity().or_else(irkit_codegen::current_activity)));
    }));
}

fn is_broken_pipe(panic: &PanicHookInfo) -> bool {
    panic.payload_as_str().is_some_and(|text| text.starts_with("failed printing to") && text.contains("Broken pipe"))
}

fn explanation(tool: &str, activity: Option<String>) -> String {
    let place = activity.map_or(String::new(), |activity| format!(", in {activity}"));
    format!(
        "\n{tool}: this is a bug in irkit {}{place}.\n\
         To shrink the input for a report, put this in a script named crashes, with your options:\n    \
         #!/bin/sh\n    \
         irkit {tool} OPTIONS \"$1\" -o /dev/null 2>&1 | grep -q 'a bug in irkit'\n\
         and run: irkit llvm-reduce --test=./crashes INPUT\n",
        env!("CARGO_PKG_VERSION")
    )
}
