import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { lines } from './stores.ts';

export async function outcomesOf(loads) {
  const outcomes = [];
  for await (const outcome of loads) outcomes.push(outcome);
  return outcomes;
}

export async function statusesOf(loads) {
  return (await outcomesOf(loads)).map(({ status }) => status);
}

/** The versions of a table with the columns `id` and `v`, each as `id,v,valid_from`. */
export function versionsOf(store, table = 't') {
  return lines(store.sql(`select id, v, valid_from from ${table}_history order by id, valid_from`));
}

/** Runs `work` with the origin of a server on loopback, and the requests that it has had. With `tls`, it serves HTTPS. */
export async function withServer(handle, work, tls) {
  const requests = [];
  const server = (tls ? https : http).createServer(tls ?? {}, (request, response) => {
    handle(request, response, requests.push(request));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    return await work(`${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, requests);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}
