import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, afterEach } from 'node:test';
import { launchChromium } from '../../scripts/chromium.ts';
import { freshDatabase } from './database.ts';
import { startUi, writing } from './viewer.ts';

/** A viewer of the database that `fill` makes, and a page in Chromium. A test fails if the page reports any problem. */
export async function openViewer(fill) {
  const database = freshDatabase();
  const [ui, browser] = await Promise.all([
    writing(database, fill).then(() => startUi(['--db', database])),
    launchChromium(),
  ]);
  after(() => Promise.all([browser.close(), ui.stop()]));
  // No time on the page may depend on the browser's zone.
  const page = await browser.newPage({
    timezoneId: 'Pacific/Auckland',
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  page.setDefaultTimeout(120_000);
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => /Failed to load resource/.test(message.text()) || problems.push(message.text()));
  page.on(
    'request',
    (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || problems.push(request.url()),
  );
  afterEach(async () => {
    assert.deepEqual(problems.splice(0), []);
    assert.equal(await page.locator('main img, main script').count(), 0);
    assert.notEqual(await page.title(), 'run');
  });

  const field = (label) => page.getByLabel(label, { exact: true });
  /** Waits for the reply to whatever was last done, and for the scroll that follows it. */
  async function settled() {
    const frame = () => page.evaluate('new Promise(requestAnimationFrame)');
    await frame();
    await page.waitForSelector('main[aria-busy=false]');
    await frame();
  }
  return {
    database,
    ui,
    page,
    field,
    settled,
    async visit(view, parameters, server = ui) {
      await page.goto(server.address(view, parameters));
      await settled();
    },
    async enter(label, text) {
      await field(label).fill(text);
      await field(label).press('Enter');
      await settled();
    },
    async click(role, name) {
      await page.getByRole(role, { name, exact: true }).first().click();
      await settled();
    },
    async downloadCsv() {
      const [download] = await Promise.all([page.waitForEvent('download'), field('Download as CSV').first().click()]);
      return { name: download.suggestedFilename(), text: readFileSync(await download.path(), 'utf8') };
    },
    seen: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    caption: async (at = -1) => (await page.locator('figcaption').nth(at).innerText()).replace(/\s+/g, ' '),
    lines: () =>
      page.$$eval('tbody tr', (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent).join('|'))),
  };
}
