CREATE TABLE machines (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    processor TEXT NOT NULL,
    cores INTEGER NOT NULL,
    UNIQUE (name, processor, cores)
) STRICT;

CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- The N of @N, which is never given out twice.
    machine INTEGER NOT NULL REFERENCES machines,
    time INTEGER NOT NULL, -- Seconds since 1970.
    label TEXT,
    commit_hash TEXT, -- These four are null outside a git repository.
    commit_time INTEGER,
    commit_summary TEXT,
    commit_modified INTEGER -- Whether tracked files differed from the commit.
) STRICT;

CREATE TABLE figures (
    id INTEGER PRIMARY KEY,
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    metric TEXT NOT NULL,
    program TEXT NOT NULL,
    compiler TEXT NOT NULL,
    method TEXT NOT NULL, -- direct, paced, valgrind or hardware.
    reference INTEGER REFERENCES reference_jobs, -- What a paced time took turns with.
    samples TEXT NOT NULL, -- A JSON array of seconds, bytes or counts.
    UNIQUE (record, metric, program, compiler)
) STRICT;

-- Of passes and functions, which are long and recur in every record.
CREATE TABLE names (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE parts (
    figure INTEGER NOT NULL REFERENCES figures ON DELETE CASCADE,
    kind TEXT NOT NULL, -- pass or function.
    name INTEGER NOT NULL REFERENCES names,
    -- A JSON array. In a time: shares of the whole. Of a pass in code-size: instructions added. Else as the figure's.
    samples TEXT NOT NULL,
    PRIMARY KEY (figure, kind, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE failures (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    program TEXT NOT NULL,
    compiler TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (record, program, compiler)
) STRICT;

-- The first compilation or run of each kind on a machine, kept so that later ones can be timed against it.
CREATE TABLE reference_jobs (
    id INTEGER PRIMARY KEY,
    machine INTEGER NOT NULL REFERENCES machines,
    metric TEXT NOT NULL,
    program TEXT NOT NULL,
    compiler TEXT NOT NULL,
    seconds REAL NOT NULL, -- What it took then. Paced times are multiples of this.
    words TEXT NOT NULL, -- A JSON array, in which {job} is the directory of its files.
    in_corpus INTEGER NOT NULL, -- Whether it runs in the corpus's directory, or in that of its files.
    expected BLOB, -- What it must print.
    installed TEXT NOT NULL, -- A digest of the programs that it names but has no copy of.
    retired INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE UNIQUE INDEX current_references ON reference_jobs (machine, metric, program, compiler) WHERE NOT retired;

CREATE TABLE reference_files (
    reference INTEGER NOT NULL REFERENCES reference_jobs,
    name TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES contents,
    PRIMARY KEY (reference, name)
) STRICT;

CREATE TABLE contents (
    digest TEXT PRIMARY KEY, -- XXH3-128, in hexadecimal.
    bytes BLOB NOT NULL
) STRICT;
