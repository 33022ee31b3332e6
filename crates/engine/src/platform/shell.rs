use std::process::Command;

/// The system's shell on a script, which stops at the first of its lines that fails.
#[cfg(unix)]
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args([if script.contains('\n') { "-ec" } else { "-c" }, "--", script]);
    command
}

#[cfg(windows)]
pub fn shell(script: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{}\"", script.replace('\n', " && ")));
    command
}
