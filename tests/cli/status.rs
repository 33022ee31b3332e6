use crate::support::{World, assert_has};

#[test]
fn an_empty_list_says_where_it_looked() {
    let listed = World::new().unhalt(&[]).ok();
    assert_has(
        &listed,
        &["No unfinished agent work in ~/cart.", "LOOKED FOR", "Next: unhalt status --all"],
    );
}
