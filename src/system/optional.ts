import { createRequire } from 'node:module';
import { messageOf, RirekiError } from '../model/errors.ts';

/**
 * Loads one of the optional peer dependencies, which the default install leaves out.
 *
 * `purpose` starts the message that a user gets if the package is missing, as in "Following Kafka". `versions` is the
 * range to install, for a package whose newest release will not do.
 */
export function optionalPackage<Exports>(name: string, purpose: string, versions?: string): Exports {
  try {
    return createRequire(import.meta.url)(name);
  } catch (cause) {
    const isMissing = messageOf(cause).startsWith(`Cannot find module '${name}'`);
    const state = isMissing ? 'is not installed' : `cannot be loaded (${messageOf(cause).split('\n')[0]})`;
    const command = `npm install ${name}${versions ? `@${versions}` : ''}`;
    throw new RirekiError(
      'config',
      `${purpose} needs ${name}, which ${state}. Install it beside rireki, with -g if that is global: ${command}`,
      { cause },
    );
  }
}
