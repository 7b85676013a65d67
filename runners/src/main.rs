//! The `wavecheck` command.

fn main() -> std::process::ExitCode {
    runners::command_line()
}
