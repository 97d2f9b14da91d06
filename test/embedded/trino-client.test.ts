/** What the Trino client does with answers that the test cluster never gives. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { retryAfter } from '../../src/engines/trino/client.ts';
import { sql } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { openEngine } from '../../src/store/engines.ts';

/** `answer` gives the status, the headers and the body for a statement. */
async function engineAnswering(context, answer) {
  const server = createServer(async (request, response) => {
    const [status, headers, body = {}] = answer(await text(request));
    response.writeHead(status, headers).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  context.after(() => server.close().closeAllConnections());
  return openEngine(`trino://ann@127.0.0.1:${server.address().port}/lake/history`, { wait: 0, notice() {} });
}

const selectOne = async (engine) => oneRow(await engine.workspace(), sql`select 1 as n`);

test('Retry-After is read as seconds or as a date', () => {
  const now = Date.UTC(2024, 0, 2, 9);
  const headers = ['7', 'Tue, 02 Jan 2024 09:00:30 GMT', 'Tue, 02 Jan 2024 08:00:00 GMT', 'soon', '-1', null];
  assert.deepEqual(
    headers.map((header) => retryAfter(header, now)),
    [7000, 30_000, 0, undefined, undefined, undefined],
  );
});

test('a gateway that says when to come back is asked again, unless that is too far off', async (context) => {
  const answers = Array.from({ length: 6 }, () => [429, { 'Retry-After': '0' }]);
  answers.push([200, {}, { columns: [{ name: 'n', type: 'bigint' }], data: [[1]] }], [429, { 'Retry-After': '3600' }]);
  const engine = await engineAnswering(context, () => answers.shift());
  assert.deepEqual(await selectOne(engine), { n: '1' });
  await assert.rejects(selectOne(engine), { code: 'connection', message: /HTTP 429.*try again in 3600 s/ });
});

test('an interruption ends the wait for a gateway', async (context) => {
  const engine = await engineAnswering(context, () => {
    setTimeout(() => engine.interrupt(), 50);
    return [429, { 'Retry-After': '60' }];
  });
  await assert.rejects(selectOne(engine), { code: 'cancelled' });
});

test('a catalog without views is named as the cause', async (context) => {
  const error = { errorName: 'NOT_SUPPORTED', message: 'createView is not supported for Iceberg Nessie catalogs' };
  const engine = await engineAnswering(context, (statement) => [
    200,
    {},
    statement.startsWith('create view') ? { error } : { columns: [], data: [[Date.now(), []]] },
  ]);
  await assert.rejects(engine.takeTurn(['t'], assert.fail), { message: /catalog lake must support views.*Nessie/s });
});
