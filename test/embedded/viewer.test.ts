import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import readWorkbook from 'read-excel-file/node';
import { commandLine, databaseLabel, shellWord, sqlCommandLine } from '../../src/viewer/commands.ts';
import { rireki, shell } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { loadPeople, MARKUP_KEY, startUi, writing } from '../support/viewer.ts';

const cwd = folderWith({ 'more.csv': 'id,note\n1,a\n' });
const DATABASE = "Bob's history.duckdb";
const table = 'people';

await writing(join(cwd, DATABASE), loadPeople);
const ui = await startUi(['--db', DATABASE], { cwd });
after(() => ui.stop());

/** Unlike fetch, this sends any header. */
async function statusWith(headers) {
  const [response] = await once(get(ui.address('tables.json'), { headers }), 'response');
  response.resume();
  return response.statusCode;
}

const downloaded = async (path, parameters) =>
  Buffer.from(await (await fetch(ui.address(path, parameters))).arrayBuffer());

describe('the server', () => {
  test('is on loopback, and answers only to its own names and its own page', async () => {
    assert.match(ui.url, /^http:\/\/127\.0\.0\.1:\d+\/$/);
    for (const Host of ['localhost:9', '127.0.0.1', '[::1]:80']) assert.equal(await statusWith({ Host }), 200, Host);
    for (const Host of ['example.test', 'localhost.example.test', '127.0.0.1.example.test:80']) {
      assert.equal(await statusWith({ Host }), 403, Host);
    }
    assert.equal(await statusWith({ 'Sec-Fetch-Site': 'cross-site', 'Sec-Fetch-Dest': 'image' }), 403);
    assert.equal(await statusWith({ 'Sec-Fetch-Site': 'cross-site', 'Sec-Fetch-Dest': 'document' }), 200);
  });

  test('only reads, and lets its page use nothing inline or from elsewhere', async () => {
    assert.equal((await fetch(ui.url, { method: 'POST' })).status, 405);
    assert.equal((await fetch(ui.address('cli.js'))).status, 404);
    const { headers } = await fetch(ui.url);
    assert.match(headers.get('content-security-policy'), /^default-src 'none'(; [a-z-]+ '(self|none)')+$/);
    assert.equal(headers.get('cache-control'), 'no-store');
  });

  test('takes SQL in a parameter as text', async () => {
    for (const text of ["' or true --", "') or ('1'='1", '\\']) {
      assert.equal((await ui.json('rows', { table, search: text })).content.counts.total, 0);
      assert.equal((await ui.json('key', { table, key: text })).content.counts.beliefs, 0);
    }
  });

  test('names what is wrong with an address', async () => {
    const cases = [
      ['rows.json', {}, 400, /names no table/],
      ['rows.json', { table: 'peple' }, 404, /There are: people/],
      ['rows.json', { table, at: '1; select 1' }, 400, /As of: .* is not a time/],
      ['rows.json', { table, page: '0' }, 400, /numbered from 1/],
      ['rows.json', { table, search: 'x'.repeat(201) }, 400, /at most 200/],
      ['key.json', `table=${table}&key=a&key=b`, 400, /The key of people is id/],
      ['key.csv', { table }, 400, /names no key/],
      ['load.json', { table }, 400, /names no load/],
      ['load.json', { table, load: 9 }, 404, /has no load 9/],
      ['load.json', { table, load: 2, undo: true }, 404, /Load 2 of people has not been undone/],
      ['changes.json', { table, kind: 'constructor' }, 400, /There are: added, changed, removed/],
      ['rows.json', { table, 'known-at': 'audit' }, 400, /no tag has that name/],
      ['changes.xlsx', { table, to: 'soon' }, 400, /To: "soon" is not a time/],
    ];
    for (const [path, parameters, status, message] of cases) {
      const response = await fetch(ui.address(path, parameters));
      assert.match(await response.text(), message);
      assert.equal(response.status, status, String(message));
    }
  });

  test('leaves the database free after replies, failures and downloads, and sees the next load', async () => {
    await Promise.all([
      ui.json('rows', { table }),
      ui.json('rows', { table, at: 'x' }),
      downloaded('rows.csv', { table }),
    ]);
    const loaded = await rireki(['load', 'more', 'more.csv', '--key', 'id', '--db', DATABASE, '--wait', '0s'], { cwd });
    assert.equal(loaded.status, 0, loaded.stderr);
    assert.deepEqual((await ui.json('model')).tables, ['more', 'people']);
  });

  test('refuses a busy port and a missing database, and stops cleanly', async () => {
    const busy = await rireki(['ui', '--db', DATABASE, '--port', new URL(ui.url).port], { cwd });
    assert.deepEqual([busy.status, /is in use.*--port/.test(busy.stderr)], [1, true]);
    const missing = await rireki(['ui', '--port', '0'], { cwd });
    assert.deepEqual([missing.status, /no database at rireki.duckdb/.test(missing.stderr)], [1, true]);
    assert.equal((await (await startUi(['--db', DATABASE], { cwd })).stop()).status, 0);
  });
});

