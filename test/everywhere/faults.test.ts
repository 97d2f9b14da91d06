import assert from 'node:assert/strict';
import { test } from 'node:test';
import { onEngine } from '../support/database.ts';
import { COMMANDS, failAtEachStatement } from '../support/faults.ts';

/** BigQuery and Trino take minutes for each command, so they leave all but a daily load for `--all`. */
const failsEveryCommand = process.env.RIREKI_TEST_ALL || onEngine({ bigquery: false, trino: false, other: true });

for (const [name, command] of Object.entries(COMMANDS)) {
  if (!failsEveryCommand && name !== 'a daily load') continue;
  test(`${name} that fails at any statement leaves the state before or after it`, async (context) => {
    const outcomes = await failAtEachStatement(command, /./);
    context.diagnostic(`${outcomes.length} failures`);
    assert.equal(outcomes[0].split(': ')[1], 'before');
    assert.equal(outcomes.at(-1).split(': ')[1], 'after');
  });
}
