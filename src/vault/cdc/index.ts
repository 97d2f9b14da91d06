import type { Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import type { VaultReader } from '../rules/reader.ts';
import { acrossKeyChanges } from './key-changes.ts';
import { inLogOrder } from './retime.ts';
import { type Truncation, withOverrunsDeleted } from './truncations.ts';

/** What is known of changes whose sequence is a database's log position. */
export interface ChangeLog {
  /** Those that will be loaded after these changes. */
  truncations: Truncation[];
  /** Whether a placeholder may stand for a value that the row had under another key. */
  changesKeys: boolean;
  /** Whether they are known not to contradict each other. */
  isInOrder: boolean;
}

/** Staged changes as the log means them, and how many took another time for that. */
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
