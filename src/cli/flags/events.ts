import type { Command } from 'commander';
import { fileSettings, type InputFlags } from './input.ts';
import { known, type ReadFlags } from './read.ts';
import { filled, repeated } from './values.ts';

/** What `join` and `rate` share. */
export interface EventFlags extends ReadFlags, InputFlags {
  on?: string[];
  from?: string;
  to?: string;
  extendFirst?: boolean;
}

export const EVENTS = 'a file, - for stdin, table:NAME or query:SQL';

export function addEventFlags(command: Command): Command {
  return command
    .option(
      '--on <event=key>',
      "the events' column that holds a key column, if their names differ; may be repeated",
      repeated,
    )
    .option('--from <time>', 'only events at or after this time', filled)
    .option('--to <time>', 'only events before this time', filled)
    .option('--extend-first', "match events from before a key's first version to that version");
}

export function eventOptions(flags: EventFlags) {
  const { on, from, to, extendFirst, sourceDb } = flags;
  return { on, from, to, extendFirst, sourceDb, settings: fileSettings(flags), ...known(flags) };
}
