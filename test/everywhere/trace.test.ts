import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { laidOut } from '../../src/sql/text/layout.ts';
import { engineName, freshDatabase } from '../support/database.ts';
import { extract, lines } from '../support/stores.ts';

async function traced(context, options = {}) {
  const statements = [];
  const store = await open(freshDatabase(), { onSql: (statement) => statements.push(statement), ...options });
  context.after(() => store.close());
  return { store, statements };
}

test('onSql hears of each step of a load, with its time, and of a statement that fails', async (context) => {
  const { store, statements } = await traced(context);
  await extract(store.table('t', { key: 'id' }), 1, [{ id: 1, v: 'a' }]);
  const steps = statements.filter(({ engine }) => engine === engineName).map(({ step }) => step);
  for (const step of ['insert into hub_t', 'insert into sat_t', 'insert into rireki_loads'])
    assert.ok(steps.includes(step), `${step} is among ${steps}`);
  assert.ok(steps.some((step) => step.startsWith('stage ')));
  assert.ok(statements.some(({ milliseconds }) => milliseconds > 0));
  await assert.rejects(lines(store.sql('select no_such_column from t_history')));
  assert.match(statements.findLast(({ failed }) => failed).sql, /no_such_column\nfrom t_history/);
});

test('the traced text of a query gives the same rows, whatever its literals hold', async (context) => {
  const { store, statements } = await traced(context);
  const values = ["it's  (select from", '-- where\n  /* and', 'a\\', '"; $$ `#'];
  const rows = values.map((v, id) => ({ id, v }));
  await extract(store.table('t', { key: 'v' }), 1, rows);
  for (const v of values) {
    const query = await store.table('t').history({ key: v }).sql();
    await store.execute(`select id from (${query}) as found`);
    const { sql } = statements.findLast((statement) => statement.sql.includes('as found'));
    assert.deepEqual(await lines(store.sql(sql)), [String(values.indexOf(v))]);
  }
});

test('a password in a query is not shown, and a listener that throws does not fail a load', async (context) => {
  const { store, statements } = await traced(context);
  await lines(store.sql("select 'postgres://ann:hunter2@db/x' as a, 'host=db password=hunter2' as b"));
  await assert.rejects(store.execute("make secret (key_id 'k', secret 'hunter2')"));
  assert.doesNotMatch(JSON.stringify(statements), /hunter2/);
  const notices = [];
  const other = await traced(context, { onSql: assert.fail, onNotice: (notice) => notices.push(notice) });
  assert.equal((await extract(other.store.table('t', { key: 'id' }), 1, [{ id: 1 }])).status, 'loaded');
  assert.match(notices[0], /^onSql failed/);
});

test('a statement is laid out by its clauses', () => {
  const statement = `with open as (select a, case when b is distinct from c then 'x  from y' end as d from t left join u on true)
    select max(a) over (order by d), $q$ ( where $q$, E'\\' from ' from open -- where it's open
    where a in (1, 2)`;
  assert.deepEqual(laidOut(statement).split('\n'), [
    'with open as (',
    "  select a, case when b is distinct from c then 'x  from y' end as d",
    '  from t',
    '  left join u on true',
    ')',
    "select max(a) over (order by d), $q$ ( where $q$, E'\\' from '",
    "from open -- where it's open",
    'where a in (1, 2)',
  ]);
});
