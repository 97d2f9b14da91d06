import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import {
  asText,
  cast,
  clock,
  differs,
  literal,
  md5,
  micros,
  nullOf,
  wallClock,
  zoned,
} from '../../src/sql/expressions.ts';
import { identifier, list, raw, sql, table, text, unionAll } from '../../src/sql/fragment.ts';
import { allRows, oneRow } from '../../src/sql/results.ts';
import { deletion } from '../../src/sql/writes.ts';
import { openEngine } from '../../src/store/engines.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { insert, insertInto } from '../support/writes.ts';

const HOSTILE = `it's "a" \\ \\n \\' \`b\` ; -- /* $1 $$ ? @p %s {} , \t\r\n\\.\n 履歴 🙂 `;

/** Values in their text form, which every engine must give back as it is. */
const VALUES = {
  text: ['', ' ', 'NULL', '\\N', '\\.', '007', '\ufeffa', HOSTILE],
  integer: ['0', '-1', '9223372036854775807', '-9223372036854775808'],
  'decimal(38,0)': ['0', '100', '-99999999999999999999999999999999999999'],
  'decimal(38,9)': ['0', '100', '0.5', '-0.000000001', '12345678901234567890123456789.123456789'],
  'decimal(4,4)': ['0', '0.1234', '-0.5'],
  float: ['0', '0.1', '-1.5', '100', '0.30000000000000004', '1e+300', '1e-7', 'NaN', 'Infinity', '-Infinity'],
  boolean: ['true', 'false'],
  date: ['0001-01-01', '1969-12-31', '2024-02-29', '9999-12-31'],
  timestamp: ['1969-12-31 23:59:59.999999', '2022-03-10 09:00:00', '2022-03-01 00:00:00.12', '9999-12-31 23:59:59'],
  timestamptz: ['1969-12-31 23:59:59.999999', '2022-03-10 09:00:00', '2022-03-01 00:00:00.000001'],
  json: ['{"a":[1,null,"é\\"\\\\"],"bb":{"c":12345678901234567890},"c":0.5}', '[]', '"text"', 'null'],
  binary: ['', '00ff5c27'],
  hash: ['d41d8cd9-8f00-b204-e980-0998ecf8427e'],
};
const TYPES = Object.keys(VALUES);
const COLUMNS = TYPES.map((type, at) => ({ name: `c${at}`, type }));
/** The last row is all null. */
const GRID = Array.from({ length: 11 }, (_, row) => TYPES.map((type) => VALUES[type][row] ?? null));
const gridQuery = unionAll(
  GRID.map((cells, row) => {
    const values = cells.map((cell, at) => sql`${literal(cell, TYPES[at])} as ${raw(`c${at}`)}`);
    return sql`select ${list(values)}, ${literal(String(row), 'integer')} as n`;
  }),
);
const GRID_COLUMNS = [...COLUMNS, { name: 'n', type: 'integer' }];

const engines = [];
after(() => Promise.all(engines.map((engine) => engine.close())));

async function open(database = freshDatabase(), options = {}) {
  const engine = await openEngine(database, { wait: 120_000, notice() {}, ...options });
  engines.push(engine);
  return engine;
}

async function reading(engine, work) {
  const workspace = await engine.workspace();
  return work(workspace).finally(() => workspace.close());
}

const rowsOf = (engine, query) => reading(engine, (workspace) => allRows(workspace, query));

async function cellsOf({ batches }) {
  const rows = [];
  for await (const batch of batches) rows.push(...batch);
  return rows;
}

/** In a result, a decimal may be padded to its scale. */
async function gridIn(workspace, relation) {
  const columns = list(COLUMNS.map(({ name }) => raw(name)));
  const rows = await cellsOf(await workspace.query(sql`select ${columns} from ${relation} as grid order by n`));
  const unpadded = (cell, at) =>
    TYPES[at].startsWith('decimal') && cell?.includes('.') ? cell.replace(/\.?0*$/, '') : cell;
  return rows.map((row) => row.map(unpadded));
}

const shared = await open();

async function valuesOf(expressions) {
  const named = expressions.map((expression, at) => sql`${expression} as ${raw(`v${at}`)}`);
  return Object.values((await rowsOf(shared, sql`select ${list(named)}`))[0]);
}

