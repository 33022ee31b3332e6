use unhalt_core::{Cause, State};

use super::*;

impl Log {
    fn bare(context: &str) -> Self {
        let header = json!({"id": id(0), "timestamp": time(-500), "git": {"branch": "main"}});
        Self { text: String::new(), ..Self::legacy() }
            .line(header)
            .message("user", "<user_instructions>\nBe brief\n</user_instructions>")
            .message("user", &format!("<environment_context>\n{context}\n</environment_context>"))
            .message("user", "Add rates")
    }

    fn line(mut self, item: Value) -> Self {
        self.text += &format!("{item}\n{}\n", json!({"record_type": "state"}));
        self
    }

    fn message(self, role: &str, text: &str) -> Self {
        self.line(json!({"type": "message", "id": null, "role": role, "content": [{"text": text}]}))
    }
}

#[test]
fn a_rollout_without_envelopes_is_read_but_goes_on_in_a_new_thread() {
    let patch = json!({"command": ["apply_patch", "*** Begin Patch\n*** Add File: b\n+x"]});
    let patch = json!({"type": "function_call", "name": "shell", "arguments": patch.to_string(), "call_id": "1"});
    let applied = "Success. Updated the following files:\nA b";
    let command =
        json!({"type": "local_shell_call", "call_id": "2", "action": {"command": ["make"]}});
    for context in ["Current working directory: /app", "  <cwd>/app</cwd>"] {
        let done = Log::bare(context).message("assistant", "Done.");
        assert_eq!(summary(&done).ending.state, State::Finished);

        let killed = done
            .message("user", "And tax")
            .line(patch.clone())
            .line(json!({"type": "function_call_output", "call_id": "1", "output": applied}))
            .line(command.clone());
        let (run, detail) = Home::of(&[&killed]).only_run();
        assert_eq!((run.dir, run.updated_at), ("/app".into(), time(0)));
        assert_eq!((run.ending.cause, run.during), (Some(Cause::Killed), Some("make".into())));
        assert_eq!(run.objective.as_deref(), Some("Add rates"));
        assert_eq!(detail.last_request.as_deref(), Some("And tax"));
        assert_eq!(edited(&detail), ["/app/b"]);
        assert_eq!(detail.checkout.branch.as_deref(), Some("main"));
        assert!(detail.cannot_continue.is_some() && detail.checks.is_empty());
    }
}

#[test]
fn the_payload_of_a_torn_record_is_not_taken_for_one() {
    let mut log = Log::legacy().turn("Add rates").says("user", "<skill>Injected</skill>");
    log.text.remove(log.text.len() - 2);
    assert_eq!(detail(&log).last_request.as_deref(), Some("Add rates"));
}
