import assert from 'node:assert/strict';
import { test } from 'node:test';
import { onEngine } from '../support/database.ts';
import { COMMANDS, failAtEachStatement } from '../support/faults.ts';

const EVERY = /./;

/**
 * A daily load fails at every statement, everywhere. Of the other commands, slow engines leave some for `--all`: on
 * BigQuery the statements that can leave nothing behind, and on Trino, where each command takes minutes, all.
 */
function statementsToFail(name) {
  if (process.env.RIREKI_TEST_ALL || name === 'a daily load') return EVERY;
  return onEngine({ bigquery: /^(create|add|rewrite|drop|answer) |rireki_(loads|tables)/, trino: false, other: EVERY });
}

for (const [name, command] of Object.entries(COMMANDS).filter(([name]) => statementsToFail(name))) {
  test(`${name} that fails at any statement leaves the state before or after it`, async (context) => {
    const outcomes = await failAtEachStatement(command, statementsToFail(name));
    context.diagnostic(`${outcomes.length} failures`);
    assert.equal(outcomes[0].split(': ')[1], 'before');
    assert.equal(outcomes.at(-1).split(': ')[1], 'after');
  });
}
