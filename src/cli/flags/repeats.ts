import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';

/**
 * Watches for a flag that takes one value and is given several, of which only the last counts. After parsing, the
 * function that it returns gives a notice for each such flag. The notices leave the values out, as they may be secrets.
 */
export function watchRepeatedFlags(root: Command): () => string[] {
  const withSubcommands = (command: Command): Command[] => [command, ...command.commands.flatMap(withSubcommands)];
  const flags = withSubcommands(root).flatMap((command) =>
    command.options.map((option) => {
      const values: string[] = [];
      command.on(`option:${option.name()}`, (value: string) => values.push(value));
      return { command, option, values };
    }),
  );
  return () =>
    flags
      .filter(({ command, option, values }) => {
        if (new Set(values).size < 2) return false;
        // A flag that collects its values, such as --key, ends up with more than its last value alone would give.
        const last = String(values.at(-1));
        const lastAlone = option.parseArg ? option.parseArg(last, undefined) : last;
        return isDeepStrictEqual(command.getOptionValue(option.attributeName()), lastAlone);
      })
      .map(({ option }) => `${option.long} was given more than once with different values. Only the last one is used.`);
}
