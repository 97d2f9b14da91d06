// npm run picture: draws docs/plane.png, the demo's bi-temporal plane. It needs Chromium.
import { join } from 'node:path';
import { rireki } from '../test/support/cli.ts';
import { folderWith } from '../test/support/database.ts';
import { startUi } from '../test/support/viewer.ts';
import { launchChromium } from './chromium.ts';

const folder = folderWith();
const { status, stderr } = await rireki(['demo', folder, '--quiet']);
if (status !== 0) throw new Error(stderr);
const browser = await launchChromium();
const ui = await startUi(['--db', join(folder, 'rireki.duckdb')]);
try {
  const page = await browser.newPage({ viewport: { width: 1200, height: 1100 }, deviceScaleFactor: 1.5 });
  await page.goto(ui.address('key', { table: 'balances', key: 'A-100' }));
  await page.locator('.card', { hasText: 'bi-temporal plane' }).screenshot({ path: 'docs/plane.png' });
} finally {
  await Promise.all([browser.close(), ui.stop()]);
}
