/** What an auditor relies on: that controls, rows and downloads agree, and that each value leads to its load. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openViewer } from '../support/browser.ts';
import { folderWith } from '../support/database.ts';
import { writing } from '../support/viewer.ts';

const FILES = {
  'dt=2024-04-01/part-0.csv': 'id,balance\nA,1000\nB,5\n',
  'dt=2024-04-03/part-0.csv': 'id,balance\nA,9500\nC,1\n',
  'dt=2024-04-02/part-0.csv': 'id,balance\nA,400\nB,5\n',
  'resent/dt=2024-04-03/part-0.csv': 'id,balance\nA,950\nC,1\n',
  'dt=2024-04-06/part-0.csv': 'id,balance\nA,7\nC,1\n',
  'dt=2024-04-08/part-0.csv': 'id,balance\nA,1200\nC,1\n',
};
const folder = folderWith(FILES);
const table = 'balances';

const viewer = await openViewer(async (store) => {
  const balances = store.table(table, { key: 'id' });
  for (const [at, path] of Object.keys(FILES).entries()) {
    const note = path.startsWith('resent') ? 'A typing mistake' : undefined;
    await balances.load(join(folder, path), { asOf: /\d[\d-]+/.exec(path)[0], force: true, note });
    if (at === 1) await store.tag('close');
  }
  await balances.undo({ load: 5 });
  await balances.amend(
    { key: 'A', from: '2024-04-04', to: '2024-04-05', set: { balance: 800 } },
    { note: 'Ticket 41' },
  );

  const twins = [null, ''].map((shop) => ({ shop, id: 1, owner: shop === null ? 'of null' : 'of empty' }));
  const stale = { key: ['shop', 'id'], expect: { every: '1d' } };
  await store.table('twins', stale).load(twins, { delivery: 'extract', asOf: '2024-04-01' });

  // New York's clocks went back at 06:00 UTC.
  const readings = ['04:00', '05:30', '06:15', '08:00'].map((time, at) => ({
    id: 1,
    at: `2024-11-03T${time}:00Z`,
    state: `s${at}`,
  }));
  await store
    .table('meter', { key: 'id', time: 'at', timezone: 'America/New_York' })
    .load(readings, { delivery: 'changes' });
});
const { database, ui, page, visit, seen, field, caption, lines, enter, click, settled, downloadCsv } = viewer;

const hintOf = (label) =>
  page
    .locator('.control', { has: field(label) })
    .locator('p')
    .textContent();

test('a download has the rows of what was typed, even without Enter, and its name says the times', async () => {
  await visit('changes', { table, from: '2024-04-01', to: '2024-04-02' });
  await field('To').fill('2024-04-03');
  const { name, text } = await downloadCsv();
  assert.match(name, /^balances_changes_from-2024-04-01_to-2024-04-03_known-at-\d{4}-\d\d-\d\dT[\d.]{8}\.csv$/);
  assert.match(text, /^A,changed,balance,1000,950$/m);
  await seen('950');
  await visit('rows', { table });
  await field('As of').fill('2024-04-01');
  await field('Search').fill('b');
  assert.equal((await downloadCsv()).text, '\ufeffid,balance\nB,5\n');
  await settled();
  assert.deepEqual(await lines(), ['B|5']);
});

test('a null and an empty text in a key lead to their own histories and commands', async () => {
  for (const [shown, owner, flags] of [
    ['null', 'of null', '--key-null --key 1'],
    ['""', 'of empty', "--key '' --key 1"],
  ]) {
    await visit('rows', { table: 'twins' });
    await click('link', shown);
    await seen('1 version');
    assert.match(await caption(0), new RegExp(owner));
    await click('button', 'SQL and command');
    await seen(`rireki history twins ${flags} `);
  }
  await field('shop is null').check();
  await click('button', 'Show');
  assert.match(await caption(0), /of null/);
});

test("a load's shown time, typed into As known at, gives the state after that load, and so does a tag", async () => {
  await visit('loads', { table });
  const [, time] = (await lines()).find((line) => line.startsWith('Load 2')).split('|');
  await click('link', 'Time travel');
  await enter('As known at', time);
  assert.deepEqual(await lines(), ['A|9500', 'C|1']);
  await enter('As known at', '');
  await field('Tag').selectOption('close');
  await settled();
  assert.deepEqual(await lines(), ['A|9500', 'C|1']);
  assert.match(await hintOf('As known at'), /^After load 2/);
});

test('in the hour that daylight saving repeats, times keep their offsets and versions their order', async () => {
  await visit('key', { table: 'meter', key: 1, 'versions-page': 1 });
  assert.deepEqual(await lines(), [
    '2024-11-03|2024-11-03 01:30:00-04:00|s0',
    '2024-11-03 01:30:00-04:00|2024-11-03 01:15:00-05:00|s1',
    '2024-11-03 01:15:00-05:00|2024-11-03 03:00:00|s2',
    '2024-11-03 03:00:00|open|s3',
  ]);
  const tiles = await page.locator('.drawing').first().locator('[data-item]').all();
  const boxes = await Promise.all(tiles.map((tile) => tile.boundingBox()));
  assert.ok(boxes.every(({ x, width }, at) => width > 30 && (!at || x >= boxes[at - 1].x + boxes[at - 1].width)));
});

test("a load's page has its facts and rows, and Changes from there shows that load's changes", async () => {
  await visit('loads', { table });
  await click('link', 'Load 2');
  assert.deepEqual(await lines(), [
    'changed|A|2024-04-03|open|1000 → 9500',
    'removed|B|2024-04-03|open|5',
    'added|C|2024-04-03|open|1',
  ]);
  await click('button', 'removed 1');
  assert.match(
    (await downloadCsv()).text,
    /^\ufeffid,balance,old_balance,valid_from,valid_to,restated,change\nB,,5,2024-04-03.*,false,removed\n$/,
  );
  await click('link', 'Changes');
  assert.deepEqual(await lines(), ['changed|A|1000 → 9500', 'removed|B|5', 'added|C|1']);
  await click('button', 'added 1');
  assert.deepEqual(await lines(), ['added|C|1']);

  await visit('load', { table, load: 3 });
  await click('link', 'Changes');
  assert.deepEqual(await lines(), ['changed|A|1000 → 400']);
  await visit('load', { table, load: 3 });
  await click('link', 'Load 4 →');
  assert.deepEqual(await lines(), ['changed|A|2024-04-03restated|open|9500 → 950']);
  assert.match(
    await page.locator('main').innerText(),
    /resent\/dt=2024-04-03\/part-0.csv.*A typing mistake.*Changed columns: balance 1/s,
  );
});

test('a belief names the file that brought it, and a removal the file that ended it', async () => {
  await visit('key', { table, key: 'B' });
  assert.match(
    await caption(),
    /Brought by Load 1 \S*dt=2024-04-01\/part-0.csv Ended by Load 2 \S*dt=2024-04-03\/part-0.csv/,
  );
});

test('an undone load looks undone in the sliders, the sparkline and the side panels', async () => {
  await visit('rows', { table });
  await field('As of, by load').fill('3');
  assert.equal(await field('As of').inputValue(), '2024-04-08');
  await field('As known at, by load').fill('4');
  assert.match(await hintOf('As known at'), /^After load 5, since undone/);
  await visit('tables');
  assert.equal(await page.locator('.sparks g[opacity]').count(), 1);
  await visit('loads', { table });
  await page.locator('[data-item="4"]').hover();
  assert.match(await caption(), /^Load 5 ?undone .* Undone 20/);
  await visit('key', { table, key: 'A' });
  assert.match(await page.locator('.drawing').last().textContent(), /Load 5 \(undone\)/);
});

test('an amendment shows in the log, on its own page and on the plane, and Tables shows each status', async () => {
  await visit('loads', { table });
  assert.match((await lines())[0], /^Amendment 7amendment\|.*Ticket 41\|/);
  await click('link', 'Amendment 7');
  assert.deepEqual(await lines(), ['changed|A|2024-04-04restated|2024-04-05|950 → 800']);
  await click('link', 'A');
  await page.locator('[fill="var(--tile-amendment)"]').hover();
  assert.match(await caption(), /Brought by Amendment 7 ?amendment Ticket 41 .* balance 800/);
  await visit('tables');
  assert.match((await lines()).join('\n'), /^balances\|ok\|.*^twins\|stale\w/ms);
});

test('controls say what the rows show', async () => {
  await visit('changes', { table, from: '2024-04-01' });
  await enter('From', '');
  assert.equal(await field('From').inputValue(), '2024-04-03');
  await seen('between 2024-04-03 and');
  await enter('From', '');
  assert.equal(await field('From').inputValue(), '2024-04-03');
  await enter('From', '2024-04-04');
  await enter('To', '2024-04-02');
  await seen('From is after To, so the changes run backwards');
  await click('button', 'Swap them');
  assert.equal((await lines())[0], 'changed|A|400 → 800');

  await visit('rows', { table });
  await enter('As of', '2020/1/1');
  assert.deepEqual(
    [await field('As of, by load').inputValue(), await hintOf('As of')],
    ['-1', 'Before the first load on this slider'],
  );
  await enter('As of', '2024/4/2 12:00');
  assert.equal(await field('As of, by load').inputValue(), '1');
});

test('the tabs keep the time and the search', async () => {
  await visit('rows', { table, at: '2024-04-02', 'known-at': 'close', search: 'a' });
  await click('link', 'Changes');
  assert.equal(await field('To').inputValue(), '2024-04-02');
  for (const tab of ['Loads', 'One key', 'Time travel']) await click('link', tab);
  assert.deepEqual(await Promise.all(['As of', 'As known at', 'Search'].map((label) => field(label).inputValue())), [
    '2024-04-02',
    'close',
    'a',
  ]);
});

test('every kind of badge has a contrast of 4.5 in both schemes', async () => {
  await visit('loads', { table });
  const kinds = 'added changed removed restated late correction amendment undo undone ok stale gap refused'.split(' ');
  const luminance = (channels) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
      const share = channels[at];
      return sum + weight * (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4);
    }, 0.05);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    for (const kind of kinds) {
      const colours = await page.$eval(
        '.badge',
        (badge, own) => {
          badge.className = `badge ${own}`;
          return [getComputedStyle(badge).color, getComputedStyle(badge).backgroundColor];
        },
        kind,
      );
      const [text, ground] = colours.map((colour) =>
        luminance(/^color\(srgb (\S+) (\S+) (\S+)\)$/.exec(colour).slice(1).map(Number)),
      );
      assert.ok(Math.max(text / ground, ground / text) >= 4.5, `${kind} in ${colorScheme}`);
    }
  }
});

test("while the database is held, the old key's values go, a message says why, and the answer still comes", async () => {
  await visit('key', { table, key: 'B' });
  await writing(database, async (store) => {
    await store.execute('select 1');
    await field('id').fill('C');
    await field('id').press('Enter');
    await seen('The database has not answered yet');
    assert.doesNotMatch(await page.locator('main').innerText(), /balance 5|2024-04-01/);
  });
  await settled();
  assert.match(await caption(0), /^balance 1 From 2024-04-03/);
});

test('a server that hangs leaves no stale rows, and no click or download is lost', async (context) => {
  await visit('rows', { table });
  ui.child.kill('SIGSTOP');
  context.after(() => ui.child.kill('SIGCONT'));
  await field('Search').fill('c');
  await field('Search').press('Enter');
  await seen('Reading the database');
  assert.doesNotMatch(await page.locator('main').innerText(), /1200/);
  const download = downloadCsv();
  await seen('Preparing the download');
  ui.child.kill('SIGCONT');
  assert.equal((await download).text, '\ufeffid,balance\nC,1\n');
});

test('a download that fails says why', async () => {
  await visit('rows', { table });
  await field('As of').fill('soon');
  await field('Download as CSV').evaluate((link) => {
    link.focus();
    link.click();
  });
  await seen('The download failed. As of: "soon" is not a time');
  await click('button', 'Close');
});

test('an open page tells of newer loads, and shows them when asked', async () => {
  await page.clock.install();
  await visit('rows', { table });
  await writing(database, (store) => store.table(table).load([{ id: 'D', balance: 4 }], { delivery: 'changes' }));
  await page.clock.fastForward('01:00');
  await seen('the log has 1 newer entry');
  await click('button', 'Refresh');
  assert.equal((await lines()).at(-1), 'D|4');
  assert.equal(await page.locator('.notice').count(), 0);
});