describe('downloads', () => {
  test('CSV keeps formulas as text and numbers as numbers', async () => {
    const csv = (await downloaded('rows.csv', { table, search: 'neil', page: 9 })).toString();
    assert.equal(csv, "\ufeffid,<b>name</b>,得点\n'-o'neil $(id),'=1+2,-5\n");
  });

  test('a workbook has the values unchanged', async () => {
    const [{ data }] = await readWorkbook(await downloaded('rows.xlsx', { table, search: 'neil' }));
    assert.deepEqual(data[1], ["-o'neil $(id)", '=1+2', -5]);
  });

  test('changes have the values of added and removed keys', async () => {
    const csv = String(await downloaded('changes.csv', { table, from: '2024-04-01' }));
    assert.match(csv, /^gone,removed,得点,0,$/m);
    assert.match(csv, /^new,added,得点,,3$/m);
  });

  test('a name says the table and the times, in characters that any system allows', async () => {
    const { headers } = await fetch(
      ui.address('rows.csv', { table, at: '2024/4/2 09:00', 'known-at': '2030-01-01', search: '../青木' }),
    );
    assert.equal(
      decodeURIComponent(headers.get('content-disposition')),
      "attachment; filename*=UTF-8''people_rows_at-2024-4-2T09.00_known-at-2030-01-01_search-..-青木.csv",
    );
  });

  test('the model lists its parts', async () => {
    assert.match(
      String(await downloaded('model.csv')),
      /^satellite,sat_people,people,hub_people,"<b>name<\/b>, 得点"$/m,
    );
  });
});

describe('commands', () => {
  test('a key that looks like a flag or a substitution is one value to its command', async () => {
    for (const key of ["-o'neil $(id)", MARKUP_KEY]) {
      const { command } = (await ui.json('key', { table, key })).recipes[0];
      assert.equal(JSON.parse((await shell(`${command} --format jsonl`, { cwd: folderWith() })).stdout).id, key);
    }
  });

  test('a query that is too long for one argument runs, as that of many tables is', async () => {
    const command = sqlCommandLine(`select length('${'x'.repeat(200_000)}') as size`, { db: join(cwd, DATABASE) });
    const folder = folderWith({ 'pasted.sh': `${command} --format csv` });
    assert.equal((await shell('source pasted.sh', { cwd: folder })).stdout, 'size\n200000\n');
  });

  test('a database that RIREKI_DB named is found without it', async (context) => {
    const own = await startUi([], { cwd, env: { RIREKI_DB: DATABASE } });
    context.after(own.stop);
    const { command } = (await own.json('rows', { table })).recipes[0];
    assert.match((await shell(`${command} --format csv`, { cwd: folderWith() })).stdout, /^青木,東京都 千代田区,950$/m);
  });

  test('any text is one word to the shell', async () => {
    const words = ['', 'a b', "it's", '$(id) `id` $HOME !', '~', '*', 'a\nb', "\u001b[2J\t'\\é\u0085", '日本語', '=x'];
    const { stdout } = await shell(`printf '%s\\0' ${words.map(shellWord).join(' ')}`, { cwd });
    assert.deepEqual(stdout.split('\0').slice(0, -1), words);
  });

  test('a URL with a secret is not shown, and its command takes it from RIREKI_DB or asks for it', async () => {
    const urls = [
      'postgres://me:s3/c@ret@host/db',
      'postgres://me:s3 cret@host/db',
      'postgresql://host/db?password=s3cret',
      'trino://host/a/b?access_token=s3',
    ];
    for (const db of urls) assert.doesNotMatch(commandLine(['log'], { db }), /s3|host/);
    assert.equal(databaseLabel(urls[0]), 'PostgreSQL');
    const command = `${commandLine(['log', table], { db: urls[0] })} --format csv`;
    for (const given of [{ env: { RIREKI_DB: DATABASE } }, { input: `${DATABASE}\n` }]) {
      assert.match((await shell(command, { cwd, ...given })).stdout, /^people,5,undo,/m);
    }
  });
});
