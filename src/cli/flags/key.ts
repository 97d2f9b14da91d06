import { type Command, Option } from 'commander';
import { repeated } from './values.ts';

/** A key's parts, in the order in which they were given. */
export type KeyParts = (string | null)[];

/** Adds `--key`, and `--key-null`, which takes the place of one `--key`. `purpose` starts the description. */
export function addKeyFlags(command: Command, purpose = 'only this key', { isRequired = false } = {}): Command {
  const key = new Option('--key <value>', `${purpose}; give it once for each key column`).argParser(repeated);
  return command
    .addOption(key.makeOptionMandatory(isRequired))
    .option('--key-null', 'in place of a --key, for a part of the key that is null')
    .on('option:key-null', () => command.setOptionValueWithSource('key', [...(command.opts().key ?? []), null], 'cli'));
}
