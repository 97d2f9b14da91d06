import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { onDuckDb } from './data.ts';
import { type Bench, medians, timeRireki } from './measure.ts';

/** `status` reads only the log, so each table is loaded once, and its log row is copied for the other days. */
export async function run({ folder, quick, record }: Bench): Promise<void> {
  const [count, days] = [quick ? 5 : 200, 365];
  const tables = Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`t${at}`, { source: { files: '*.csv' } }]),
  );
  writeFileSync(`${folder}/2024-01-01.csv`, 'id,value\n1,a\n');
  const configure = (every: string) =>
    writeFileSync(`${folder}/rireki.yaml`, JSON.stringify({ defaults: { key: 'id', expect: { every } }, tables }));
  configure('1d');
  await timeRireki(['run'], { cwd: folder });
  await onDuckDb(
    `${folder}/rireki.duckdb`,
    `insert into rireki_loads
     select loads.* replace (load_id + n as load_id, as_of + to_days(n::int) as as_of, load_time + to_microseconds(n) as load_time)
     from rireki_loads as loads, range(1, ${days}) as later (n)`,
  );
  for (const every of ['1d', '0 6 * * *']) {
    configure(every);
    const status = () => timeRireki(['status', '--at', '2024-12-30 12:00', '--format', 'csv'], { cwd: folder });
    const [timing] = await medians(quick ? 1 : 5, [status]);
    assert.equal(timing?.stdout.match(/,ok,/g)?.length, count);
    record({
      work: `\`status\` of ${count} tables with ${days} loads each, expected every \`${every}\``,
      value: timing.seconds,
      unit: 's',
      atMost: 1,
      detail: `${timing.cpuSeconds.toFixed(2)} s of CPU`,
    });
  }
}
