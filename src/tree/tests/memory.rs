use crate::ops::memory;
use crate::tree::testing::Fixture;

#[test]
fn a_memory_adds_refreshes_and_drops_its_line_in_the_same_commit() {
    let f = Fixture::new();
    f.put("memory/a b.md", "---\nname: Alpha\ndescription: first\nmetadata:\n  type: user\n---\nBody");
    assert_eq!((f.get("memory/MEMORY.md"), f.head()), ("- [Alpha](a%20b.md) — first\n".into(), 1));
    assert_eq!(f.look(memory::all)[0].kind.as_deref(), Some("user"));
    f.put("memory/a b.md", "---\nname: @bad: [yaml\n---\n# Second");
    assert_eq!(f.get("memory/MEMORY.md"), "- [@bad: (yaml](a%20b.md) — Second\n");
    f.remove("memory/a b.md").unwrap();
    assert_eq!(f.get("memory/MEMORY.md"), "");
}

#[test]
fn a_line_that_someone_else_wrote_is_kept_and_never_doubled() {
    let f = Fixture::new();
    f.put("memory/MEMORY.md", "# Index\r\n- [Mine](./a.md) — my words\r\n- [Dead](gone.md)\r\n");
    f.put("memory/a.md", "one");
    f.put("memory/a.md", "two");
    f.put("memory/b.md", "three");
    f.append("memory/MEMORY.md", "- [B](b.md) — the host's\r\n").unwrap();
    assert_eq!(
        f.get("memory/MEMORY.md"),
        "# Index\r\n- [Mine](./a.md) — my words\r\n- [Dead](gone.md)\r\n- [B](b.md) — the host's\r\n"
    );
}

#[test]
fn remembering_never_overwrites_another_fact() {
    let f = Fixture::new();
    let remember = |fact: &str| f.change(|tx| memory::remember(tx, fact, None, None)).unwrap();
    assert_eq!(
        [remember("Use: HMAC"), remember("use hmac!"), remember("Use: HMAC")],
        ["use-hmac.md", "use-hmac-2.md", "use-hmac.md"]
    );
    f.change(|tx| memory::forget(tx, "use-hmac-2")).unwrap();
    assert_eq!(f.get("memory/MEMORY.md"), "- [use-hmac](use-hmac.md) — Use: HMAC\n");
}
