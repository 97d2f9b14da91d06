/** `join --as-known` and `--as-stated` against the plain join, on events that happened between the loads. */
import assert from 'node:assert/strict';
import { grouped } from '../src/model/words.ts';
import { onDuckDb } from './data.ts';
import { type Bench, medians, ratio, type Timing, timeRireki } from './measure.ts';

const LOADS = 5;

/** Each load is an extract as of that moment, in which every key's `max_cpc` is ten times its id plus the load's number. */
async function prepare(database: string, events: number, keys: number): Promise<void> {
  for (let load = 1; load <= LOADS; load++) {
    const extract = `query:select n as user_id, n * 10 + ${load} as max_cpc, 'plan ' || n % 7 as plan from range(${keys}) as keys(n)`;
    await timeRireki(['load', 'bids', extract, '--key', 'user_id', '--force', '--db', database]);
  }
  await onDuckDb(
    database,
    `create table clicks as
     select n as click_id, (hash(n) % ${keys})::bigint as user_id, make_timestamp(opens + (n * span * 1.25 / ${events})::bigint) as clicked_at
     from range(${events}) as events(n),
       (select epoch_us(min(load_time)) as opens, epoch_us(max(load_time)) - opens as span from rireki_loads)`,
  );
}

export async function run({ folder, quick, record }: Bench): Promise<void> {
  const [events, keys] = quick ? [200_000, 4000] : [10_000_000, 200_000];
  const database = `${folder}/bids.duckdb`;
  await prepare(database, events, keys);
  // Each kind of join takes the last load whose time of this kind is not after the event.
  const joins = [
    { flags: [], time: 'as_of' },
    { flags: ['--as-known'], time: 'load_time' },
    { flags: ['--as-stated'], time: 'as_of' },
  ];
  const words = ['join', 'table:clicks', 'bids', '--time', 'clicked_at', '--db', database];
  const timings = await medians(
    quick ? 1 : 3,
    joins.map(
      ({ flags }, at) =>
        () =>
          timeRireki([...words, ...flags, '--output', `${folder}/${at}.parquet`]),
    ),
  );
  for (const [at, { flags, time }] of joins.entries()) {
    const right = await onDuckDb(
      database,
      `select count(*) from '${folder}/${at}.parquet' as joined asof join rireki_loads on clicked_at >= ${time}
       where max_cpc = user_id * 10 + load_id`,
    );
    assert.deepEqual(right, [[String(events)]]);
    if (!at) continue;
    const [plain, own] = [timings[0], timings[at]] as [Timing, Timing];
    const work = `\`join ${flags[0]}\`, ${grouped(events)} events and ${grouped(keys * LOADS)} versions, against the plain \`join\``;
    const figure = ratio(work, own, plain, 2);
    record({
      ...figure,
      detail: `${figure.detail}; CPU ${own.cpuSeconds.toFixed(1)} s against ${plain.cpuSeconds.toFixed(1)} s`,
    });
  }
}
