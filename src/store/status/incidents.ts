/** Records refusals, failures and their acceptance in `rireki_incidents`. */
import { RirekiError } from '../../model/errors.ts';
import type { Instant } from '../../model/time.ts';
import type { Turn } from '../../sql/engine.ts';
import { clock, literal } from '../../sql/expressions.ts';
import { list, sql, unionAll } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { insertion } from '../../sql/writes.ts';
import { INCIDENTS } from '../../vault/log/incidents.ts';
import { signed } from '../load/outcomes.ts';
import type { Session } from '../session.ts';

/** Says what a later load must have in common with an incident in order to make up for it. */
export type Resolution = 'as_of' | 'source' | 'as_of_and_source' | 'any';

export interface Incident {
  table_name: string;
  /** `refused` is about one delivery, and `failed` about a source that could not be read at all. */
  action: 'refused' | 'failed' | 'accepted';
  source?: string;
  as_of?: Instant;
  fingerprint?: string;
  code?: string;
  resolved_by?: Resolution;
  note?: string;
}

export function codeOf(error: unknown): string {
  return error instanceof RirekiError ? error.code : 'unexpected';
}

export async function createIfMissing(turn: Turn, spec: TableSpec): Promise<void> {
  if (!(await turn.columnsOf([spec.name])).size) await turn.alter([{ kind: 'create table', table: spec }]);
}

export async function writeIncidents(turn: Turn, incidents: Incident[]): Promise<void> {
  await createIfMissing(turn, INCIDENTS);
  const rows = incidents.map((incident) => {
    const cells: Record<string, string | number | object | null | undefined> = { ...incident, ...signed(incident) };
    const values = INCIDENTS.columns.map(({ name, type }) =>
      name === 'recorded_at' ? clock : literal(cells[name]?.toString() ?? null, type),
    );
    return sql`select ${list(values)}`;
  });
  await turn.commit({ log: insertion(INCIDENTS, unionAll(rows)) });
}

/**
 * Records a refusal or a failure, unless the table is neither stored nor in the config, as after a mistyped name. It never
 * throws, because the caller is about to report the error that matters.
 */
export async function recordIncident(session: Session, incident: Incident): Promise<void> {
  const { table_name: name, code } = incident;
  if (session.options.readOnly || code === 'cancelled' || code === 'format') return;
  try {
    await session.write({ locks: [INCIDENTS.name] }, async (turn, catalog) => {
      if (catalog.find(name) || Object.hasOwn(session.config.tables ?? {}, name))
        await writeIncidents(turn, [incident]);
    });
  } catch (error) {
    if (!session.signal.aborted)
      session.notice(`${name}: this failure could not be recorded for \`rireki status\` (${codeOf(error)} error).`);
  }
}
