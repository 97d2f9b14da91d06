/** People read our SQL in the trace and in `--sql`, so it must read from top to bottom. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { folderWith } from '../support/database.ts';
import { answersOf, CONFIG, fill } from '../support/every-feature.ts';
import { verified } from '../support/stores.ts';

/** The greatest number of selects that are open at once. A closing parenthesis ends the selects inside it. */
function selectDepth(statement) {
  const holdsSelect = [false];
  let deepest = 0;
  for (const [token] of statement.matchAll(/'[^']*'|"[^"]*"|[()]|\bselect\b/g)) {
    if (token === '(') holdsSelect.push(false);
    if (token === ')') holdsSelect.pop();
    if (token === 'select') holdsSelect[holdsSelect.length - 1] = true;
    deepest = Math.max(deepest, holdsSelect.filter(Boolean).length);
  }
  return deepest;
}

test('no statement of any feature nests more than five selects deep', async (context) => {
  assert.equal(selectDepth("with a as (select (select ')') from (select 1)) select 1"), 2);
  const statements = [];
  process.chdir(folderWith({}));
  const store = await open('rireki.duckdb', { config: CONFIG, onSql: (statement) => statements.push(statement) });
  context.after(() => store.close());
  await fill(store);
  await answersOf(store);
  await verified(store);
  assert.ok(statements.length > 500);
  const tooDeep = statements.filter(({ sql }) => selectDepth(sql) > 5);
  assert.deepEqual([...new Set(tooDeep.map(({ step, sql }) => `${step}: ${selectDepth(sql)}`))], []);
});
