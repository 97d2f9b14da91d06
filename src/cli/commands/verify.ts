import type { Command } from 'commander';
import { RirekiError } from '../../model/errors.ts';
import type { Problem } from '../../model/results/operations.ts';
import { counted } from '../../model/words.ts';
import { withStore } from '../connect.ts';
import { EXIT } from '../failure.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { addInputFlags, fileSettings, type InputFlags } from '../flags/input.ts';
import { filled } from '../flags/values.ts';
import { printResult } from '../output/results.ts';
import { warn } from '../output/streams.ts';

interface VerifyFlags extends GlobalFlags, InputFlags {
  against?: string;
}

const OF_THE_VAULT: Problem['check'][] = ['vault', 'orphan', 'hub', 'erased', 'counts'];

function remedyFor(table: string, problems: Problem[]): string {
  if (problems.some(({ check }) => OF_THE_VAULT.includes(check)))
    return `The vault of ${table} was changed outside Rireki. Restore it from a backup: a rebuild would carry the damage into the history.`;
  if (problems.some(({ check }) => check !== 'against'))
    return `The vault is intact, so \`rireki rebuild ${table}\` repairs this.`;
  return `\`rireki load ${table} --dry-run\` with that input shows the values that differ.`;
}

export function verify(program: Command): void {
  const command = program
    .command('verify')
    .summary('check the history against the vault')
    .description(
      'Recomputes the history from the vault and compares it with what is stored, and checks the vault against the load log. If anything is wrong, it names the table and the keys, and exits with code 1.',
    )
    .argument('[table]', 'only this table')
    .option('--against <input>', 'also check that the current rows equal this extract', filled);

  addInputFlags(command).action((name: string | undefined, flags: VerifyFlags) =>
    withStore(flags, { readOnly: true }, async ({ store }) => {
      const options = { against: flags.against, sourceDb: flags.sourceDb, settings: fileSettings(flags) };
      if (name === undefined && flags.against !== undefined)
        throw new RirekiError('usage', '--against compares one table with an extract. Name the table.');
      const { ok, tables, problems } = await (name === undefined ? store.verify() : store.table(name).verify(options));
      for (const table of new Set(problems.map((problem) => problem.table))) {
        const own = problems.filter((problem) => problem.table === table);
        warn([...own.map(({ message }) => message), remedyFor(table, own)].join('\n'), 'red');
      }
      await printResult(flags, {
        heading: `${name ?? counted(tables.length, 'table')}: ${ok ? 'verified' : counted(problems.length, 'problem')}`,
        columns: ['table', 'object', 'check', 'count', 'keys', 'message'],
        records: problems,
      });
      if (!ok) process.exitCode = EXIT.failed;
    }),
  );
}
