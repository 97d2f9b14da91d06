import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openViewer } from '../support/browser.ts';
import { freshDatabase } from '../support/database.ts';
import { loadPeople, MARKUP_COLUMN, MARKUP_KEY, MARKUP_VALUE, startUi, writing } from '../support/viewer.ts';

const table = 'people';
const { page, visit, seen, field, caption, lines, enter, click, downloadCsv } = await openViewer(async (store) => {
  await loadPeople(store);
  const orders = Array.from({ length: 120 }, (_, at) => ({ shop: 'a', id: at + 1, buyer: '青木' }));
  const settings = { key: ['shop', 'id'], references: { people: 'buyer' }, timezone: 'America/New_York' };
  await store.table('orders', settings).load(orders, { delivery: 'extract', asOf: '2024-04-01' });
  const returns = store.table('returns', {
    key: ['shop', 'id', 'clerk'],
    references: { orders: ['shop', 'id'], people: 'clerk' },
  });
  await returns.load([{ shop: 'a', id: 1, clerk: '青木' }], { delivery: 'extract', asOf: '2024-04-01' });
});

test('the tables lead to their loads, where late ones, corrections and undos are marked', async () => {
  await visit('');
  assert.match((await lines())[1], /^people\|ok\|4\|5\|7\|4\|/);
  await page.locator('main').getByRole('link', { name: table }).click();
  await seen('6 entries');
  assert.deepEqual(
    (await lines()).map((line) => line.split('|')[0].replace('latecorr', 'corr')),
    ['Undo of load 5undo', 'Load 5undone', 'Load 4correction', 'Load 3late', 'Load 2', 'Load 1'],
  );
  assert.match(await page.locator('.drawing').textContent(), /◆.*▲.*✕/);
  await page.locator('[data-item="1"]').hover();
  assert.match(await caption(), /^Load 2 .* As of 2024-04-03 .* New 1 Changed 1 Removed 1/);
  await click('link', 'Load 2');
  await page.getByRole('cell', { name: '1000 → 9500' }).waitFor();
});

test('time travel shows stored text as text, follows both controls, and keeps them in its address', async () => {
  await visit('rows', { table });
  assert.deepEqual(await page.locator('th').allTextContents(), ['id', MARKUP_COLUMN, '得点']);
  assert.deepEqual(await lines(), [
    "-o'neil $(id)|=1+2|-5",
    `${MARKUP_KEY}|${MARKUP_VALUE}|1`,
    'new|""|3',
    '青木|東京都 千代田区|950',
  ]);
  await enter('As of', '2024-04-02');
  await page.getByRole('cell', { name: '400' }).waitFor();
  await field('As known at, by load').press('Home');
  await page.getByRole('cell', { name: '1000' }).waitFor();
  const believed = await lines();
  assert.ok(believed.includes('gone|null|0'));
  await page.reload();
  await seen('After load 1');
  assert.deepEqual(await lines(), believed);
  await page.goBack();
  await page.getByRole('cell', { name: '950' }).waitFor();
});

test('rows are searched and paged, and a composite key leads to its history', async () => {
  await visit('rows', { table: 'orders' });
  await page.getByRole('button', { name: 'Last' }).press('Enter');
  await seen('101–120 of 120');
  await enter('Search', '77');
  await seen('1 matching row');
  await page.getByRole('link', { name: '77' }).click();
  await seen('1 version');
  assert.match(await caption(), /^Valid from 2024-04-01 Valid to open .* buyer 青木/);
});

test('a past belief of a large table shows its rows, and then their count', async (context) => {
  const large = freshDatabase();
  await writing(large, async (store) => {
    const big = store.table('big', { key: 'id' });
    await big.load("query:select range as id, 'then' as state from range(12000)", { asOf: '2024-04-01' });
    await big.load("query:select range as id, 'now' as state from range(10, 12500)", { asOf: '2024-04-02' });
  });
  const own = await startUi(['--db', large]);
  context.after(own.stop);
  const [{ time }] = (await own.json('loads', { table: 'big' })).table.entries;
  const parameters = { table: 'big', 'known-at': time, page: 2 };
  const { isUncounted, rows } = (await own.json('rows', parameters)).content;
  assert.deepEqual([isUncounted, rows[0], rows.length], [true, ['50', 'then'], 50]);
  await visit('rows', parameters, own);
  await seen('51–100 of 12,000');
  assert.deepEqual(
    await lines(),
    rows.map((row) => row.join('|')),
  );
});

test('changes are highlighted, and their address names its start', async () => {
  await visit('changes', { table });
  await page.waitForURL(/from=2024-04-02$/);
  await enter('From', '2024-04-01');
  await seen('1 added · 1 changed · 1 removed');
  assert.deepEqual(await page.locator('del').allTextContents(), ['null', '0', '1000']);
  assert.deepEqual(await page.locator('ins').allTextContents(), ['""', '3', '950']);
});

