import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { workplace } from '../support/cli.ts';

describe('bad input names its cause, place and remedy, and changes nothing', () => {
  const { cwd, sh } = workplace({
    '2024-01-01.csv': 'id,v,at\n1,a,2024-01-01\n',
    'twice.csv': 'id,v,at\n4711,left,2024-01-02\n4711,right,2024-01-02\n',
    'when.csv': 'id,v,at\n1,b,2024-01-02\n2,c,last Tuesday\n',
    'ragged.csv': 'id,v,at\n1,b,2024-01-02\n2,c,2024-01-02,extra\n',
    'typo.yaml': 'tables:\n  t:\n    keys: id\n',
    'notes.txt': 'not a database\n',
  });
  const state = async () => (await sh('rireki history t --format csv && rireki log --format csv')).stdout;
  let first = '';
  before(async () => {
    await sh('rireki load t 2024-01-01.csv --key id --time at');
    first = await state();
  });

  const refusals = {
    'load t twice.csv': [/twice\.csv/, /4711/, /left/, /right/],
    'load t when.csv': [/when\.csv/, /last Tuesday/, /\bat\b/],
    'load t ragged.csv': [/ragged\.csv/, /line 3/],
    'load t absent.csv': [/absent\.csv/],
    'load t table:app.bids': [/no table or view "app\.bids"/, /--source-db/],
    'join table:clicks t --time at': [/no table or view "clicks"/, /--source-db/],
    'load other 2024-01-01.csv --key id --track w': [/\bw\b/, /id, v, at/],
    'load t 2024-01-01.csv --config typo.yaml': [/typo\.yaml, line 3/, /Did you mean key/],
    'load t 2024-01-01.csv --config absent.yaml': [/absent\.yaml/],
    'load t 2024-01-01.csv --db notes.txt': [/notes\.txt/, /not a DuckDB database/, /--db/],
    'history absent': [/absent/, /\bt\b/],
    'show t --after-load 9': [/9/],
    'sql "delete from t_history"': [/--write/],
    'show t --output absent/t.csv': [/absent/],
  };
  for (const [command, mentions] of Object.entries(refusals)) {
    test(command, async () => {
      const { stdout, stderr } = await sh(`rireki ${command}`, { status: 1 });
      assert.equal(stdout, '');
      for (const mention of mentions) assert.match(stderr, mention);
    });
  }

  test('afterwards, all is as it was', async () => {
    assert.equal(await state(), first);
    assert.equal(readFileSync(join(cwd, 'notes.txt'), 'utf8'), 'not a database\n');
  });
});

describe('wrong usage exits 2', { concurrency: 2 }, () => {
  const mistakes = {
    '': /Usage: rireki/,
    'histroy t': /Did you mean history/,
    history: /missing required argument 'table'/,
    'load a.csv b.csv --key id': /name the table first/,
    'load t a.csv --keys id': /Did you mean --key/,
    'load t a.csv --extract --changes': /cannot be used with/,
    'load t a.csv --column price=money': /The types are text, integer/,
    'load t a.csv --column price': /price=integer/,
    'load t a.csv --timezone JST': /Asia\/Tokyo/,
    'load t a.csv --as-of "$UNSET"': /--as-of.*empty/,
    'show t --format xml': /table, csv, json, jsonl/,
    'show t --after-load last': /whole number/,
    'show t --after-load 1 --known-at 2024-01-01': /cannot be used with/,
    'restated t': /--since/,
    'run --every often': /30s, 5m/,
    'show t --db oracle://localhost/app': /no engine for oracle/,
    'show t --db mysql://localhost/app': /MySQL can be read as a source.*cannot keep a history/,
  };
  for (const [command, mention] of Object.entries(mistakes)) {
    test(`rireki ${command}`, async () => {
      const { cwd, sh } = workplace();
      assert.match((await sh(`rireki ${command}`, { status: 2 })).stderr, mention);
      assert.ok(!existsSync(join(cwd, 'rireki.duckdb')));
    });
  }
});

test('a first load with no key asks for one', async () => {
  const { sh } = workplace({ 'a.csv': 'id,v\n1,a\n' });
  assert.match((await sh('! rireki load t a.csv')).stderr, /--key/);
});

test('a read creates no database', async () => {
  const { cwd, sh } = workplace();
  assert.match((await sh('rireki log', { status: 1 })).stderr, /no database at rireki\.duckdb/);
  assert.ok(!existsSync(join(cwd, 'rireki.duckdb')));
});

test('a mistyped command line does not repeat its password', async () => {
  const { sh } = workplace();
  for (const command of ['log --dbb=postgres://me:hunter2@localhost/app', 'postgres://me:hunter2@localhost/app']) {
    const { stderr } = await sh(`rireki ${command}`, { status: 2 });
    assert.match(stderr, /me:\*\*\*@localhost/);
    assert.doesNotMatch(stderr, /hunter2/);
  }
});
