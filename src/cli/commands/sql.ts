import { type Command, Option } from 'commander';
import type { Rows } from '../../store/read/rows.ts';
import { withStore } from '../connect.ts';
import { addReadFlags, known, type ReadFlags } from '../flags/read.ts';
import { notify } from '../output/streams.ts';
import { deliver, read } from '../read.ts';

interface SqlFlags extends ReadFlags {
  write?: boolean;
}

/** A query that starts with a comment would pass for a flag. */
function allowLeadingComment(command: Command): void {
  const parse = command.parseOptions.bind(command);
  command.parseOptions = (words) => parse(words.map((word) => (/^--.*\r?\n/.test(word) ? ` ${word}` : word)));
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
      "Runs a query in the database's own dialect. With --known-at, each *_history and *_current reads as it was known then.",
    )
    .argument('<query>', 'the SQL, or - to read it from stdin')
    .addOption(
      new Option('--write', 'allow a statement that changes data').conflicts(['knownAt', 'afterLoad', 'into', 'sql']),
    );
  allowLeadingComment(command);

  addReadFlags(command).action(async (given: string, flags: SqlFlags) => {
    const query = given === '-' ? await (await import('node:stream/consumers')).text(process.stdin) : given;
    return flags.write ? write(query, flags) : read(flags, (store) => store.sql(query, known(flags)));
  });
}
