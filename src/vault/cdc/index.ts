/**
 * Prepares changes from a database's log for an ordinary load. The vault orders a key's changes by time and derives
 * each key on its own, whereas a log orders them by position, and its truncates and key changes span keys.
 */
import type { Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import type { VaultReader } from '../rules/reader.ts';
import { acrossKeyChanges } from './key-changes.ts';
import { inLogOrder } from './retime.ts';
import { type Truncation, withOverrunsDeleted } from './truncations.ts';

/** What is known about a batch of changes whose sequence is a position in a database's log. */
export interface ChangeLog {
  /** The batch's truncates, which will be loaded after these changes. */
  truncations: Truncation[];
  /** Whether a placeholder may stand for a value that the row had under another key. */
  changesKeys: boolean;
  /** Whether the changes' times are known to be in the same order as their log positions. */
  isInOrder: boolean;
}

/** The staged changes, adjusted to agree with the log. `retimed` counts those whose time had to move. */
export async function asLogged(
  workspace: Workspace,
  stored: VaultReader,
  rows: Sql,
  log?: ChangeLog,
): Promise<{ rows: Sql; retimed: number }> {
  if (!log) return { rows, retimed: 0 };
  const ordered = await inLogOrder(workspace, stored, withOverrunsDeleted(stored, rows, log.truncations), log);
  return {
    rows: log.changesKeys ? await acrossKeyChanges(workspace, stored, ordered.rows) : ordered.rows,
    retimed: ordered.count,
  };
}
