import { type Command, InvalidArgumentError } from 'commander';
import type { Covers } from '../../model/settings.ts';
import { withStore } from '../connect.ts';
import { addDefinitionFlags, type DefinitionFlags, tableSettings } from '../flags/definition.ts';
import { addDeliveryFlags, type DeliveryFlags, deliveryOptions } from '../flags/delivery.ts';
import { addInputFlags } from '../flags/input.ts';
import { filled } from '../flags/values.ts';
import { reportOutcomes } from '../output/outcomes.ts';

interface LoadFlags extends DeliveryFlags, DefinitionFlags {
  asOf?: string;
  asOfColumn?: string;
  together?: boolean;
  versions?: boolean;
  covers?: Covers;
}

const LOOKS_LIKE_A_FILE = /\.(csv|tsv|jsonl?|parquet|xlsx|gz)$/i;

function covered(text: string, earlier?: Covers): Covers {
  const [, column, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (text === 'all' && (earlier ?? 'all') === 'all') return 'all';
  if (!column || earlier === 'all')
    throw new InvalidArgumentError('Write it as branch=12, or give --covers all by itself.');
  return { ...earlier, [column]: [earlier?.[column] ?? [], value || null].flat() };
}

export function load(program: Command): void {
  const command = program
    .command('load')
    .summary('take in extracts or changes')
    .description(
      "Takes in extracts or changes, in any order. Several files are several loads. The table's definition, and how its files are read, are remembered from one load to the next.",
    )
    .argument('<table>', 'the name of the history')
    .argument(
      '[input...]',
      "files, - for stdin, s3:// or https:// URLs, git:PATH, table:NAME or query:SQL (default: the table's source)",
    )
    .option(
      '--as-of <time>',
      "the time at which the extract was taken (default: a date in the file's name, else now)",
      filled,
    )
    .option('--as-of-column <column>', 'make one extract of each distinct value of this column', filled)
    .option(
      '--covers <column=value>',
      'the part of a table with a scope that is delivered, or all; may be repeated',
      covered,
    )
    .option('--together', 'take several part files as one delivery')
    .option('--versions', 'take each stored version of an s3:// object, as of when it was written');
  addInputFlags(addDefinitionFlags(addDeliveryFlags(command)));

  command.action((table: string, inputs: string[], flags: LoadFlags) => {
    if (LOOKS_LIKE_A_FILE.test(table)) command.error(`error: name the table first: rireki load TABLE ${table}`);
    const { asOf, asOfColumn, together, versions, covers, sourceDb } = flags;
    const options = {
      ...deliveryOptions(flags),
      asOf,
      asOfColumn,
      together,
      versions,
      covers,
      sourceDb,
      settings: tableSettings(flags),
    };
    return withStore(flags, {}, ({ store }) => reportOutcomes(store.table(table).loadEach(inputs, options), flags));
  });
}