describe('a dialect', () => {
  test('gives back every literal', async () => {
    assert.deepEqual(await reading(shared, (workspace) => gridIn(workspace, sql`(${gridQuery})`)), GRID);
  });

  test('writes the same text for every type that a key may have', async () => {
    const keyTypes = TYPES.filter((type) => !['float', 'json'].includes(type));
    const cells = keyTypes.flatMap((type) => [...VALUES[type], null].map((cell) => ({ cell, type })));
    assert.deepEqual(
      await valuesOf(cells.map(({ cell, type }) => asText(literal(cell, type), type))),
      cells.map(({ cell }) => cell),
    );
  });

  test('hashes the UTF-8 bytes of a text', async () => {
    const uuid = (value) =>
      createHash('md5')
        .update(value)
        .digest('hex')
        .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    const hashes = await valuesOf(VALUES.text.map((value) => asText(md5(text(value)), 'hash')));
    assert.deepEqual(hashes, VALUES.text.map(uuid));
  });

  test('compares values by meaning', async () => {
    const pair = (a, b, type) => differs(literal(a, type), literal(b, type));
    const same = [
      pair(null, null, 'integer'),
      pair('NaN', 'NaN', 'float'),
      pair('1.5', '1.50', 'decimal(9,2)'),
      pair('{"a": 1, "b": [2]}', '{"b":[2],"a":1}', 'json'),
    ];
    const different = [
      pair('', null, 'text'),
      pair('a', 'A', 'text'),
      pair('a', 'a ', 'text'),
      pair('[1,2]', '[2,1]', 'json'),
      pair('null', null, 'json'),
      pair('[9007199254740993]', '[9007199254740992]', 'json'),
    ];
    assert.deepEqual(await valuesOf([...same, ...different]), [
      ...same.map(() => 'false'),
      ...different.map(() => 'true'),
    ]);
  });

  test('orders text by code point', async () => {
    const ordered = [' z', '10', '9', 'B', '_', 'a', 'é', 'ｚ', '🙂'];
    const words = unionAll(ordered.toReversed().map((word) => sql`select ${cast(text(word), 'text')} as word`));
    const rows = await rowsOf(shared, sql`select word from (${words}) as words order by word`);
    assert.deepEqual(
      rows.map(({ word }) => word),
      ordered,
    );
  });

  test('reads and shows times in a zone, where the clocks change too', async () => {
    const inZone = (time, zone) => zoned(literal(time, 'timestamp'), zone);
    const onClocks = (time, zone) => wallClock(literal(time, 'timestamptz'), zone);
    const expected = [
      [inZone('2024-01-02 09:00:00.000001', 'Asia/Tokyo'), '2024-01-02 00:00:00.000001'],
      [inZone('2024-11-03 01:30:00', 'America/New_York'), '2024-11-03 06:30:00'],
      [inZone('2024-03-10 02:30:00', 'America/New_York'), '2024-03-10 07:30:00'],
      [inZone('2024-10-27 02:30:00', 'Europe/Berlin'), '2024-10-27 01:30:00'],
      [onClocks('2024-11-03 05:30:00', 'America/New_York'), '2024-11-03 01:30:00'],
      [onClocks('2024-11-03 06:30:00', 'America/New_York'), '2024-11-03 01:30:00'],
      [onClocks('2024-01-01 18:15:00', 'Asia/Kathmandu'), '2024-01-02 00:00:00'],
      [micros(literal('1969-12-31 23:59:59.999999', 'timestamp')), '-1'],
      [micros(literal('2999-12-31 23:59:59.000001', 'timestamp')), '32503679999000001'],
    ];
    assert.deepEqual(
      await valuesOf(expected.map(([expression]) => expression)),
      expected.map(([, cell]) => cell),
    );
  });

  test('has a clock in UTC', async () => {
    const [time] = await valuesOf([clock]);
    assert.ok(Math.abs(Date.parse(`${time.replace(' ', 'T')}Z`) - Date.now()) < 600_000, time);
  });
});

