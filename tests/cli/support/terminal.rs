//! unhalt on a terminal of the test's own.

use super::pty::Pty;
use super::session::Spawned;
use super::{World, wait_until};

pub struct Terminal {
    pub unhalt: Spawned,
    pty: Pty,
}

impl World {
    pub fn on_terminal(&self, args: &[&str]) -> Terminal {
        let mut command = self.command("unhalt");
        let pty = Pty::for_command(command.args(args));
        Terminal { unhalt: Spawned::of(&mut command), pty }
    }
}

impl Terminal {
    /// All that has been printed, once it holds `text`.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        wait_until(|| self.pty.screen().contains(text));
        self.pty.screen()
    }

    #[track_caller]
    pub fn answer(&mut self, question: &str, keys: &str) {
        self.shows(question);
        self.pty.press(keys);
    }
}
