import type { Command } from 'commander';
import type { GlobalFlags } from '../flags/global.ts';
import { packaged } from '../package.ts';

export function demo(program: Command, freshProgram: () => Command): void {
  program
    .command('demo')
    .summary('run two short worked examples')
    .description('Runs two short worked examples on a new DuckDB file, and leaves the file for you to explore.')
    .argument('[dir]', "where to put the demo's files; an earlier demo there is replaced", 'rireki-demo')
    .action(async (folder: string, flags: GlobalFlags) => {
      const { runDemo } = await import('../demo/run.ts');
      await runDemo(packaged('examples/demo'), folder, flags, (words) =>
        freshProgram().parseAsync(words, { from: 'user' }),
      );
    });
}
