import { type Command, Option } from 'commander';
import { duration, filled, textThat } from './values.ts';

export const DEFAULT_CONFIG = 'rireki.yaml';
const FORMATS = ['table', 'csv', 'json', 'jsonl'] as const;

/** Every command's action finds these among its own flags. */
export interface GlobalFlags {
  db?: string;
  config?: string;
  format?: (typeof FORMATS)[number];
  quiet?: boolean;
  trace?: boolean;
  wait?: string;
  memoryLimit?: string;
}

const size = textThat((text) => /^\d+(\.\d+)? ?[KMGT]i?B$/i.test(text), 'Write it as 500MB or 2GB.');

export function addGlobalFlags(program: Command): Command {
  return program
    .option('--db <url>', "a DuckDB file or a server's URL (default: RIREKI_DB, the config's, rireki.duckdb)", filled)
    .option('--config <file>', `the config file (default: ${DEFAULT_CONFIG})`, filled)
    .addOption(
      new Option('--format <format>', 'how to print data; by default, as a table (prometheus is for status)').choices([
        ...FORMATS,
        'prometheus',
      ]),
    )
    .option('-q, --quiet', 'print only data and errors')
    .option('--trace', 'print each SQL statement, with its step and its time, on stderr')
    .option('--wait <duration>', 'how long to wait for a database that someone else holds (default: 60s)', duration)
    .option('--memory-limit <size>', 'such as 1GB; past it, DuckDB spills to disk', size);
}