describe('a workspace', () => {
  test('receives every type from the embedded engine, in any number of rows', async () => {
    const count = onEngine({ duckdb: 25_000, postgres: 25_000, other: 2500 });
    const one = [{ name: 'c0', type: 'integer' }];
    await reading(await open(':memory:'), ({ scratch }) =>
      reading(shared, async (workspace) => {
        assert.deepEqual(await gridIn(workspace, await workspace.receive(scratch, gridQuery, GRID_COLUMNS)), GRID);
        const many = await workspace.receive(scratch, sql`select range as c0 from range(${count})`, one);
        assert.deepEqual(
          await cellsOf(await workspace.query(sql`select c0 from ${many} order by c0`)),
          Array.from({ length: count }, (_, at) => [String(at)]),
        );
        for await (const _ of (await workspace.query(sql`select c0 from ${many}`)).batches) break;
        const none = await workspace.receive(scratch, sql`select range as c0 from range(0)`, one);
        assert.deepEqual(await oneRow(workspace, sql`select count(*) as total from ${none}`), { total: '0' });
      }),
    );
  });

  test('stages work tables that read each other', async () => {
    await reading(shared, async (workspace) => {
      const first = workspace.stage('step', sql`select 1 as n union all select 2 as n`);
      const second = workspace.stage('step', sql`select n * 10 as n from ${first}`);
      assert.deepEqual(await allRows(workspace, sql`select n from ${second} order by n`), [{ n: '10' }, { n: '20' }]);
      const { columns, batches } = await workspace.query(sql`select n from ${first} where n > 2`);
      assert.deepEqual([columns, await cellsOf({ batches })], [[{ name: 'n', type: 'integer' }], []]);
    });
  });
});

