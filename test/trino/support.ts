import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as bodyOf } from 'node:stream/consumers';
import { after } from 'node:test';
import { parseAddress } from '../../src/engines/trino/address.ts';
import { Client } from '../../src/engines/trino/client.ts';
import { openTrino } from '../../src/engines/trino/index.ts';

const closings = [];
after(async () => {
  for (const close of closings.reverse()) await close();
});

export async function engineAt(url, options = {}) {
  const engine = await openTrino(url, { wait: 120_000, notice() {}, ...options });
  closings.push(() => engine.close());
  return engine;
}

export async function reading(engine, work) {
  const workspace = await engine.workspace();
  return work(workspace).finally(() => workspace.close());
}

/** Runs SQL as any other user of the cluster would. */
export const direct = (url, statement) => new Client(parseAddress(url)).rows(statement);

/** The leases and work tables in a database. */
export async function leftovers(url) {
  const names = (await direct(url, 'show tables')).flat();
  return names.filter((name) => /^rireki_(lease|ended|work)_/.test(name));
}

/** A parameter that is `undefined` is removed. */
export function withParameters(url, parameters) {
  const changed = new URL(url);
  for (const [name, value] of Object.entries(parameters)) {
    if (value === undefined) changed.searchParams.delete(name);
    else changed.searchParams.set(name, value);
  }
  return changed.href;
}

export async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closings.push(() => server.close().closeAllConnections());
  return server.address().port;
}

/**
 * The same database through a line that goes silent at the first statement that matches, as if the process had
 * frozen just after sending it. `thaw` lets everything through again, and `cut` fails it all, as if it had died.
 * It notes the longest answer, and the most stages that a statement had.
 */
export async function freezingAt(url, pattern, lease = '2s') {
  const { origin } = parseAddress(url);
  const line = { url: '', frozen: undefined, thaw: undefined, cut: undefined, longestAnswer: 0, mostStages: 0 };
  let [isFrozen, freeze] = [false, undefined];
  line.frozen = new Promise((resolve) => {
    freeze = resolve;
  });
  const passes = new Promise((resolve) => {
    line.thaw = () => resolve(true);
    line.cut = () => resolve(false);
  });
  const server = createServer(async (request, response) => {
    const body = await bodyOf(request);
    isFrozen ||= pattern.test(body);
    if (isFrozen) freeze();
    if (isFrozen && !(await passes)) return response.writeHead(410).end();
    const headers = Object.entries(request.headers).filter(([name]) => name.startsWith('x-trino'));
    const answer = await fetch(origin + request.url, { method: request.method, headers, body: body || undefined });
    const page = await answer.text();
    line.longestAnswer = Math.max(line.longestAnswer, page.length);
    line.mostStages = Math.max(line.mostStages, page.split('"stageId"').length - 1);
    response.writeHead(answer.status).end(page);
  });
  const through = new URL(withParameters(url, { lease }));
  through.port = await listening(server);
  closings.push(line.cut);
  line.url = through.href;
  return line;
}
