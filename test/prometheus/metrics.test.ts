import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { workplace } from '../support/cli.ts';

test("Prometheus's own checker accepts the metrics of a stale table with a refusal", async () => {
  const { sh } = workplace({
    'rireki.yaml': 'tables: { t: { key: id, expect: { every: 1d } } }',
    '2024-01-01.csv': 'id,v\n1,a\n',
    '2024-01-03.csv': 'id,v\n1,a\n1,b\n',
  });
  await sh('rireki load t 2024-*.csv', { status: 1 });
  const { stdout } = await sh('rireki status --format prometheus', { status: 1 });
  assert.match(stdout, /^rireki_table_state\{table="t",state="refused"\} 1$/m);
  const checked = spawnSync('promtool', ['check', 'metrics'], { input: stdout, encoding: 'utf8' });
  assert.equal(checked.status, 0, checked.error?.message ?? checked.stdout + checked.stderr);
});
