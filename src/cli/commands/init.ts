import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { RirekiError } from '../../model/errors.ts';
import { withStore } from '../connect.ts';
import { DEFAULT_CONFIG, type GlobalFlags } from '../flags/global.ts';
import { addInputFlags, fileSettings, type InputFlags } from '../flags/input.ts';
import { filled } from '../flags/values.ts';
import { notify, printData } from '../output/streams.ts';

interface InitFlags extends GlobalFlags, InputFlags {
  schema?: string;
  table?: string;
  print?: boolean;
  force?: boolean;
}

function sampleOf(input: string | undefined, { schema }: InitFlags): string {
  if ((input === undefined) !== (schema === undefined)) return input ?? `schema:${schema}`;
  throw new RirekiError(
    'usage',
    'Give init either a sample of one table, or --schema NAME for all the tables of a schema.',
  );
}

/** Text in another encoding would be damaged when it is written back. */
function textOf(path: string): string {
  const bytes = readFileSync(path);
  if (Buffer.from(bytes.toString()).equals(bytes)) return bytes.toString();
  throw new RirekiError('config', `${path} is not UTF-8 text. Save it as UTF-8.`);
}

async function writeProposal(input: string | undefined, flags: InitFlags): Promise<void> {
  const [sample, path] = [sampleOf(input, flags), flags.config ?? DEFAULT_CONFIG];
  const isSchema = sample.startsWith('schema:');
  const isKept = existsSync(path) && !flags.force;
  if (isKept && !isSchema && !flags.print) {
    throw new RirekiError(
      'guard',
      `${path} is there already. See the proposal with --print, or replace it with --force.`,
    );
  }
  const existing = isKept && isSchema ? textOf(path) : undefined;
  // The history's database, and the config that names it, are opened only if the sample is in that database.
  const isInHistoryDb = /^(schema|table|query):/.test(sample) && !flags.sourceDb;
  const options = {
    table: flags.table,
    sourceDb: flags.sourceDb,
    settings: fileSettings(flags),
    existing,
    folder: dirname(path),
  };
  const proposal = await withStore(
    { ...flags, db: isInHistoryDb ? flags.db : ':memory:' },
    { readOnly: true, ignoresConfig: !isInHistoryDb || !existsSync(path) },
    ({ store }) => store.init(sample, options),
  );
  if (flags.print) return printData([proposal]);
  if (proposal === existing) return notify(flags, `${path} is up to date.`);
  writeFileSync(path, proposal);
  const nextStep = isSchema
    ? 'Check it, then try `rireki run --dry-run`.'
    : 'Check its key, then try a load with --dry-run.';
  notify(flags, `Wrote ${path}. ${nextStep}`);
}

export function init(program: Command): void {
  const command = program
    .command('init')
    .summary(`write ${DEFAULT_CONFIG} from a sample or a schema`)
    .description(
      `Proposes a commented ${DEFAULT_CONFIG} from a sample of one table, or from the catalog of a database's schema.`,
    )
    .argument('[input]', 'a file, - for stdin, table:NAME or query:SQL')
    .option('--schema <name>', 'take every table of this schema; run again, it adds the new ones', filled)
    .option('--table <name>', "the name of the history (default: from the input's)", filled)
    .option('--print', 'print the proposal instead of writing it')
    .option('--force', 'replace a config file that exists');
  addInputFlags(command).action(writeProposal);
}
