/** `rireki init`: proposes a config from a sample of one table, or from the catalog of a whole schema. */
import type { FileSettings } from '../../model/settings.ts';
import type { Source } from '../options.ts';
import type { Session } from '../session.ts';
import { configFromSample } from './init-sample.ts';
import { configFromSchema } from './init-schema.ts';

export interface InitOptions {
  /** The name of the history; by default, from the input's. */
  table?: string;
  /** How to read the sample. They go into the proposal. */
  settings?: FileSettings;
  /** Where a `schema:`, `table:` or `query:` is. */
  sourceDb?: string;
  /** For a `schema:`, the text of a config to which its new tables are added. */
  existing?: string;
  /** Where the config will be saved, since its relative paths start there. Default: the current folder. */
  folder?: string;
}

/** The text of a commented `rireki.yaml`. */
export function proposeConfig(session: Session, sample: Source, options: InitOptions = {}): Promise<string> {
  return typeof sample === 'string' && sample.startsWith('schema:')
    ? configFromSchema(session, sample.slice('schema:'.length), options)
    : configFromSample(session, sample, options);
}
