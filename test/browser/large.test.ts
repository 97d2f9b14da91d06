/** Long histories, wide tables and many pages. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openViewer } from '../support/browser.ts';

const [VERSIONS, LOADS] = [4500, 32];
const { ui, page, visit, seen, field, caption, lines, enter, click, settled } = await openViewer(async (store) => {
  const rates = store.table('rates', { key: 'id', time: 'day' });
  const days = (from, to) =>
    `query:select 1 as id, date '2000-01-01' + cast(range as int) as day, range as rate, 'd' || range % 3 as desk from range(${from}, ${to})`;
  await rates.load(days(0, VERSIONS - LOADS), { delivery: 'changes' });
  for (let day = VERSIONS - LOADS; day < VERSIONS; day++) await rates.load(days(day, day + 1), { delivery: 'changes' });

  const wide = store.table('wide', { key: 'id' });
  for (const day of [1, 2]) {
    const columns = Array.from({ length: 60 }, (_, at) => `${at === 55 ? day : at} as column_${at}`);
    await wide.load(`query:select range as id, ${columns.join(', ')} from range(300)`, { asOf: `2024-01-0${day}` });
  }
  await store
    .table('narrow', { key: 'id' })
    .load('query:select range as id, 1 as one from range(300)', { asOf: '2024-01-01' });
});

async function isInView(locator) {
  const [{ x, y, width, height }, view] = [await locator.boundingBox(), page.viewportSize()];
  return x >= 0 && y >= 0 && x + width <= view.width && y + height <= view.height;
}

test('a long history is drawn from where it is whole, a number as a line, and nothing of it as absent', async () => {
  await visit('key', { table: 'rates', key: 1 });
  await seen('4,500 versions');
  await seen('The charts start at 2001-05-15, as they have room for 4,000 versions.');
  await seen('The plane has rows for the latest 30 loads');
  const [lanes, plane] = await page.locator('.drawing').all();
  const line = await lanes.locator('.line path').boundingBox();
  assert.ok(line.width > 400 && line.height > 50);
  // Along the lane of the text and the plane's lowest row, a tile is on top at every point.
  for (const [chart, tile] of [
    [lanes, -1],
    [plane, 0],
  ]) {
    await chart.scrollIntoViewIfNeeded();
    const { y, height } = await chart.locator('[data-item]').nth(tile).boundingBox();
    const points = Array.from({ length: 40 }, (_, at) => [line.x + 2 + at * 10, y + height - 4]);
    const onTop = await page.evaluate(
      (all) => all.map((point) => document.elementFromPoint(...point).matches('[data-item]')),
      points,
    );
    assert.ok(onTop.every(Boolean));
    assert.equal(
      await chart
        .locator('[data-item]')
        .first()
        .evaluate((shape) => getComputedStyle(shape).stroke),
      'none',
    );
  }
  await click('button', 'Draw the earlier ones');
  await lanes.press('Home');
  assert.equal(await caption(0), 'rate 0 From 2000-01-01 To 2000-01-02');
});

test('the charts zoom to a typed or a dragged range', async () => {
  await visit('key', { table: 'rates', key: 1, 'zoom-to': '2000-01-21' });
  await enter('Chart from', '2000-01-11');
  const tiles = page.locator('.drawing').first().locator('[data-item]');
  assert.equal(await tiles.count(), 20);
  await tiles.nth(2).dragTo(tiles.nth(4), { steps: 5 });
  await settled();
  assert.deepEqual(
    [await field('Chart from').inputValue(), await field('Chart to').inputValue()],
    ['2000-01-13', '2000-01-16'],
  );
  assert.equal(await tiles.count(), 6);
});

test("the lists reach a key's first and last version", async () => {
  await visit('key', { table: 'rates', key: 1, 'zoom-to': '2000-01-05' });
  await page.getByText('List the versions').click();
  await seen('1–25 of 4,500');
  assert.equal((await lines())[0], '2000-01-01|2000-01-02|0|d0');
  await click('button', 'Last');
  assert.equal((await lines()).at(-1), '2012-04-26|open|4499|d2');
});

test('with 60 columns, a change is named, can be shown alone, and keeps its key and header in view', async () => {
  await visit('changes', { table: 'wide' });
  assert.match((await lines())[0], /^changed\|0\|column_55\|/);
  const changed = page.getByRole('cell', { name: '1 → 2' }).nth(40);
  await changed.scrollIntoViewIfNeeded();
  await page.evaluate('scrollTo(0, 10000)');
  for (const part of [
    changed,
    page.getByRole('link', { name: '40', exact: true }),
    page.getByRole('columnheader', { name: 'column_55' }),
  ]) {
    assert.ok(await isInView(part));
  }
  await field('Only the columns that changed').check();
  await settled();
  assert.equal((await lines())[0], 'changed|0|column_55|1 → 2');
});

test("with 60 columns, the plane's side panel has its times and the changed value in view", async () => {
  await visit('key', { table: 'wide', key: 1 });
  const panel = page.locator('figcaption').last();
  await panel.scrollIntoViewIfNeeded();
  const box = await panel.boundingBox();
  for (const name of ['Valid from', 'Known to', 'column_55']) {
    const { y, height } = await panel.locator('dt', { hasText: name }).boundingBox();
    assert.ok(y >= box.y && y + height <= box.y + box.height, name);
  }
});

test('Next counts every click and goes to the top of the new page, and Back restores the scroll', async (context) => {
  await visit('rows', { table: 'narrow' });
  await page.evaluate('scrollTo(0, 10000)');
  const { x, y } = await page.getByRole('button', { name: 'Next' }).boundingBox();
  const next = () => page.mouse.click(x + 10, y + 12);
  ui.child.kill('SIGSTOP');
  context.after(() => ui.child.kill('SIGCONT'));
  await next();
  await next();
  ui.child.kill('SIGCONT');
  await settled();
  await next();
  await settled();
  await seen('151–200 of 300');
  assert.ok(await isInView(page.getByRole('link', { name: '150', exact: true })));

  await page.evaluate('scrollTo(0, 900)');
  await click('link', '175');
  assert.equal(await page.evaluate('scrollY'), 0);
  await page.goBack();
  await settled();
  assert.equal(await page.evaluate('scrollY'), 900);
});
