//! Where each harness keeps its skills, hooks and MCP servers.

pub mod hook;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unhalt_core::Context;
use unhalt_core::setup::{Part, Reminder, Setting, Setup};

use crate::{aiwg_ralph, claude_code, claude_state, codex, gemini_cli, opencode, optim_plans};

/// The name of the plugin and of the MCP server.
const NAME: &str = "unhalt";
/// Every harness but Claude Code reads its skills from here.
const SHARED_SKILLS: &str = ".agents/skills";

/// The skill for a run whose format has none of its own.
pub const RECOVERY_SKILL: &str = "recover-work";
pub const REMINDERS: [Reminder; 3] = [
    Reminder { format: claude_state::NAME, skill: "recover-state", lasting: true },
    Reminder { format: aiwg_ralph::NAME, skill: "ralph-resume", lasting: false },
    Reminder { format: optim_plans::NAME, skill: "resume-plan", lasting: false },
];

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub cx: Context<'a>,
    /// The project's top folder; `None` sets up for the user.
    pub project: Option<&'a Path>,
    /// How the harnesses are to call unhalt: by its name or by a path.
    pub program: &'a str,
}

impl Target<'_> {
    pub fn setups(&self) -> Vec<Setup> {
        vec![self.claude_code(), self.codex(), self.gemini_cli(), self.opencode()]
    }

    /// The user's and the project's settings that would do the plugin's job for a session in `dir`.
    pub fn beside_plugin(self, dir: &Path) -> Vec<Setting> {
        let project = self.cx.env.variable("CLAUDE_PROJECT_DIR").map_or(dir, Path::new);
        let targets = [None, Some(project)].map(|project| Target { project, ..self });
        targets.iter().flat_map(|target| target.claude_code().settings).collect()
    }

    fn claude_code(&self) -> Setup {
        let users = claude_code::config_dir(&self.cx);
        let folder = self.place(".claude", users.clone());
        let settings = folder.join("settings.json");
        let user_servers = self.cx.env.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json");
        let server = json!({"type": "stdio", "command": self.program, "args": ["mcp"], "env": {}});
        let server = mcp(self.place(".mcp.json", user_servers), "mcpServers", server);
        let hooks = hook::EVENTS.iter().map(|event| self.hook(&settings, event));

        let enabled: Value = self.cx.source.json(&settings).unwrap_or_default();
        let mut plugins = enabled["enabledPlugins"].as_object().into_iter().flatten();
        Setup {
            harness: claude_code::NAME,
            skills: folder.join("skills"),
            settings: hooks.chain([server]).collect(),
            has_plugin: plugins.any(|(id, on)| id.split('@').next() == Some(NAME) && on == true),
            folders: vec![users, folder],
            folder_variables: &["CLAUDE_CONFIG_DIR"],
            hook_approval: None,
        }
    }

    fn codex(&self) -> Setup {
        let users = codex::home(&self.cx);
        let folder = self.place(".codex", users.clone());
        let server = json!({"command": self.program, "args": ["mcp"]});
        Setup {
            harness: codex::NAME,
            skills: self.place(SHARED_SKILLS, self.cx.env.home.join(SHARED_SKILLS)),
            settings: vec![
                self.hook(&folder.join("hooks.json"), hook::SESSION_START),
                mcp(folder.join("config.toml"), "mcp_servers", server),
            ],
            folders: vec![users, folder],
            folder_variables: &["CODEX_HOME"],
            hook_approval: Some(
                "Codex runs a new hook only after you have trusted it: start `codex` once and agree.",
            ),
            ..Setup::default()
        }
    }

    /// It gets no hook: a headless session whose prompt starts with a hook's text is later deleted.
    fn gemini_cli(&self) -> Setup {
        let home = self.cx.env.folder("GEMINI_CLI_HOME", "");
        let folder = self.place(".gemini", home.join(".gemini"));
        let server = json!({"command": self.program, "args": ["mcp"]});
        Setup {
            harness: gemini_cli::NAME,
            skills: self.place(SHARED_SKILLS, home.join(SHARED_SKILLS)),
            settings: vec![mcp(folder.join("settings.json"), "mcpServers", server)],
            folders: vec![home.join(".gemini"), folder],
            folder_variables: &["GEMINI_CLI_HOME"],
            ..Setup::default()
        }
    }

    /// It gets no hook: that would be a JavaScript plugin, which slows every start when offline.
    fn opencode(&self) -> Setup {
        let users = opencode::config_dir(&self.cx);
        let commented = self.project.unwrap_or(&users).join("opencode.jsonc");
        let file = match self.cx.source.exists(&commented) {
            true => commented,
            false => commented.with_extension("json"),
        };
        let server = json!({"type": "local", "command": [self.program, "mcp"]});
        Setup {
            harness: opencode::NAME,
            skills: self.place(SHARED_SKILLS, self.cx.env.home.join(SHARED_SKILLS)),
            settings: vec![mcp(file, "mcp", server)],
            folders: vec![
                self.place(".opencode", users.clone()),
                opencode::data_dir(&self.cx),
                users,
            ],
            folder_variables: &[
                "XDG_CONFIG_HOME",
                "XDG_DATA_HOME",
                "XDG_CACHE_HOME",
                "XDG_STATE_HOME",
            ],
            ..Setup::default()
        }
    }

    fn place(&self, in_project: &str, for_user: PathBuf) -> PathBuf {
        self.project.map_or(for_user, |project| project.join(in_project))
    }

    fn hook(&self, file: &Path, event: &str) -> Setting {
        let program = shlex::try_quote(self.program).unwrap_or(NAME.into());
        // With the program gone, the hook stays out of the way.
        let command = format!("{program} hook {event} 2>/dev/null || true");
        let value = json!({"hooks": [{"type": "command", "command": command, "timeout": 10}]});
        Setting {
            part: Part::Hooks,
            file: file.into(),
            keys: vec!["hooks".into(), event.into()],
            value,
        }
    }
}

fn mcp(file: PathBuf, table: &str, value: Value) -> Setting {
    Setting { part: Part::Mcp, file, keys: vec![table.into(), NAME.into()], value }
}
