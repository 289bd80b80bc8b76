//! What a user is told if irkit panics.

use std::panic::PanicHookInfo;

use super::note;

pub fn explain_panics(tool: &'static str) {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // That is no bug, and there is nowhere left to report it.
        if is_failure_to_print(panic) {
            irkit_process::clean_up();
            std::process::exit(1);
        }
        usual(panic);
        note!("{}", explanation(tool, irkit_opt::current_activity().or_else(irkit_codegen::current_activity)));
        if cfg!(panic = "abort") {
            irkit_process::clean_up();
        }
    }));
}

fn is_failure_to_print(panic: &PanicHookInfo) -> bool {
    panic.payload_as_str().is_some_and(|text| text.starts_with("failed printing to"))
}

/// What follows a tool's options to make it work on the module `$1` and write no file. `None` if it reads no module.
fn trial_arguments(tool: &str) -> Option<&'static str> {
    match tool {
        "lli" | "run" => Some("\"$1\""),
        "opt" | "llc" | "build" | "upgrade" | "llvm-as" | "llvm-dis" | "llvm-link" | "llvm-extract" => {
            Some("\"$1\" -o /dev/null")
        }
        _ => None,
    }
}

fn explanation(tool: &str, activity: Option<String>) -> String {
    let place = activity.map_or(String::new(), |activity| format!(", in {activity}"));
    let advice = trial_arguments(tool).map_or(String::new(), |arguments| {
        format!(
            "\nTo shrink the input for a report, put this in an executable script named crashes, with your options:\n    \
             #!/bin/sh\n    \
             irkit {tool} OPTIONS {arguments} 2>&1 | grep -q 'a bug in irkit'\n\
             and run: irkit llvm-reduce --test=./crashes INPUT"
        )
    });
    format!("\n{tool}: this is a bug in irkit {}{place}.{advice}", env!("CARGO_PKG_VERSION"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_suits_the_tool() {
        let text = explanation("opt", Some("the pass 'gvn' on @f".into()));
        assert!(text.contains(", in the pass 'gvn' on @f.") && text.contains("opt OPTIONS \"$1\" -o /dev/null"));
        assert!(explanation("lli", None).contains("lli OPTIONS \"$1\" 2>&1"));
        assert!(!explanation("FileCheck", None).contains("llvm-reduce"));
    }
}
