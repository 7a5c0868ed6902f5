//! The jobs that the history keeps for later ones to be timed against.

use super::History;
use crate::measure::{Job, digest};
use crate::record::{Key, Machine, Subject};
use anyhow::Result;
use rusqlite::params;

pub struct Reference {
    pub number: i64,
    pub job: Job,
    /// What it took when it was kept.
    pub seconds: f64,
    /// [`Job::installed`], as it was then.
    pub installed: String,
}

impl History {
    pub fn reference(&self, machine: &Machine, Key { metric, subject }: &Key) -> Result<Option<Reference>> {
        let query = "SELECT reference_jobs.* FROM reference_jobs JOIN machines ON machine = machines.id
                     WHERE name = ? AND processor = ? AND cores = ?
                     AND metric = ? AND program = ? AND compiler = ? AND NOT retired";
        let Machine { name, processor, cores } = machine;
        let values = params![name, processor, cores, metric.to_string(), subject.program, subject.compiler];
        let mut found: Vec<_> = self.select(query, values, |row| {
            let number = row.get("id")?;
            let files = "SELECT name, bytes FROM reference_files JOIN contents USING (digest) WHERE reference = ?";
            let job = Job {
                words: serde_json::from_str(&row.get::<_, String>("words")?)?,
                files: self.select(files, [number], |file| Ok((file.get(0)?, file.get::<_, Vec<u8>>(1)?.into())))?,
                runs_in_corpus: row.get("in_corpus")?,
                expected: row.get("expected")?,
            };
            Ok(Reference { number, job, seconds: row.get("seconds")?, installed: row.get("installed")? })
        })?;
        Ok(found.pop())
    }

    /// A key that differs from this one only in its compiler, and has a reference.
    pub fn referenced_peer(&self, machine: &Machine, Key { metric, subject }: &Key) -> Result<Option<Key>> {
        let query = "SELECT compiler FROM reference_jobs JOIN machines ON machine = machines.id
                     WHERE name = ? AND processor = ? AND cores = ?
                     AND metric = ? AND program = ? AND compiler != ? AND NOT retired ORDER BY seconds LIMIT 1";
        let Machine { name, processor, cores } = machine;
        let values = params![name, processor, cores, metric.to_string(), subject.program, subject.compiler];
        let mut found: Vec<_> = self.select(query, values, |row| Ok(row.get(0)?))?;
        Ok(found.pop().map(|compiler| Key { metric: *metric, subject: Subject { compiler, ..subject.clone() } }))
    }

    /// Returns its number, or nothing if another process has added one meanwhile, which then serves both.
    pub fn add_reference(&self, machine: &Machine, key: &Key, job: &Job, seconds: f64) -> Result<Option<i64>> {
        let (Key { metric, subject }, words, installed) = (key, serde_json::to_string(&job.words)?, job.installed()?);
        self.write(|| {
            let added = self.0.execute(
                "INSERT INTO reference_jobs
                 (machine, metric, program, compiler, seconds, words, in_corpus, expected, installed)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                params![
                    self.machine_number(machine)?,
                    metric.to_string(),
                    subject.program,
                    subject.compiler,
                    seconds,
                    words,
                    job.runs_in_corpus,
                    job.expected,
                    installed,
                ],
            )?;
            if added == 0 {
                return Ok(None);
            }
            let number = self.0.last_insert_rowid();
            for (name, bytes) in &job.files {
                let digest = digest(bytes);
                self.0.execute(
                    "INSERT OR IGNORE INTO contents (digest, bytes) VALUES (?, ?)",
                    params![digest, &**bytes],
                )?;
                let statement = "INSERT INTO reference_files (reference, name, digest) VALUES (?, ?, ?)";
                self.insert(statement, params![number, name, digest])?;
            }
            Ok(Some(number))
        })
    }

    /// Figures go on naming it, but its files are no longer needed.
    pub fn retire_reference(&self, number: i64) -> Result<()> {
        self.write(|| {
            self.0.execute("UPDATE reference_jobs SET retired = 1 WHERE id = ?", [number])?;
            self.0.execute("DELETE FROM reference_files WHERE reference = ?", [number])?;
            self.0.execute("DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM reference_files)", [])?;
            Ok(())
        })
    }
}