describe('a turn', () => {
  const numbers = { name: 'numbers', columns: [{ name: 'n', type: 'integer' }], indexes: [[raw('n')]] };
  const stored = async (engine, name = 'numbers') =>
    (await rowsOf(engine, sql`select n from ${table(name)} order by n`)).map(({ n }) => Number(n));

  async function withNumbers(database) {
    const engine = await open(database);
    await engine.takeTurn(['a'], async (turn) => {
      await turn.alter([{ kind: 'create table', table: numbers }]);
      await turn.commit({ log: insert(1) });
    });
    return engine;
  }

  test('stores every type, which a reader of other tables then finds', async () => {
    const engine = await open();
    await engine.takeTurn(['a'], async (turn) => {
      await turn.alter([{ kind: 'create table', table: { name: 'grid', columns: GRID_COLUMNS } }]);
      await turn.commit({
        log: insertInto(
          'grid',
          GRID_COLUMNS.map(({ name }) => name),
          gridQuery,
        ),
      });
    });
    await reading(engine, async (workspace) => {
      assert.deepEqual(await gridIn(workspace, table('grid')), GRID);
      const found = await workspace.columnsOf(['grid', 'missing']);
      assert.deepEqual([...found.keys()], ['grid']);
      assert.deepEqual(
        found.get('grid').map(({ name }) => name),
        GRID_COLUMNS.map(({ name }) => name),
      );
      const grid = await workspace.foreignTable('grid');
      const columns = await workspace.describe(sql`select * from ${grid}`);
      const plain = ['text', 'integer', 'float', 'boolean', 'date', 'timestamp', 'timestamptz'];
      for (const type of plain) assert.equal(columns[TYPES.indexOf(type)].type, type);
      const read = columns.map((column) => sql`${column.read(identifier(column.name))} as ${raw(column.name)}`);
      const hashless = (rows) => rows.map((row) => row.slice(0, -1));
      assert.deepEqual(hashless(await gridIn(workspace, sql`(select ${list(read)} from ${grid})`)), hashless(GRID));
    });
  });

  test('stores columns of any name', async () => {
    const engine = await open();
    const names = [
      'select',
      'Max CPC',
      '単価',
      'a"b`c\'d\\e',
      'x.y; --',
      'rowid',
      'xmin',
      '_PARTITIONTIME',
      '長'.repeat(40),
    ];
    const columns = names.map((name) => ({ name: engine.dialect.storableName(name), type: 'integer' }));
    const quoted = list(columns.map(({ name }) => identifier(name)));
    await engine.takeTurn(['a'], async (turn) => {
      await turn.alter([{ kind: 'create table', table: { name: 'named', columns } }]);
      await turn.commit({
        log: insertInto(
          'named',
          columns.map(({ name }) => name),
          sql`select ${raw(names.map((_, at) => at).join())}`,
        ),
      });
    });
    await reading(engine, async (workspace) => {
      const rows = await cellsOf(await workspace.query(sql`select ${quoted} from ${table('named')}`));
      assert.deepEqual(rows, [names.map((_, at) => String(at))]);
      const lowered = (named) => named.map(({ name }) => name.toLowerCase());
      assert.deepEqual(lowered((await workspace.columnsOf(['named'])).get('named')), lowered(columns));
    });
  });

  test('changes tables and views, and keeps its work tables across commits', async () => {
    const engine = await withNumbers();
    const word = { name: 'word', type: 'text' };
    const wider = { ...numbers, columns: [...numbers.columns, word] };
    const retyped = { ...numbers, columns: [...numbers.columns, { name: 'word', type: 'date' }] };
    const view = (factor) => ({
      kind: 'create view',
      name: 'scaled',
      query: sql`select ${raw(factor > 2 ? 'word, ' : '')}n * ${factor} as n from ${table('numbers')}`,
    });
    await engine.takeTurn(['a'], async (turn) => {
      const staged = turn.stage('next', sql`select n + 1 as n from ${table('numbers')}`);
      await turn.alter([{ kind: 'add columns', table: wider, columns: [word] }]);
      await turn.commit({ log: insertInto('numbers', ['n'], sql`select n from ${staged}`) });
      const rows = sql`select n * 10 as n, ${nullOf('date')} as word from ${table('numbers')}`;
      await turn.alter([
        { kind: 'drop view', name: 'scaled' },
        { kind: 'rewrite table', table: retyped, rows },
        view(2),
        view(3),
      ]);
      await turn.commit({
        vault: [insertInto('numbers', ['n'], sql`select n from ${staged}`)],
        log: insert(3),
        derived: [deletion('numbers', sql`n = 10`)],
      });
      assert.deepEqual((await turn.columnsOf(['numbers'])).get('numbers'), retyped.columns);
    });
    assert.deepEqual(await stored(engine, 'scaled'), [6, 9, 60]);
    await engine.takeTurn(['a'], async (turn) => {
      const other = { kind: 'create table', table: { ...numbers, name: 'other' } };
      const drop = { kind: 'drop table', name: 'numbers' };
      await turn.alter([{ kind: 'drop view', name: 'scaled' }, drop, drop, other]);
      await turn.commit({ log: insert(1, 'other') });
      assert.deepEqual([...(await turn.columnsOf(['numbers', 'scaled', 'other'])).keys()], ['other']);
    });
  });

  test('leaves nothing of a commit that fails', async () => {
    const engine = await withNumbers();
    const { transactions, transactionalSchema } = engine.dialect.capabilities;
    const failing = insertInto(
      'numbers',
      ['n'],
      sql`select ${cast(sql`concat('x', ${asText(raw('n'), 'integer')})`, 'integer')} from ${table('numbers')}`,
    );
    await assert.rejects(
      engine.takeTurn(['a'], async (turn) => {
        await turn.alter([{ kind: 'create table', table: { ...numbers, name: 'other' } }]);
        await turn.commit({ vault: [insert(2)], log: failing, derived: [insert(3)] });
      }),
      { name: 'RirekiError', code: 'database' },
    );
    await engine.takeTurn(['a'], async (turn) => {
      assert.equal(turn.followsUnfinished, !transactions);
      assert.equal((await turn.columnsOf(['other'])).size, transactionalSchema ? 0 : 1);
    });
    assert.deepEqual(await stored(engine), transactions ? [1] : [1, 2]);
  });

  test('is alone among those that share a lock, and sees what they committed', async () => {
    const database = freshDatabase();
    const rivals = [await withNumbers(database), await open(database), await open(database)];
    const locks = [['a', 'b'], ['b', 'a'], ['b']];
    await Promise.all(
      rivals.map((engine, at) =>
        engine.takeTurn(locks[at], async (turn) => {
          const { highest } = await oneRow(turn, sql`select max(n) as highest from ${table('numbers')}`);
          await setTimeout(30);
          await turn.commit({ log: insert(Number(highest) + 1) });
        }),
      ),
    );
    assert.deepEqual(await stored(rivals[0]), [1, 2, 3, 4]);
  });

  test("lets a user's query use bare names, and write only when asked to", async () => {
    const engine = await withNumbers();
    const run = (query) =>
      reading(engine, async (workspace) => cellsOf(await workspace.query(raw(query), { untrusted: true })));
    assert.deepEqual(await run('select n from numbers -- all of them'), [['1']]);
    const writes = [
      'delete from numbers where true',
      'drop table numbers',
      'select 1; commit; delete from numbers where true',
    ];
    for (const query of [...writes, 'select nothing from numbers']) {
      await assert.rejects(run(query), { name: 'RirekiError' }, query);
    }
    await cellsOf(await engine.write(raw('insert into numbers (n) values (2)')));
    assert.deepEqual(await stored(engine), [1, 2]);
  });
});