test('a correction is a patch over the past, which the pointer and the keyboard can name', async () => {
  await visit('key', { table, key: '青木' });
  const [lanes, plane] = await page.locator('.drawing').all();
  assert.match(await lanes.textContent(), /東京都 千代田区1000400950/);
  const [boxes, order] = [{}, []];
  for (const tile of await plane.locator('[data-item]').all()) {
    await tile.hover();
    const [, load, score] = /Brought by (Load \d).*得点 (\d+)/.exec(await caption());
    order.push(`${load}: ${score}`);
    boxes[order.at(-1)] ??= await tile.evaluate((shape) => shape.getBoundingClientRect().toJSON());
  }
  assert.deepEqual(order, [
    ...['Load 1: 1000', 'Load 1: 1000', 'Load 2: 9500', 'Load 1: 1000', 'Load 3: 400', 'Load 4: 950'],
    ...['Load 4: 950', 'Load 5: 7', 'Load 4: 950'],
  ]);
  const [wrong, right] = [boxes['Load 2: 9500'], boxes['Load 4: 950']];
  for (const gap of [wrong.left - right.left, wrong.right - right.right, wrong.top - right.bottom])
    assert.ok(Math.abs(gap) < 3);
  await plane.press('Home');
  for (const key of ['ArrowRight', 'ArrowRight']) await plane.press(key);
  assert.match(await caption(), /^Valid from 2024-04-03 Valid to open .* Load 2 .* 9500/);
  await page.getByRole('link', { name: 'The whole table at this point' }).press('Enter');
  await page.getByRole('cell', { name: '9500' }).waitFor();
});

test('markup in a key and its values stays text in the charts', async () => {
  await visit('key', { table });
  await enter('id', MARKUP_KEY);
  await seen('1 version');
  assert.ok((await page.locator('.drawing').first().textContent()).includes(MARKUP_VALUE));
  assert.ok((await caption()).includes(`${MARKUP_COLUMN} ${MARKUP_VALUE}`));
});

test('the model joins satellites and links to their hubs, fits 1,024 pixels, and has a list', async () => {
  await page.setViewportSize({ width: 1024, height: 720 });
  await visit('model');
  const edges = (kind) => page.locator(`.edge.${kind}`).count();
  assert.deepEqual(await Promise.all(['link', 'many-to-many', 'satellite', 'tracking'].map(edges)), [6, 2, 2, 3]);
  assert.ok(await page.$eval('.diagram', (diagram) => diagram.scrollWidth <= diagram.clientWidth));
  await page.getByText('List the parts').click();
  const parts = await lines();
  assert.equal(parts.length, await page.locator('.node').count());
  assert.ok(parts.includes('link_returns|many-to-many link|returns|hub_orders, hub_people|shop, id, clerk'));
  assert.ok(parts.includes('tracking_people|tracking satellite|people|hub_people|is_present'));
  await page.setViewportSize({ width: 1280, height: 720 });
  await page.getByRole('link', { name: /^satellite sat_people/ }).press('Enter');
  await seen('6 entries');
});

test('a view gives its command, its SQL and its rows', async () => {
  await visit('rows', { table, at: '2024-04-02 09:00', search: '千代田' });
  await page.getByRole('button', { name: 'SQL and command' }).press('Enter');
  assert.match(await page.locator('[data-snippet=SQL]').textContent(), /people_history/);
  await page.getByRole('button', { name: 'Copy' }).first().click();
  await seen('Copied');
  assert.match(
    await page.evaluate('navigator.clipboard.readText()'),
    /^rireki show people --at '2024-04-02 09:00' --db /,
  );
  assert.match((await downloadCsv()).text, /得点\n青木,東京都 千代田区,400\n$/);
});

test('it follows the light and the dark scheme, and the first Tab skips to the content', async () => {
  await visit('');
  const brightness = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.evaluate('getComputedStyle(document.body).backgroundColor')));
  };
  assert.ok((await brightness('dark')) < 50 && (await brightness('light')) > 200);
  for (const key of ['Tab', 'Enter', 'Tab']) await page.keyboard.press(key);
  assert.equal(await page.evaluate('document.activeElement.textContent'), 'SQL and command');
});

test('an empty result and a mistake say what to do, and leave the controls to do it with', async () => {
  await visit('rows', { table, at: 'yesterday' });
  assert.match(await page.getByRole('alert').innerText(), /As of: "yesterday" is not a time. Write it as/);
  await enter('As of', '2020-01-01');
  await seen('The table had no rows then');
  await visit('key', { table, key: 'nobody' });
  await seen('No such key is known');
  await visit('loads', { table: 'peple' });
  await seen('There are: orders, people, returns.');
});

test('an empty database, a load with the page open, and a viewer that has stopped', async (context) => {
  const empty = freshDatabase();
  await writing(empty, (store) => store.execute('select 1'));
  const own = await startUi(['--db', empty]);
  context.after(own.stop);
  await visit('', {}, own);
  await seen('Nothing has been loaded yet');
  await writing(empty, (store) => store.table('t', { key: 'id' }).load([{ id: 1 }], { delivery: 'extract' }), {
    wait: 0,
  });
  await page.getByRole('link', { name: 'Model' }).click();
  await seen('1 hub');
  await own.stop();
  await page.getByRole('link', { name: 'Tables' }).click();
  await seen('The viewer does not answer');
});
