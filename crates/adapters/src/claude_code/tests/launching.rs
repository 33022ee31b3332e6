use unhalt_core::{Access, Delivery, Permissions, Request};

use super::super::launch;
use super::*;

#[test]
fn the_last_recorded_mode_is_passed_if_it_is_a_known_one() {
    for (recorded, passed) in [("plan", "plan"), ("auto", "auto"), ("--bubble", "default")] {
        let log = Log::asked()
            .with(json!({"permissionMode": "bypassPermissions"}))
            .note(json!({"type": "permission-mode", "permissionMode": recorded}));
        let permissions = log.detail().permissions;
        let resume =
            launch::resume("one", &Request { permissions, headless: true, ..Request::default() });
        assert_eq!(
            resume.argv,
            ["claude", "--resume", "one", "--permission-mode", passed, "--print"]
        );
        assert_eq!(resume.brief, Delivery::Stdin);
    }
}

#[test]
fn a_new_session_is_named_and_never_wider_than_its_access() {
    let start = launch::start(&Request {
        permissions: Some(Permissions {
            access: Access::Edit,
            native: Some("bypassPermissions".into()),
        }),
        brief_file: "/private folder/brief.md".into(),
        new_session_id: "new".into(),
        extra_args: vec!["--add-dir".into(), "docs".into()],
        ..Request::default()
    });
    let (prompt, options) = start.argv.split_last().unwrap();
    assert_eq!(
        options,
        ["claude", "--add-dir", "docs", "--session-id", "new", "--permission-mode", "acceptEdits"]
    );
    assert!(prompt.ends_with(r#" @"/private folder/brief.md""#), "{prompt}");
    assert_eq!((start.brief, start.names_session), (Delivery::File, true));
}
