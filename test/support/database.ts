import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** A `--db` URL with `{}` for a fresh schema, as `scripts/serve` prints it. Without one, tests run on DuckDB. */
const server = process.env.RIREKI_TEST_DB;

export const engineName = server ? new URL(server).protocol.replace(/(ql)?:$/, '') : 'duckdb';

/** Picks an amount of work that suits the engine, such as the runs of a property test. */
export function onEngine(amounts) {
  return amounts[engineName] ?? amounts.other;
}

const root = mkdtempSync(join(tmpdir(), 'rireki-test-'));
process.on('exit', () => rmSync(root, { recursive: true, force: true }));

/** A new folder that holds the given files, and goes when the tests end. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(root, 'f'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** An empty database on the engine under test. */
export function freshDatabase() {
  return server ? server.replaceAll('{}', `t_${randomBytes(6).toString('hex')}`) : join(folderWith(), 'test.duckdb');
}
