import { type Command, InvalidArgumentError, Option } from 'commander';
import { counted } from '../../model/words.ts';
import { withStore } from '../connect.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { addInputFlags, fileSettings, type InputFlags } from '../flags/input.ts';
import { addKeyFlags, type KeyParts } from '../flags/key.ts';
import { filled } from '../flags/values.ts';
import { changeLines, printResult } from '../output/results.ts';

interface AmendFlags extends GlobalFlags, InputFlags {
  key?: KeyParts;
  from?: string;
  to?: string;
  set?: Record<string, string>;
  remove?: boolean;
  dryRun?: boolean;
  note?: string;
}

function assignment(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, column, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!column) throw new InvalidArgumentError('Write it as rating=100, or as rating= for null.');
  return { ...earlier, [column.trim()]: value };
}

export function amend(program: Command): void {
  const command = program
    .command('amend')
    .summary('correct a period of the history')
    .description(
      'Sets values for a period of one key, or removes the key for that period, whatever is loaded about it later. What the source said stays in the vault. An amendment takes a load number, so undo can take it back.',
    )
    .argument('<table>')
    .argument('[file]', "many amendments: the key's columns, valid_from, valid_to, and the columns to set");
  addKeyFlags(command, 'the key')
    .option('--from <time>', 'where the period starts', filled)
    .option('--to <time>', 'where the period ends; this time is not part of it', filled)
    .option('--set <column=value>', 'a value for the period, or null if it is empty; may be repeated', assignment)
    .addOption(new Option('--remove', 'make the key absent for the period').conflicts('set'))
    .option('--dry-run', 'show which versions would change, and write nothing')
    .option('--note <text>', 'why, for the log');
  addInputFlags(command);

  command.action((table: string, file: string | undefined, flags: AmendFlags) => {
    const { key, from, to, set, remove, dryRun, note, sourceDb } = flags;
    const period = key && from && to ? { key, from, to, set } : undefined;
    const amendment = file ?? period;
    if (file && (key || from || to || set))
      command.error('error: give a file, or --key, --from, --to and --set, but not both.');
    if (!amendment) return command.error('error: give --key, --from and --to, or a file of amendments.');
    return withStore(flags, {}, async ({ store }) => {
      const options = { remove, dryRun, note, sourceDb, settings: fileSettings(flags) };
      const { loadId, periods, changes } = await store.table(table).amend(amendment, options);
      const amended = counted(periods, 'period');
      await printResult(flags, {
        heading: `${table}: ${dryRun ? `would amend ${amended}` : `amended ${amended}, as load ${loadId}`}`,
        details: changeLines(changes),
        columns: ['table', 'load_id', 'periods', 'keys', 'versions_added', 'versions_removed'],
        records: [{ table, loadId, periods, ...changes }],
      });
    });
  });
}
