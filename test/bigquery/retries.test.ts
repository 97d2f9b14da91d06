import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { raw, sql } from '../../src/sql/fragment.ts';
import { allRows } from '../../src/sql/results.ts';
import { engineAt, insert, numbersIn, withNumbers } from './support.ts';

const COMMITTING = 'POST.*begin transaction';
const TROUBLES = {
  'a request that is refused': { at: 'request', matching: COMMITTING, reason: 'backendError', times: 2 },
  'a rate limit': { at: 'request', matching: COMMITTING, reason: 'rateLimitExceeded' },
  'a lost answer to its request': { at: 'answer', matching: COMMITTING, reason: 'backendError' },
  'a failed wait for its job': { at: 'request', matching: 'GET.*/queries/', reason: 'backendError' },
  'a lost answer about its lease': { at: 'answer', matching: 'POST.*rireki_lease', reason: 'internalError' },
  'a job that fails part-way': { at: 'statement', matching: 'commit transaction', reason: 'jobBackendError' },
  'a job that fails after committing': { at: 'job', matching: 'commit transaction', reason: 'internalError' },
};

describe('a commit applies once, despite', { concurrency: true }, () => {
  for (const [name, trouble] of Object.entries(TROUBLES)) {
    test(name, async () => {
      const { engine, inject } = await withNumbers();
      const fault = await inject(trouble);
      let runs = 0;
      await engine.takeTurn(['a'], async (turn) => {
        runs++;
        await turn.commit({ vault: [insert(2)], log: insert(3) });
        await turn.commit({ log: insert(4) });
      });
      assert.equal(await fault.strikes(), trouble.times ?? 1);
      assert.deepEqual([runs, await numbersIn(engine)], [1, [1, 2, 3, 4]]);
    });
  }
});

test('an upload is sent again, and its rows arrive once', async () => {
  const { engine, inject } = await withNumbers();
  const faults = [
    await inject({ at: 'request', matching: 'POST /upload', reason: 'backendError' }),
    await inject({ at: 'answer', matching: 'POST /upload', reason: 'backendError' }),
    await inject({ at: 'statement', matching: '^load', reason: 'backendError' }),
  ];
  const { scratch } = await (await engineAt(':memory:')).workspace();
  const workspace = await engine.workspace();
  const received = await workspace.receive(scratch, sql`from range(2)`, [{ name: 'n', type: 'integer' }]);
  assert.deepEqual(await allRows(workspace, sql`select n from ${received} order by n`), [{ n: '0' }, { n: '1' }]);
  for (const fault of faults) assert.equal(await fault.strikes(), 1);
});

test("a user's own statement is not run again, since part of it may have been applied", async () => {
  const { engine, inject } = await withNumbers();
  await inject({ at: 'job', matching: 'insert', reason: 'backendError' });
  await assert.rejects(engine.write(raw('insert into numbers (n) values (2)')), { code: 'database' });
  assert.deepEqual(await numbersIn(engine), [1, 2]);
});

test('a commit whose outcome cannot be learned names its job, and is not run again', async () => {
  const { engine, inject } = await withNumbers();
  await inject({ at: 'request', matching: 'GET.*/jobs/rireki_commit', reason: 'accessDenied' });
  await assert.rejects(
    engine.takeTurn(['a'], (turn) => turn.commit({ log: insert(2) })),
    { code: 'connection', message: /The job rireki_commit_[\w-]+ may still make its changes/ },
  );
  assert.deepEqual(await numbersIn(engine), [1, 2]);
});
