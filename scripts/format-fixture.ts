/**
 * Makes a database that every later release must open, with the code of the release that first wrote its format:
 *
 *   node --import tsx scripts/format-fixture.ts CHECKOUT [POSTGRES_URL]
 *
 * CHECKOUT is a clone of that release with its dependencies installed. With a URL, it fills the schema
 * `format_fixture` of that server and saves a dump of it; `pg_dump` must be on the PATH. Never make a fixture again.
 */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';

const SCHEMA = 'format_fixture';
const [checkout = '.', server] = process.argv.slice(2);
const { open }: typeof import('../src/index.ts') = await import(resolve(checkout, 'src/index.ts'));
const { answersOf, CONFIG, fill } = await import(resolve(checkout, 'test/support/every-feature.ts'));

const folder = mkdtempSync(join(tmpdir(), 'rireki-fixture-'));
// The log keeps the files' paths as they are given.
process.chdir(folder);
const store = await open(server ? `${server}?schema=${SCHEMA}` : 'rireki.duckdb', { config: CONFIG });
await fill(store);
await store.execute("update rireki_loads set user_name = 'rireki'");
const answers = await answersOf(store);
const [newest] = await store.sql('select max(format_version) as format from rireki_tables').toArray();

async function duckDbFile(): Promise<Buffer> {
  // A fresh copy has no free blocks, and none of the erased rows.
  await store.execute("attach 'copy.duckdb' as fixture (block_size 16384); copy from database rireki to fixture");
  await store.close();
  return readFileSync('copy.duckdb');
}

/** Plain SQL, without the commands that only `psql` understands. */
async function postgresDump(url: string): Promise<string> {
  await store.close();
  const dump = execFileSync('pg_dump', [url, '--schema', SCHEMA, '--inserts', '--no-owner'], { encoding: 'utf8' });
  return dump.replace(/^(\\|--|SET transaction_timeout).*\n/gm, '');
}

const [databaseName, answersName, content] = server
  ? ['postgres.sql.gz', 'postgres-answers.json', await postgresDump(server)]
  : ['rireki.duckdb.gz', 'answers.json', await duckDbFile()];
const target = new URL(`../test/fixtures/format-${newest?.format}/`, import.meta.url);
mkdirSync(target, { recursive: true });
writeFileSync(new URL(databaseName, target), gzipSync(content, { level: 9 }));
writeFileSync(new URL(answersName, target), `${JSON.stringify(answers, null, 1)}\n`);
rmSync(folder, { recursive: true });
