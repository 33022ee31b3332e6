use crate::support::World;

#[test]
fn a_session_begun_from_a_brief_has_the_requests_of_the_run_before_it() {
    let (first, last) = ("Add discount codes.\n\nKeep the API.", "Also:\n\n> round to cents");
    let world = World::new();
    let old = world.session('1').prompt(first).reply("Done.").prompt(last).save();
    let brief = world.unhalt(&["brief", &old.id()]).ok();

    let new = world.session('2').prompt(&brief).save();

    let report = world.json(&["show", &new.id()]);
    assert_eq!(report["objective"], first);
    assert_eq!(report["last_request"], last);
}
