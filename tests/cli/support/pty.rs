//! A pseudo-terminal for a command. The tests of the real harnesses use it too.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use rustix::io::{FdFlags, fcntl_setfd};

pub struct Pty {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Pty {
    pub fn for_command(command: &mut Command) -> Self {
        let (keyboard, device) = open();
        let end = || device.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Self { keyboard, screen }
    }

    /// All that has been printed so far.
    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

/// The user's end of a new terminal, and the program's.
#[allow(unsafe_code)]
fn open() -> (File, File) {
    let (mut user, mut program) = (0, 0);
    let mut size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or null, and nothing else owns the new descriptors.
    let ends = unsafe {
        assert_eq!(
            libc::openpty(&mut user, &mut program, null_mut(), null_mut(), &raw mut size),
            0
        );
        (File::from_raw_fd(user), File::from_raw_fd(program))
    };
    [&ends.0, &ends.1].iter().for_each(|end| fcntl_setfd(end, FdFlags::CLOEXEC).unwrap());
    ends
}
