import { type Command, Option } from 'commander';
import { INPUT_FORMATS, TIME_UNITS } from '../../model/choices.ts';
import type { FileSettings, InputFormat, TimeUnit } from '../../model/settings.ts';
import { filled, list, textThat } from './values.ts';

/** How to read an input. */
export interface InputFlags {
  sourceDb?: string;
  input?: InputFormat;
  encoding?: string;
  sheet?: string;
  quote?: FileSettings['quote'];
  header?: string[];
  footer?: FileSettings['footer'];
  path?: string;
  flatten?: boolean;
  optional?: string[];
  dateFormat?: string;
  decimal?: '.' | ',';
  timeUnit?: TimeUnit;
  nullValues?: string[];
}

const footerText = textThat((text) => /^(\d{1,9}|blank)$/.test(text), 'Give a number of rows, or blank.');
const footer = (text: string) => (footerText(text) === 'blank' ? 'blank' : Number(text));

export function addInputFlags(command: Command): Command {
  return command
    .optionsGroup('Reading the input:')
    .option('--source-db <url>', "the database of table: and query: inputs (default: the history's)", filled)
    .addOption(
      new Option('--input <format>', "the file's format, where neither name nor content tells it").choices(
        INPUT_FORMATS,
      ),
    )
    .option('--encoding <name>', 'such as shift_jis, utf-16 or windows-1252 (default: utf-8)', filled)
    .option('--sheet <name>', 'the sheet of an .xlsx file', filled)
    .addOption(new Option('--quote <style>', 'with none, a quote is an ordinary character').choices(['double', 'none']))
    .option('--header <names>', 'the column names of a file that has no header row (default: auto)', list)
    .option('--footer <rows>', 'how many rows under the table to leave out; blank ends it at a blank row', footer)
    .option('--path <path>', 'where the rows are in a JSON document, such as data.items', filled)
    .option('--flatten', 'turn nested JSON objects into columns, such as address.city')
    .addOption(new Option('--no-flatten').hideHelp())
    .option('--optional <columns>', 'columns that the input may lack; they are then null', list)
    .option('--date-format <format>', 'such as DD/MM/YYYY, for dates that could be read in two ways', filled)
    .addOption(new Option('--decimal <mark>', 'the decimal mark').choices(['.', ',']))
    .addOption(
      new Option('--time-unit <unit>', 'the unit of times that are written as epoch numbers').choices(TIME_UNITS),
    )
    .option('--null-values <texts>', 'texts that mean null, such as N/A,NULL', list);
}

/** Drops the undefined settings, which would otherwise overwrite the stored ones. */
export function given<T extends object>(settings: T): T {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)) as T;
}

export function fileSettings(flags: InputFlags): FileSettings {
  return given({
    input: flags.input,
    encoding: flags.encoding,
    sheet: flags.sheet,
    quote: flags.quote,
    header: flags.header?.join() === 'auto' ? 'auto' : flags.header,
    footer: flags.footer,
    path: flags.path,
    flatten: flags.flatten,
    optional: flags.optional,
    date_format: flags.dateFormat,
    decimal: flags.decimal,
    time_unit: flags.timeUnit,
    null_values: flags.nullValues,
  });
}
