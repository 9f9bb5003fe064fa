use super::*;
use crate::SystemClock;

const FIRST: &str = "CREATE TABLE notes (text TEXT NOT NULL) STRICT";
const SECOND: &str = "ALTER TABLE notes ADD COLUMN pinned INTEGER";

fn open(path: &Path, migrations: &'static [&'static str]) -> Result<Store, StoreError> {
    Store::open(path, &[Schema { layer: "notes", migrations }], Arc::new(SystemClock))
}

async fn add(store: &Store, text: &'static str) -> Result<(), StoreError> {
    let change = move |tx: &Tx| {
        tx.run("INSERT INTO notes (text) VALUES (?1)", [text])?;
        if text == "bad" { Err(StoreError::Closed) } else { Ok(()) }
    };
    store.write(change).await
}

async fn notes(store: &Store) -> Vec<String> {
    store.read(|tx| tx.all("SELECT text FROM notes", [], |row| row.get(0))).await.unwrap()
}

#[tokio::test]
async fn a_failed_write_is_undone_without_its_neighbours() {
    let store = open(Path::new(":memory:"), &[FIRST]).unwrap();
    let (a, bad, b) = tokio::join!(add(&store, "a"), add(&store, "bad"), add(&store, "b"));
    assert!(a.is_ok() && bad.is_err() && b.is_ok());
    assert!(add(&store, "bad").await.is_err());
    assert_eq!(notes(&store).await, ["a", "b"]);
}

#[tokio::test]
async fn migrations_keep_data_and_never_run_backwards() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("state.sqlite");
    add(&open(&path, &[FIRST]).unwrap(), "kept").await.unwrap();
    assert_eq!(notes(&open(&path, &[FIRST, SECOND]).unwrap()).await, ["kept"]);

    let error = open(&path, &[FIRST]).unwrap_err().to_string();
    assert!(error.contains("upgrade taskflow"), "{error}");
}

#[tokio::test]
async fn a_full_disk_refuses_the_write_and_keeps_the_rest() {
    let home = tempfile::tempdir().unwrap();
    let store = open(&home.path().join("state.sqlite"), &[FIRST]).unwrap();
    let allow_pages = |pages: u32| {
        store.administer(move |tx| tx.one(&format!("PRAGMA max_page_count = {pages}"), [], |_| Ok(())))
    };
    let add_large = || store.write(|tx| tx.run("INSERT INTO notes VALUES (hex(zeroblob(50000)))", []));
    add(&store, "kept").await.unwrap();

    allow_pages(1).await.unwrap();
    assert!(matches!(add_large().await, Err(StoreError::DiskFull)));
    assert_eq!(notes(&store).await, ["kept"]);

    allow_pages(1000).await.unwrap();
    assert_eq!(add_large().await.unwrap(), 1);
}

#[tokio::test]
async fn a_locked_database_can_be_read_and_says_why_it_cannot_be_written() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("state.sqlite");
    let store = open(&path, &[FIRST]).unwrap();
    add(&store, "kept").await.unwrap();
    store.administer(|tx| tx.one("PRAGMA busy_timeout = 0", [], |_| Ok(()))).await.unwrap();

    let holder = Connection::open(&path).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(matches!(add(&store, "refused").await, Err(StoreError::Locked)));
    assert_eq!(notes(&store).await, ["kept"]);
}

#[test]
fn a_damaged_database_is_named_and_left_as_it_is() {
    let home = tempfile::tempdir().unwrap();
    let (path, junk) = (home.path().join("state.sqlite"), "not a database ".repeat(100));
    std::fs::write(&path, &junk).unwrap();
    let error = open(&path, &[FIRST]).unwrap_err().to_string();
    assert!(error.contains("state.sqlite") && error.contains("restore a backup"), "{error}");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), junk);
}
