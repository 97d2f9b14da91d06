import assert from 'node:assert/strict';
import { test } from 'node:test';
import { COMMANDS, failAtEachStatement } from '../support/faults.ts';
import { withoutTransactions } from '../support/no-transactions.ts';

/** Only a write can leave anything behind. The reads before it are failed in test/everywhere/faults.test.ts. */
const WRITES = /^(insert|delete|update|merge|create|add|rewrite|drop|answer) /;
const ALWAYS = ['a daily load', 'an extract of a part', 'an undo of an old load', 'an amendment', 'an erasure'];

for (const [name, command] of Object.entries(COMMANDS)) {
  if (!ALWAYS.includes(name) && !process.env.RIREKI_TEST_ALL) continue;
  test(`without transactions, the next command recovers from ${name} that fails at any write`, async () => {
    const outcomes = await failAtEachStatement(command, WRITES, withoutTransactions);
    assert.match(outcomes[0], /: before$/);
    // With a transaction, no write could fail and leave the command done.
    if (ALWAYS.includes(name))
      assert.ok(outcomes.some((outcome) => /^(insert|delete|update) .*: after$/.test(outcome)));
  });
}
