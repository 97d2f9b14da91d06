import type { Command } from 'commander';
import { addQueryArgument, queryText } from '../flags/query.ts';
import { addReadFlags, known, type ReadFlags } from '../flags/read.ts';
import { filled, list } from '../flags/values.ts';
import { read } from '../read.ts';

interface ExplainFlags extends ReadFlags {
  since: string;
  by?: string[];
}

export function explain(program: Command): void {
  const command = program
    .command('explain')
    .summary("say which loads changed a report's numbers")
    .description(
      "Lists each cell of a query's result that differs between then and now, with the loads that moved it. The query reads *_history and *_current.",
    )
    .requiredOption('--since <time>', 'the tag or time at which the report gave its old result', filled)
    .option(
      '--by <columns>',
      'the columns that identify a row of the report (default: those that are not numbers)',
      list,
    );

  addReadFlags(addQueryArgument(command), { isOneQuery: false }).action(
    async (argument: string, flags: ExplainFlags) => {
      const query = await queryText(argument);
      const { totalMovements } = await import('../output/movements.ts');
      const options = { since: flags.since, by: flags.by, ...known(flags) };
      return read(flags, (store) => store.explain(query, options), { footer: totalMovements });
    },
  );
}
