import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import { withStore } from '../connect.ts';
import { reportFailure } from '../failure.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { wholeNumber } from '../flags/values.ts';
import { notify, print } from '../output/streams.ts';
import { packaged } from '../package.ts';

const DEFAULT_PORT = 7435;

function portNumber(text: string): number {
  if (wholeNumber(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('It must be at most 65535.');
}

export function ui(program: Command): void {
  program
    .command('ui')
    .summary('show the history in a browser')
    .description('Serves a read-only page on this machine, and prints its address. It runs until it is stopped.')
    .option('--port <number>', `the port; 0 is any free one (default: ${DEFAULT_PORT})`, portNumber)
    .action((flags: GlobalFlags & { port?: number }) =>
      withStore(flags, { readOnly: true }, async ({ session, stop }) => {
        const { startViewer } = await import('../../viewer/server.ts');
        const { db, port = DEFAULT_PORT } = flags;
        const viewer = await startViewer(session, port, {
          db,
          assets: packaged('dist/viewer'),
          onFault: reportFailure,
        });
        await print(`${viewer.url}\n`);
        notify(flags, 'Open that address in a browser. Press Ctrl-C to stop.');
        if (!stop.aborted) await once(stop, 'abort');
        await viewer.close();
      }),
    );
}
