import type { Config } from '../../model/settings.ts';
import { checkedConfig } from '../../model/validation/schema.ts';

/** Reads and validates a config, which is given as a file's path or as an object. */
export async function readConfig(config: string | Config): Promise<Config> {
  return typeof config === 'string' ? (await import('./file.ts')).readConfigFile(config) : checkedConfig(config);
}
