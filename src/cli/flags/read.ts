import { type Command, Option } from 'commander';
import type { KnownOptions } from '../../store/options.ts';
import type { GlobalFlags } from './global.ts';
import { filled, wholeNumber } from './values.ts';

export interface ReadFlags extends GlobalFlags {
  knownAt?: string;
  afterLoad?: number;
  output?: string;
  into?: string;
  sql?: boolean;
}

export interface TableReadFlags extends ReadFlags {
  where?: string;
}

export interface SinceFlags {
  since?: string;
  sinceLoad?: number;
}

/** Adds the flags of every command that prints rows. A command that is not one query has no `--sql`. */
export function addReadFlags(command: Command, { isOneQuery = true } = {}): Command {
  command
    .optionsGroup('Past knowledge and output:')
    .option('--known-at <time>', 'answer as it was known at that time or tag', filled)
    .addOption(
      new Option('--after-load <number>', 'answer as it was known after that load; for a read of one table')
        .argParser(wholeNumber)
        .conflicts('knownAt'),
    )
    .option('-o, --output <file>', 'write a .csv, .json, .jsonl, .parquet or .xlsx file', filled)
    .addOption(
      new Option('--into <table>', 'write the result to a table in the database').argParser(filled).conflicts('output'),
    );
  if (!isOneQuery) return command;
  return command.addOption(new Option('--sql', 'print the query instead of running it').conflicts(['output', 'into']));
}

/** Adds the flags of a command that reads one table. */
export function addTableReadFlags(command: Command): Command {
  return addReadFlags(
    command.option('--where <sql>', "only the rows that meet a condition on the result's columns", filled),
  );
}

export function valuesOption(): Option {
  return new Option('--values', 'give an added or removed key one row for each of its values');
}

/** `purpose` starts both descriptions, as in "compare with what was known". */
export function addSinceFlags(command: Command, purpose: string): Command {
  return command
    .option('--since <time>', `${purpose} that time or tag`, filled)
    .addOption(new Option('--since-load <number>', `${purpose} that load`).argParser(wholeNumber).conflicts('since'));
}

export function known({ knownAt, afterLoad }: ReadFlags): KnownOptions {
  return { knownAt, afterLoad };
}

export function tableReadOptions(flags: TableReadFlags) {
  return { ...known(flags), where: flags.where };
}
