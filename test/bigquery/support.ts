import assert from 'node:assert/strict';
import { after } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { sql, table } from '../../src/sql/fragment.ts';
import { allRows } from '../../src/sql/results.ts';
import { openEngine } from '../../src/store/engines.ts';
import { freshDatabase } from '../support/database.ts';
import { insert } from '../support/writes.ts';

/** A fresh dataset, and the stand-in's own view of it. */
export function freshDataset() {
  const url = freshDatabase();
  const { hostname: project, pathname, searchParams } = new URL(url);
  const dataset = pathname.slice(1);
  const endpoint = searchParams.get('endpoint');
  assert.ok(endpoint, 'These tests need the stand-in: npm test -- bigquery');

  async function send(path, method = 'GET', body = undefined) {
    const address = path.startsWith('/') ? endpoint + path : `${endpoint}/bigquery/v2/projects/${project}/${path}`;
    const response = await fetch(address, { method, body: JSON.stringify(body) });
    return response.status === 204 ? undefined : response.json();
  }

  async function inject(fault) {
    const path = `/faults/${(await send('/faults', 'POST', { dataset, ...fault })).id}`;
    const strikes = async () => (await send(path)).struck;
    return {
      strikes,
      async struck() {
        while (!(await strikes())) await setTimeout(20);
      },
      lift: () => send(path, 'DELETE'),
    };
  }

  return {
    url,
    project,
    dataset,
    send,
    inject,
    jobs: async () => (await send(`jobs?dataset=${dataset}`)).jobs,
    async tables() {
      const { tables } = await send(`datasets/${dataset}/tables`);
      return new Map(tables.map((each) => [each.tableReference.tableId, each]));
    },
    /** As if its holder had stalled until it ran out. */
    endLease: (lock) => send(`datasets/${dataset}/tables/rireki_lease_${lock}`, 'DELETE'),
  };
}

const opened = [];
after(() => Promise.all(opened.map((each) => each.close())));

export function closedAtEnd(resource) {
  opened.push(resource);
  return resource;
}

export async function engineAt(url, options = {}) {
  return closedAtEnd(await openEngine(url, { wait: 60_000, notice() {}, ...options }));
}

export async function rowsOf(engine, query) {
  const workspace = await engine.workspace();
  return allRows(workspace, query).finally(() => workspace.close());
}

export { insert };

export async function numbersIn(engine) {
  return (await rowsOf(engine, sql`select n from ${table('numbers')} order by n`)).map(({ n }) => Number(n));
}

/** A dataset whose table `numbers` holds 1, written under the lock `a`. */
export async function withNumbers() {
  const place = freshDataset();
  const engine = await engineAt(place.url);
  await engine.takeTurn(['a'], async (turn) => {
    await turn.alter([{ kind: 'create table', table: { name: 'numbers', columns: [{ name: 'n', type: 'integer' }] } }]);
    await turn.commit({ log: insert(1) });
  });
  return { ...place, engine };
}
