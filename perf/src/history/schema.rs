//! The versions of the history's schema. Every history that a release wrote opens in all later ones.
//!
//! To change the schema or the words stored in it, add a script; never edit one. Then add a history of the new version
//! to `tests/versions`.

use anyhow::{Result, ensure};
use rusqlite::{Connection, Transaction, TransactionBehavior};

/// "PILP", in the file's header.
const APPLICATION: i32 = 0x5049_4c50;

/// Script N takes a history from version N - 1 to version N.
pub const MIGRATIONS: &[&str] = &[include_str!("1.sql")];

/// Brings a history, or an empty database, to the newest version, entirely or not at all.
pub fn migrate(connection: &Connection, migrations: &[&str]) -> Result<()> {
    // A history that is up to date may be read-only.
    if version(&*connection.unchecked_transaction()?, migrations.len())? == migrations.len() {
        return Ok(());
    }
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have been here since.
    for script in &migrations[version(&transaction, migrations.len())?..] {
        transaction.execute_batch(script)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION)?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

fn version(connection: &Connection, newest: usize) -> Result<usize> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, i32>(0));
    let (application, version) = (number("PRAGMA application_id")?, number("PRAGMA user_version")?);
    let is_empty = application == 0 && version == 0 && number("SELECT count(*) FROM sqlite_schema")? == 0;
    ensure!(application == APPLICATION || is_empty, "this database is not a history of pilaster-perf");
    ensure!(
        version as usize <= newest,
        "this history has version {version}, and this pilaster-perf reads up to version {newest}"
    );
    Ok(version as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn sample(version: usize) -> (tempfile::NamedTempFile, Connection) {
        let copy = tempfile::NamedTempFile::new().unwrap();
        let original = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/versions/history-{version}.sqlite"));
        std::fs::copy(original, &copy).unwrap();
        let connection = Connection::open(&copy).unwrap();
        (copy, connection)
    }

    fn schema(connection: &Connection) -> String {
        let query = "SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema";
        connection.query_row(query, [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn a_sample_of_every_version_reaches_the_schema_of_a_new_history() {
        let new = Connection::open_in_memory().unwrap();
        migrate(&new, MIGRATIONS).unwrap();
        for number in 1..=MIGRATIONS.len() {
            let (_file, old) = sample(number);
            assert_eq!(version(&old, MIGRATIONS.len()).unwrap(), number);
            migrate(&old, MIGRATIONS).unwrap();
            assert_eq!(schema(&old), schema(&new));
        }
    }

    #[test]
    fn a_migration_happens_once_and_entirely_or_not_at_all() {
        let (_file, history) = sample(MIGRATIONS.len());
        let (before, next) = (schema(&history), [MIGRATIONS, &["ALTER TABLE records ADD note TEXT"]].concat());
        assert!(migrate(&history, &[&next[..], &["not SQL"]].concat()).is_err());
        assert_eq!((schema(&history), version(&history, 99).unwrap()), (before, MIGRATIONS.len()));
        (0..2).for_each(|_| migrate(&history, &next).unwrap());
        let kept: u32 =
            history.query_row("SELECT count(*) FROM records WHERE note IS NULL", [], |row| row.get(0)).unwrap();
        assert_eq!((kept, version(&history, 99).unwrap()), (3, next.len()));
    }
}
