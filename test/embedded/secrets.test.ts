// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's variables
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { open } from '../../src/index.ts';
import { readConfig } from '../../src/store/config/index.ts';
import { workplace } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { withStore } from '../support/stores.ts';

const keepsSecret = (code) => (error) => {
  assert.equal(error.code, code, error.message);
  assert.doesNotMatch(inspect(error, { depth: 9 }), /S3cret/i);
  return true;
};

test('a connection string that is not ours is refused, and not repeated', async () => {
  const strings = [
    'host=127.0.0.1 port=1 user=me password=S3cret',
    "dbname=app password = 'a S3cret'",
    'Server=127.0.0.1;Uid=me;Pwd=S3cret;',
    'jdbc:postgresql://127.0.0.1:1/app?user=me&password=S3cret',
    ' postgres://me:S3cret@127.0.0.1:1/app',
    'postgres:/me:S3cret@127.0.0.1:1/app',
    'me:S3cret@tcp(127.0.0.1:1)/app',
  ];
  for (const database of strings) {
    await assert.rejects(open(database), keepsSecret('usage'));
    const folder = folderWith({ 'rireki.yaml': `database: ${JSON.stringify(database)}` });
    await assert.rejects(open(undefined, { config: join(folder, 'rireki.yaml') }), keepsSecret('usage'));
    assert.deepEqual(readdirSync(folder), ['rireki.yaml']);
  }
});

test("the library's errors hold no password, and neither do their causes", () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    const url = 'ftp://me@example:S3cret@127.0.0.1:1/app';
    await assert.rejects(table.load('table:x', { sourceDb: 'host=x password=S3cret' }), keepsSecret('usage'));
    await assert.rejects(table.load(`table:${url}`), keepsSecret('database'));
    await assert.rejects(table.load(`query:select cast('${url}' as integer) as id`), keepsSecret('database'));
    await assert.rejects(open(':memory:', { config: url }), keepsSecret('not_found'));
  }));

test("a variable's value is not logged, stored or printed, even by the database", async () => {
  const { cwd, sh } = workplace({
    'rireki.yaml': `tables:
  good: { key: id, source: { query: "select 1 as id, md5('\${SALT}' || 'x') as v" } }
  bad: { key: id, source: { query: "select cast('\${SALT}' as integer) as id" } }`,
  });
  const { stdout, stderr } = await sh('rireki run; rireki log --format csv', { env: { SALT: 'S3cret' } });
  assert.match(stdout, /md5\('\$\{SALT\}'/);
  assert.match(stderr, /convert string '\$\{SALT\}'/);
  assert.doesNotMatch(stdout + stderr + readFileSync(join(cwd, 'rireki.duckdb'), 'latin1'), /S3cret/);
});

test('a variable may have a default', async () => {
  Object.assign(process.env, { RIREKI_TEST_SET: 'set', RIREKI_TEST_EMPTY: '' });
  const written = [
    '${RIREKI_TEST_SET:-a}',
    '${RIREKI_TEST_UNSET:-a b}',
    '${RIREKI_TEST_EMPTY:-$a}',
    'x${RIREKI_TEST_UNSET:-}',
    '${RIREKI_TEST_UNSET:-${RIREKI_TEST_SET}_2}',
    '$${RIREKI_TEST_SET:-a}',
  ];
  const folder = folderWith({ 'rireki.yaml': `tables: { t: { key: ${JSON.stringify(written)} } }` });
  const { tables } = await readConfig(join(folder, 'rireki.yaml'));
  assert.deepEqual(tables.t.key, ['set', 'a b', '$a', 'x', 'set_2', '${RIREKI_TEST_SET:-a}']);
});
