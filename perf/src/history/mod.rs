//! The records, in one SQLite file.
//!
//! A record is added in one short transaction, after all of it has been measured, and is never changed. So a writer
//! that is killed leaves the history as it was, and writers that run at once only wait for each other's last moment.

mod references;
mod schema;

pub use references::Reference;

use crate::record::{Commit, Figure, Key, Machine, Method, Part, Record, Subject};
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, Row, Transaction, TransactionBehavior, params};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

const MAX_WAIT_FOR_OTHER_WRITERS: Duration = Duration::from_secs(300);

pub struct History(Connection);

impl History {
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "there is no history {}; `pilaster-perf record` starts one", path.display());
        Self::create(path)
    }

    /// Opens it, or starts it if there is none.
    pub fn create(path: &Path) -> Result<Self> {
        // An absolute path cannot be taken for one of SQLite's special names.
        let open = || Self::prepare(Connection::open(std::path::absolute(path)?)?);
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(connection: Connection) -> Result<Self> {
        connection.busy_timeout(MAX_WAIT_FOR_OTHER_WRITERS)?;
        schema::migrate(&connection, schema::MIGRATIONS)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        Ok(Self(connection))
    }

    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let write = || -> Result<T> {
            let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
            let result = work()?;
            transaction.commit()?;
            Ok(result)
        };
        write().context("cannot write to the history")
    }

    fn insert(&self, statement: &str, values: impl rusqlite::Params) -> Result<i64> {
        Ok(self.0.prepare_cached(statement)?.insert(values)?)
    }

    fn select<T, C: FromIterator<T>>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<C> {
        let select = || self.0.prepare_cached(query)?.query_and_then(values, read)?.collect::<Result<C>>();
        select().context("cannot read the history")
    }

    fn machine_number(&self, Machine { name, processor, cores }: &Machine) -> Result<i64> {
        let statement = "INSERT INTO machines (name, processor, cores) VALUES (?, ?, ?)
                         ON CONFLICT DO UPDATE SET name = name RETURNING id";
        Ok(self.0.query_row(statement, params![name, processor, cores], |row| row.get(0))?)
    }

    /// Gives the record its number.
    pub fn add(&self, record: &mut Record) -> Result<()> {
        record.number = self.write(|| {
            let commit = record.commit.as_ref();
            let number = self.insert(
                "INSERT INTO records (machine, time, label, commit_hash, commit_time, commit_summary, commit_modified)
                 VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![
                    self.machine_number(&record.machine)?,
                    record.time,
                    record.label,
                    commit.map(|commit| &commit.hash),
                    commit.map(|commit| commit.time),
                    commit.map(|commit| &commit.summary),
                    commit.map(|commit| commit.modified),
                ],
            )?;
            record.figures.iter().try_for_each(|(key, figure)| self.add_figure(number, key, figure))?;
            for (Subject { program, compiler }, message) in &record.failures {
                let statement = "INSERT INTO failures (record, program, compiler, message) VALUES (?, ?, ?, ?)";
                self.insert(statement, params![number, program, compiler, message])?;
            }
            Ok(number)
        })?;
        Ok(())
    }

    fn add_figure(&self, record: i64, Key { metric, subject }: &Key, figure: &Figure) -> Result<()> {
        let (method, reference) = match figure.method {
            Method::Direct => ("direct", None),
            Method::Paced(reference) => ("paced", Some(reference)),
            Method::Valgrind => ("valgrind", None),
            Method::Hardware => ("hardware", None),
        };
        let samples = serde_json::to_string(&figure.samples)?;
        let number = self.insert(
            "INSERT INTO figures (record, metric, program, compiler, method, reference, samples)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![record, metric.to_string(), subject.program, subject.compiler, method, reference, samples],
        )?;
        let mut add_name = self.0.prepare_cached("INSERT OR IGNORE INTO names (name) VALUES (?)")?;
        let statement = "INSERT INTO parts (figure, kind, name, samples) SELECT ?, ?, id, ? FROM names WHERE name = ?";
        let mut add_part = self.0.prepare_cached(statement)?;
        for (Part { kind, name }, samples) in &figure.parts {
            add_name.execute([name])?;
            add_part.execute(params![number, kind.to_string(), serde_json::to_string(samples)?, name])?;
        }
        Ok(())
    }

    /// All of them, oldest first, as yet without figures or failures.
    pub fn records(&self) -> Result<Vec<Record>> {
        let query =
            "SELECT records.id AS number, * FROM records JOIN machines ON machine = machines.id ORDER BY number";
        self.select(query, [], |row| {
            let commit = |hash| -> Result<Commit> {
                let (time, summary) = (row.get("commit_time")?, row.get("commit_summary")?);
                Ok(Commit { hash, time, summary, modified: row.get("commit_modified")? })
            };
            Ok(Record {
                number: row.get("number")?,
                time: row.get("time")?,
                label: row.get("label")?,
                machine: Machine { name: row.get("name")?, processor: row.get("processor")?, cores: row.get("cores")? },
                commit: row.get::<_, Option<String>>("commit_hash")?.map(commit).transpose()?,
                ..Record::default()
            })
        })
    }

    /// Reads a record's failures, and its figures without their parts.
    pub fn read_figures(&self, record: &mut Record) -> Result<()> {
        let subject =
            |row: &Row<'_>| anyhow::Ok(Subject { program: row.get("program")?, compiler: row.get("compiler")? });
        record.figures = self.select("SELECT * FROM figures WHERE record = ?", [record.number], |row| {
            let method = match (&*row.get::<_, String>("method")?, row.get("reference")?) {
                ("direct", None) => Method::Direct,
                ("paced", Some(reference)) => Method::Paced(reference),
                ("valgrind", None) => Method::Valgrind,
                ("hardware", None) => Method::Hardware,
                (other, _) => bail!("a figure has the unknown method `{other}`"),
            };
            Ok((Key { metric: word(row, "metric")?, subject: subject(row)? }, Figure::new(method, samples(row)?)))
        })?;
        let failure = |row: &Row<'_>| Ok((subject(row)?, row.get("message")?));
        record.failures = self.select("SELECT * FROM failures WHERE record = ?", [record.number], failure)?;
        Ok(())
    }

    pub fn parts(&self, record: i64, Key { metric, subject }: &Key) -> Result<BTreeMap<Part, Vec<f64>>> {
        self.select(
            "SELECT kind, names.name, parts.samples FROM figures
             JOIN parts ON parts.figure = figures.id JOIN names ON parts.name = names.id
             WHERE record = ? AND metric = ? AND program = ? AND compiler = ?",
            params![record, metric.to_string(), subject.program, subject.compiler],
            |row| Ok((Part { kind: word(row, "kind")?, name: row.get("name")? }, samples(row)?)),
        )
    }

    /// The record with all that belongs to it.
    pub fn complete(&self, record: &Record) -> Result<Record> {
        let mut record = record.clone();
        self.read_figures(&mut record)?;
        for (key, figure) in &mut record.figures {
            figure.parts = self.parts(record.number, key)?;
        }
        Ok(record)
    }
}

fn word<T: DeserializeOwned>(row: &Row<'_>, column: &str) -> Result<T> {
    Ok(serde_json::from_value(row.get::<_, String>(column)?.into())?)
}

fn samples(row: &Row<'_>) -> Result<Vec<f64>> {
    let samples: Vec<f64> = serde_json::from_str(&row.get::<_, String>("samples")?)?;
    ensure!(!samples.is_empty(), "a figure has no samples");
    Ok(samples)
}
