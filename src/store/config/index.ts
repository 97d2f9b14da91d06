import type { Config } from '../../model/settings.ts';
import { checkedConfig } from '../../model/validation/schema.ts';

/** A config file's content, or an object that stands for one, checked. */
export async function readConfig(config: string | Config): Promise<Config> {
  return typeof config === 'string' ? (await import('./file.ts')).readConfigFile(config) : checkedConfig(config);
}
