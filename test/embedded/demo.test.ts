import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { workplace } from '../support/cli.ts';

test('the demo tells both stories on its own database, again and again', async () => {
  const { cwd, sh } = workplace();
  await sh('rireki demo --quiet');
  const { stdout } = await sh('RIREKI_DB=mine.duckdb rireki demo');
  assert.deepEqual(readdirSync(cwd), ['rireki-demo']);

  assert.match(stdout, /30 +2022-03-01 09:00:00 +2022-03-03 12:00:00 +510000 +10000\n/);
  assert.match(stdout, /60 +2022-03-03 12:00:00 +2999-12-31 23:59:59 +3060000 +30000\n/);
  const balances = (text) => [...text.matchAll(/^A-100 +Aoki +(\d+)/gm)].map(([, balance]) => balance);
  const [now, then] = stdout.split('as we knew it then');
  assert.deepEqual(balances(now), ['1000', '400', '950']);
  assert.deepEqual(balances(then), ['1000', '9500']);
  assert.match(then, /2024-04-02 +total +8450 +7850 +balances +3 +load +balances\/late\/eod_2024-04-02.csv\n/);
  assert.match(then, /In all:.*2024-04-03 +total +16550 +8000 +-8550\n/s);

  assert.match(stdout, /\$ rireki ui\n$/);
  const suggestions = stdout.split(/There, try:|To explore it/)[1].replaceAll('$ ', '');
  assert.match((await sh(`set -e; cd rireki-demo${suggestions}`)).stdout, /known_from/);
});

test("the demo leaves a user's own folder alone", async () => {
  const { cwd, sh } = workplace({ 'rireki.duckdb': 'precious' });
  assert.match((await sh('rireki demo .', { status: 2 })).stderr, /new or empty folder/);
  assert.deepEqual(readdirSync(cwd), ['rireki.duckdb']);
});
