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
