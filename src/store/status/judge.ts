/** Decides one table's state from what the queries found. Times are in milliseconds since 1970. */
import type { Gap, OpenRefusal, TableStatus } from '../../model/results/status.ts';
import { formatTime, fromMicros, instantOf } from '../../model/time.ts';
import type { Cell } from '../../model/types.ts';
import { grouped } from '../../model/words.ts';
import type { Cells } from '../../sql/results.ts';
import type { Lag } from '../stream/lag.ts';
import type { Schedule } from './schedule.ts';

/** The rows are those of `StatusQueries`. */
export interface TableFacts {
  name: string;
  zone: string;
  schedule?: Schedule;
  summary: Cells;
  lastContact: Cell;
  incidents: Cells[];
  longIntervals: Cells[];
  undoneSinceAcceptance: Cells[];
}

/** NaN for null, so that every comparison with it is false. */
export function millisecondsOf(cell: Cell | undefined): number {
  return cell ? Date.parse(`${instantOf(cell).slice(0, 23).replace(' ', 'T')}Z`) : Number.NaN;
}

function shown(time: number, zone: string): string {
  return formatTime(fromMicros(BigInt(Math.floor(time / 1000)) * 1_000_000n), zone, { offset: true });
}

function shownIfAny(time: number, zone: string): string | null {
  return Number.isFinite(time) ? shown(time, zone) : null;
}

/** A stream that has been polled successfully since a failure has recovered from it, even if it had nothing to load. */
function refusalsOf({ incidents, lastContact, zone }: TableFacts): OpenRefusal[] {
  return incidents
    .filter(({ action, last_at }) => !(action === 'failed' && millisecondsOf(lastContact) > millisecondsOf(last_at)))
    .map((incident) => ({
      time: shown(millisecondsOf(incident.last_at), zone),
      source: String(incident.source),
      asOf: shownIfAny(millisecondsOf(incident.as_of), zone),
      code: String(incident.code),
    }));
}

/** A gap is accepted if it lies among the as-ofs that the table had at the acceptance, and no undo has made it since. */
function gapsOf({ schedule, summary, longIntervals, undoneSinceAcceptance, zone }: TableFacts): Gap[] {
  const [acceptedFrom, acceptedTo] = [millisecondsOf(summary.accepted_from), millisecondsOf(summary.accepted_to)];
  const undone = undoneSinceAcceptance.map(({ as_of }) => millisecondsOf(as_of));
  return longIntervals.flatMap(({ previous, as_of }) => {
    const [before, after] = [millisecondsOf(previous), millisecondsOf(as_of)];
    if (acceptedFrom <= before && after <= acceptedTo && !undone.some((time) => before < time && time < after))
      return [];
    const missing = schedule?.firstMissing(before, after);
    return missing === undefined ? [] : [{ from: shown(missing, zone), until: shown(after, zone) }];
  });
}

function andOthers(found: unknown[]): string {
  return found.length > 1 ? `, and ${grouped(found.length - 1)} more` : '';
}

function detailOf({ refusals, gaps, newest }: Omit<TableStatus, 'state' | 'detail'>, isStale: boolean): string {
  const [refusal, gap] = [refusals.at(-1), gaps.at(-1)];
  const problems = [
    refusal && `could not load ${refusal.source} at ${refusal.time} (${refusal.code})${andOthers(refusals)}`,
    isStale && (newest ? `nothing since ${newest}` : 'never loaded'),
    gap && `no extract${gap.scope ? ` of ${gap.scope}` : ''} for ${gap.from}${andOthers(gaps)}`,
  ];
  return problems.filter(Boolean).join('; ');
}

export function judge(facts: TableFacts, at: number, lag?: Lag): TableStatus {
  const { name, zone, schedule, summary, lastContact } = facts;
  const times = [summary.newest, lastContact].map(millisecondsOf).filter(Number.isFinite);
  const newest = Math.max(...times);
  const staleAfter = schedule && times.length ? schedule.staleAfter(newest) : Number.NaN;
  const isStale = schedule !== undefined && !(at <= staleAfter);
  const found = {
    table: name,
    newest: shownIfAny(newest, zone),
    staleAfter: shownIfAny(staleAfter, zone),
    lastLoad: shownIfAny(millisecondsOf(summary.last_load), zone),
    refusals: refusalsOf(facts),
    gaps: gapsOf(facts),
    lagSeconds: lag?.lagSeconds ?? null,
    lagBytes: lag?.lagBytes ?? null,
    slotBytes: lag?.slotBytes ?? null,
  };
  const state = found.refusals.length ? 'refused' : isStale ? 'stale' : found.gaps.length ? 'gap' : 'ok';
  const { table, ...details } = found;
  return { table, state, detail: detailOf(found, isStale), ...details };
}
