import { type Command, Option } from 'commander';
import type { Rows } from '../../store/read/rows.ts';
import { withStore } from '../connect.ts';
import { addQueryArgument, queryText } from '../flags/query.ts';
import { addReadFlags, known, type ReadFlags } from '../flags/read.ts';
import { notify } from '../output/streams.ts';
import { deliver, read } from '../read.ts';

interface SqlFlags extends ReadFlags {
  write?: boolean;
}

async function isEmpty(result: Rows): Promise<boolean> {
  for await (const { rows } of result.batches()) if (rows.length > 0) return false;
  return true;
}

function write(statement: string, flags: SqlFlags): Promise<void> {
  return withStore(flags, {}, async ({ store }) => {
    const result = await store.execute(statement);
    if (!flags.format && !flags.output && (await isEmpty(result))) notify(flags, 'Done.');
    else await deliver(result, flags);
  });
}

export function sql(program: Command): void {
  const command = program
    .command('sql')
    .summary('run a query')
    .description(
      "Runs a query in the database's own dialect. With --known-at, each *_history and *_current table shows what was known at that time.",
    )
    .addOption(
      new Option('--write', 'allow a statement that changes data').conflicts(['knownAt', 'afterLoad', 'into', 'sql']),
    );

  addReadFlags(addQueryArgument(command)).action(async (given: string, flags: SqlFlags) => {
    const query = await queryText(given);
    return flags.write ? write(query, flags) : read(flags, (store) => store.sql(query, known(flags)));
  });
}
