fn main() -> std::process::ExitCode {
    irkit::run_command_line(std::env::args_os().collect())
}
