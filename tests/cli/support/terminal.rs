//! unhalt on a terminal of the test's own.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use rustix::io::{FdFlags, fcntl_setfd};

use super::session::Spawned;
use super::{World, wait_until};

pub struct Terminal {
    pub unhalt: Spawned,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl World {
    pub fn on_terminal(&self, args: &[&str]) -> Terminal {
        let (keyboard, device) = open();
        let mut command = self.command("unhalt");
        let end = || device.try_clone().unwrap();
        command.args(args).env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let screen = Arc::new(Mutex::new(Vec::new()));
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Terminal { unhalt: Spawned::of(&mut command), keyboard, screen }
    }
}

impl Terminal {
    /// All that has been printed, once it holds `text`.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        let screen = || String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
        wait_until(|| screen().contains(text));
        screen()
    }

    #[track_caller]
    pub fn answer(&mut self, question: &str, keys: &str) {
        self.shows(question);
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
