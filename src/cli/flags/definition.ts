import { type Command, Option } from 'commander';
import { TIME_TYPES } from '../../model/choices.ts';
import type { TableSettings, TimeType } from '../../model/settings.ts';
import { parseType, TYPE_NAMES } from '../../model/types.ts';
import { fileSettings, given, type InputFlags } from './input.ts';
import { filled, list, pairs, textThat, zone } from './values.ts';

/** The settings that have a flag. */
export interface DefinitionFlags extends InputFlags {
  key?: string[];
  scope?: string[];
  time?: string;
  track?: string[];
  ignore?: string[];
  sequence?: string;
  deleted?: TableSettings['deleted'];
  column?: Record<string, string>;
  timezone?: string;
  timeType?: TimeType;
  maxRemoved?: number | string;
  rejects?: string;
  fromTable?: string;
}

const columnType = textThat((type) => parseType(type) !== undefined, `The types are ${TYPE_NAMES}.`);
const share = textThat((text) => /^\d+(\.\d+)?%?$/.test(text), 'Give a count, or a percentage such as 80%.');

function deletion(text: string): TableSettings['deleted'] {
  const [, column, values] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  return column && values ? { column, equals: list(values) } : filled(text);
}

function removable(text: string): number | string {
  return share(text).endsWith('%') ? text : Number(text);
}

export function addDefinitionFlags(command: Command): Command {
  return command
    .optionsGroup("The table's definition:")
    .option('--key <columns>', 'the columns that identify a row', list)
    .option('--scope <columns>', 'key columns by which an extract covers only a part of the table', list)
    .option('--time <column>', 'where the source records when a row changed', filled)
    .option('--track <columns>', 'the columns whose history is kept (default: all the others)', list)
    .addOption(new Option('--ignore <columns>', 'columns to leave out').argParser<string[]>(list).conflicts('track'))
    .option('--sequence <column>', 'orders changes of one instant', filled)
    .option('--deleted <column[=values]>', 'marks a row deleted: by true, by any time, or as in op=DELETE', deletion)
    .option('--column <name=type>', "a column's type; may be repeated", pairs('price=integer', columnType))
    .option('--timezone <zone>', 'the zone of zone-less times (default: UTC)', zone)
    .addOption(new Option('--time-type <type>', 'the type of valid_from and valid_to').choices(TIME_TYPES))
    .option('--max-removed <count>', 'how many keys one extract may remove, such as 500 or 80%', removable)
    .option('--rejects <file>', 'sets unreadable events and rows without a key aside there', filled)
    .option('--from-table <name>', "which of a change stream's tables to take", filled);
}

export function tableSettings(flags: DefinitionFlags): TableSettings {
  const { key, scope, time, track, ignore, sequence, deleted, timezone, rejects } = flags;
  return given({
    ...{ key, scope, time, track, ignore, sequence, deleted, timezone, rejects },
    columns: flags.column,
    from_table: flags.fromTable,
    time_type: flags.timeType,
    max_removed: flags.maxRemoved,
    ...fileSettings(flags),
  });
}
