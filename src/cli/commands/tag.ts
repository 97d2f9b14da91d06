import type { Command } from 'commander';
import { withStore } from '../connect.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { filled } from '../flags/values.ts';
import { printResult } from '../output/results.ts';
import { read } from '../read.ts';

interface TagFlags extends GlobalFlags {
  knownAt?: string;
  note?: string;
}

export function tag(program: Command): void {
  const command = program
    .command('tag')
    .summary('name what is known now, or list the names')
    .description(
      'Names what the whole database knows now, or knew at a past time. The name works wherever --known-at does, and cannot be moved.',
    )
    .argument('[name]', 'starts with a letter; without it, the tags are listed')
    .option('--known-at <time>', 'name what was known at that time', filled)
    .option('--note <text>', 'what the tag is for', filled);

  command.action((name: string | undefined, flags: TagFlags) => {
    const { knownAt, note } = flags;
    if (name === undefined) {
      if (knownAt ?? note) command.error('error: give the new tag a name');
      return read(flags, (store) => store.tags());
    }
    return withStore(flags, {}, async ({ store }) => {
      const made = await store.tag(name, { knownAt, note });
      const heading = `${made.name} names what was known at ${made.knownAt}`;
      await printResult(flags, { heading, columns: ['name', 'known_at'], records: [made] });
    });
  });
}
