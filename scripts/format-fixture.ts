/**
 * Makes the database that every later release must open: node --import tsx scripts/format-fixture.ts
 * Run it only for a storage format that has not been released.
 */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { open } from '../src/index.ts';
import { FORMAT_VERSION } from '../src/vault/log/catalog.ts';
import { answersOf, CONFIG, fill } from '../test/support/every-feature.ts';

const target = new URL(`../test/fixtures/format-${FORMAT_VERSION}/`, import.meta.url);
const folder = mkdtempSync(join(tmpdir(), 'rireki-fixture-'));
// The log keeps the files' paths as they are given.
process.chdir(folder);
const store = await open('rireki.duckdb', { config: CONFIG });
await fill(store);
await store.execute("update rireki_loads set user_name = 'rireki'");
const answers = await answersOf(store);
// A fresh copy has no free blocks, and none of the erased rows.
await store.execute("attach 'copy.duckdb' as fixture (block_size 16384); copy from database rireki to fixture");
await store.close();

mkdirSync(target, { recursive: true });
writeFileSync(new URL('rireki.duckdb.gz', target), gzipSync(readFileSync('copy.duckdb'), { level: 9 }));
writeFileSync(new URL('answers.json', target), `${JSON.stringify(answers, null, 1)}\n`);
rmSync(folder, { recursive: true });
