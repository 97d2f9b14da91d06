import type { Command } from 'commander';
import { RirekiError } from '../../model/errors.ts';
import { pitInWords } from '../../model/results/summary.ts';
import { withStore } from '../connect.ts';
import { addReadFlags, known, type ReadFlags } from '../flags/read.ts';
import { notify, print } from '../output/streams.ts';
import { deliver } from '../read.ts';

function refresh(name: string | undefined, flags: ReadFlags): Promise<void> {
  return withStore(flags, {}, async ({ store }) => {
    const summaries = await store.refreshPits(name);
    if (!summaries.length) notify(flags, 'There is no PIT table. Define one under `pit:` in the config.');
    for (const summary of summaries) notify(flags, pitInWords(summary));
    if (flags.format === 'json') await print(`${JSON.stringify(summaries, null, 2)}\n`);
    if (flags.format === 'jsonl') await print(summaries.map((summary) => `${JSON.stringify(summary)}\n`).join(''));
  });
}

export function pit(program: Command): void {
  const command = program
    .command('pit')
    .summary('build or update the point-in-time tables')
    .description(
      'Brings the PIT tables up to date. With any of the flags below, it reads the rows of one PIT table instead.',
    )
    .argument('[name]', 'only this PIT table');

  addReadFlags(command).action((name: string | undefined, flags: ReadFlags) => {
    const isRead = [flags.knownAt, flags.afterLoad, flags.into, flags.output, flags.sql].some(
      (flag) => flag !== undefined,
    );
    if (!isRead) return refresh(name, flags);
    if (name === undefined) throw new RirekiError('usage', 'Name the PIT whose rows you want.');
    return withStore(flags, { readOnly: !flags.into }, async ({ store }) => {
      // The written table refers to the satellites' ghost rows, which do not exist until the first refresh.
      if (flags.into) await store.refreshPits(name);
      await deliver(store.pit(name, known(flags)), flags);
    });
  });
}
