// The other tests prove something only while the stand-in refuses what BigQuery's documentation says it refuses.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { raw } from '../../src/sql/fragment.ts';
import { numbersIn, withNumbers } from './support.ts';

const REFUSED = [
  ['select 1 from numbers a left join numbers b on a.n < b.n', /equality of fields/],
  ['select 1 from numbers a left join numbers b on a.n = b.n or b.n is null', /equality of fields/],
  ['select 1 from numbers a join numbers b on b.n = (select max(n) from numbers)', /subquery with table in join/],
  ['select (select b.n from numbers b where b.n < a.n order by 1 limit 1) from numbers a', /Correlated subqueries/],
  ['select count(*) over (partition by n / 2) from numbers', /FLOAT64/],
  ['select cast(1 as numeric(10, 2))', /[Pp]arameterized/],
  ["select datetime '2024-01-02' = timestamp '2024-01-02'", /No matching signature/],
  ['select 1 as `a.b`', /Invalid field name/],
  ['delete from numbers', /WHERE/],
  ['create table t (_PARTITION_x int64)', /Invalid field name/],
  ['create table t (a bytes) cluster by a', /cannot be clustered/],
  ['create or replace table numbers cluster by n as select * from numbers', /different partitioning spec/],
  ['create view v as select * from numbers', /Not found: Table numbers/],
  ['create table t (a numeric(3, 2)); insert into t values (10)', /precision 3/],
  [
    `create table w (z int64); ${[...'abcde'].map((name) => `alter table w add column ${name} int64`).join(';')}`,
    /too many table update operations/,
  ],
  ['begin transaction; delete from numbers where true; create table u (a int64)', /not supported in a transaction/],
];

test('the stand-in enforces the documented rules, and rolls back what fails', async () => {
  const { engine } = await withNumbers();
  for (const [statement, message] of REFUSED)
    await assert.rejects(engine.write(raw(statement)), { message }, statement);
  assert.deepEqual(await numbersIn(engine), [1]);
});

test('a DML statement may read an entry of a WITH clause twice', async () => {
  const { engine } = await withNumbers();
  const sums = 'with next as (select n + 1 as n from numbers) select a.n + b.n from next as a cross join next as b';
  await engine.write(raw(`insert into numbers (n) ${sums}`));
  await engine.write(raw(`delete from numbers where n not in (${sums})`));
  assert.deepEqual(await numbersIn(engine), [4]);
});

test('it bills the columns that are used, in the partitions that constants leave, and an update for those whole', async () => {
  const { engine, jobs } = await withNumbers();
  await engine.write(
    raw(`create table t partition by datetime_trunc(until, month) as
      select n, if(n > 190, null, datetime(2024, if(n > 150, 2, 1), 1 + mod(n, 20), 0, 0, 0)) as until
      from unnest(generate_array(1, 200)) as n`),
  );
  const bytes = {
    'select n from t': 200 * 8,
    'select n from t where until is null': 10 * 8,
    "select n from t where n > 0 and until = datetime(timestamp '2024-02-03', 'UTC')": 40 * 16,
    'select n from t where until = (select max(until) from t)': 390 * 8,
    'select n from (select *, n + 1 as m from t)': 200 * 8,
    'with a as (select * from t), b as (select *, max(until) over () as u from a) select max(n) from b': 200 * 8,
    'select n from (select n, until from t union all select n, until from t)': 200 * 8,
    'select n from (select n, until from t union distinct select n, until from t)': 390 * 8,
    'select n from (select * from t) as a where exists (select * from t where t.n = a.n)': 200 * 8,
    'select 1 from (select * from t) group by until': 190 * 8,
    "update t set n = 0 where until >= '2024-02-10'": 40 * 8 + 40 * 16,
    'delete from t where n < 0': 200 * 8 + 390 * 8,
  };
  for (const [statement, expected] of Object.entries(bytes)) {
    await engine.write(raw(statement));
    const { totalBytesProcessed, totalBytesBilled } = (await jobs()).at(-1).statistics.query;
    assert.deepEqual([Number(totalBytesProcessed), Number(totalBytesBilled)], [expected, 10 * 2 ** 20], statement);
  }
});
