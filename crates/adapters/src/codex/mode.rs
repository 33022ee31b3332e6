//! A thread's sandbox and approvals: as recorded, as shown, and as options that are no wider.

use unhalt_core::launch::is_plain_id;
use unhalt_core::{Access, Permissions};

use super::record::Fields;

/// Codex's options that choose a sandbox. `-a` chooses none, and outranks the policy passed here.
pub const OPTIONS: [&str; 6] = [
    "-s",
    "--sandbox",
    "--approve-for-me",
    "--full-auto",
    "--dangerously-bypass-approvals-and-sandbox",
    "--yolo",
];

const READ_ONLY: &str = "read-only";
const WORKSPACE_WRITE: &str = "workspace-write";
const FULL_ACCESS: &str = "danger-full-access";
const NEVER: &str = "never";
const ON_REQUEST: &str = "on-request";
const UNTRUSTED: &str = "untrusted";
const NETWORK: &str = "network";
const AUTO_REVIEW: &str = "auto-review";
const PROFILE: &str = "profile=";

/// Written as its words, such as `workspace-write on-request network`.
pub struct Mode(Vec<String>);

impl Mode {
    /// The mode in a turn's settings.
    pub fn read(settings: &Fields) -> Option<Self> {
        let policy = settings.object("sandbox_policy");
        let sandbox = match policy.word(if policy.has("mode") { "mode" } else { "type" }) {
            "" => return None,
            "external-sandbox" => FULL_ACCESS,
            sandbox => sandbox,
        };
        let approvals = Some(settings.word("approval_policy")).filter(|word| !word.is_empty());
        let network = (policy.get("network_access") == Some(true)).then_some(NETWORK);
        let reviewer =
            (settings.word("approvals_reviewer") == "auto_review").then_some(AUTO_REVIEW);
        // The built-in profiles, which start with a colon, are just the sandboxes.
        let profile = settings.object("active_permission_profile").text("id");
        let profile = profile.filter(|id| !id.starts_with(':'));
        let profile = profile.map(|id| format!("{PROFILE}{}", id.replace(' ', "+")));
        let words = [Some(sandbox), approvals, network, reviewer, profile.as_deref()];
        Some(Self(words.into_iter().flatten().map(String::from).collect()))
    }

    /// Its own recorded mode if that is given and within `access`, else the mode that `access` means.
    pub fn granted(permissions: &Permissions) -> Self {
        let parse = |text: &str| Self(text.split(' ').map(String::from).collect());
        let native = permissions.native.as_deref().map(parse);
        native.filter(|mode| mode.access() <= permissions.access).unwrap_or_else(|| {
            let words = match permissions.access {
                Access::ReadOnly => [READ_ONLY, NEVER],
                Access::Ask => [READ_ONLY, ON_REQUEST],
                Access::Edit => [WORKSPACE_WRITE, ON_REQUEST],
                Access::Bypass => [FULL_ACCESS, NEVER],
            };
            Self(words.map(String::from).into())
        })
    }

    pub fn permissions(&self) -> Permissions {
        Permissions { access: self.access(), native: Some(self.0.join(" ")) }
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own == word)
    }

    fn access(&self) -> Access {
        match self.sandbox() {
            FULL_ACCESS => Access::Bypass,
            WORKSPACE_WRITE => Access::Edit,
            _ if self.has(NEVER) => Access::ReadOnly,
            _ => Access::Ask,
        }
    }

    /// `untrusted` asked before every change. Codex no longer has it, and only `read-only` does that.
    fn sandbox(&self) -> &'static str {
        let known =
            [FULL_ACCESS, WORKSPACE_WRITE].into_iter().find(|sandbox| self.0[0] == *sandbox);
        known.filter(|_| !self.has(UNTRUSTED)).unwrap_or(READ_ONLY)
    }

    /// Every part is spelt out, since today's configuration may be wider than the run's was.
    pub fn options(&self) -> Vec<String> {
        let setting = |setting: String| ["--config".to_owned(), setting];
        let profile = self.0.iter().find_map(|word| word.strip_prefix(PROFILE));
        let mut options = Vec::from(match profile {
            // `--sandbox` would drop the profile's own restrictions, such as unreadable paths.
            Some(name) if is_plain_id(name) => setting(format!("default_permissions='{name}'")),
            Some(_) => ["--sandbox".into(), READ_ONLY.into()],
            None => ["--sandbox".into(), self.sandbox().into()],
        });
        if profile.is_none() && self.sandbox() == WORKSPACE_WRITE {
            options.extend(setting(format!(
                "sandbox_workspace_write.network_access={}",
                self.has(NETWORK)
            )));
        }
        options.extend(setting(format!(
            "approval_policy={}",
            if self.has(NEVER) { NEVER } else { ON_REQUEST }
        )));
        if !self.has(AUTO_REVIEW) {
            options.extend(setting("approvals_reviewer=user".into()));
        }
        options
    }
}
