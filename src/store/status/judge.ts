/** Decides one table's state from what the queries found. Times are in milliseconds since 1970. */
import type { Definition } from '../../model/definition.ts';
import type { Gap, OpenRefusal, TableStatus } from '../../model/results/status.ts';
import { formatTime, fromMicros } from '../../model/time.ts';
import type { Cell } from '../../model/types.ts';
import { counted, grouped } from '../../model/words.ts';
import type { Cells } from '../../sql/results.ts';
import type { Lag } from '../stream/lag.ts';
import { millisecondsOf, type Schedule } from './schedule.ts';
import { type MissingValues, scopeInWords } from './scopes.ts';

/** A scope may have a million values, so only this many of their gaps are listed, the latest ones. */
const MOST_SCOPE_GAPS = 1000;
const VALUES_IN_DETAIL = 5;

/** This is all that is known about one table. Its rows come from `StatusQueries`. */
export interface TableFacts {
  name: string;
  zone: string;
  definition?: Definition;
  schedule?: Schedule;
  /** Whether each value of the table's scope is expected in every delivery. */
  checksScope: boolean;
  summary: Cells;
  lastContact: Cell;
  incidents: Cells[];
  longIntervals: Cells[];
  undoneSinceAcceptance: Cells[];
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

/** Whether the table had an as-of this early when its gaps were accepted, and no undo has made this gap since. */
function isAsAccepted({ summary, undoneSinceAcceptance }: TableFacts, before: number, after: number): boolean {
  const undone = undoneSinceAcceptance.map(({ as_of }) => millisecondsOf(as_of));
  return millisecondsOf(summary.accepted_from) <= before && !undone.some((time) => before < time && time < after);
}

/** Returns the periods without any extract. One that lay among the table's as-ofs at an acceptance is left out. */
function tableGaps(facts: TableFacts): Gap[] {
  const { schedule, summary, longIntervals, zone } = facts;
  return longIntervals.flatMap(({ previous, as_of }) => {
    const [before, after] = [millisecondsOf(previous), millisecondsOf(as_of)];
    if (after <= millisecondsOf(summary.accepted_to) && isAsAccepted(facts, before, after)) return [];
    const missing = schedule?.firstMissing(before, after);
    return missing === undefined ? [] : [{ from: shown(missing, zone), until: shown(after, zone) }];
  });
}

/**
 * Returns the gaps of single scope values, oldest first. A gap that has not ended counts only once the value is overdue,
 * because its file may just be later than the others. Once accepted, it stays accepted however long it lasts, so that a
 * branch can close.
 */
function scopeGaps(facts: TableFacts, missing: MissingValues[], at: number): Gap[] {
  const { definition, schedule, summary, zone } = facts;
  if (!definition || !schedule) return [];
  const [acceptedAt, acceptedTo] = [millisecondsOf(summary.accepted_at), millisecondsOf(summary.accepted_to)];
  const open = missing.filter(({ before, after = Infinity }) => {
    const overdueAfter = schedule.staleAfter(before);
    const wasGap = after <= acceptedTo || (overdueAfter < acceptedAt && schedule.isLaterDelivery(before, acceptedTo));
    return (after < Infinity || overdueAfter < at) && !(wasGap && isAsAccepted(facts, before, after));
  });
  const latest: Gap[][] = [];
  let room = MOST_SCOPE_GAPS;
  for (const { values, before, after } of open.sort((a, b) => b.before - a.before)) {
    if (!room) break;
    const period = { from: shown(schedule.nextDue(before), zone), until: shownIfAny(after ?? Number.NaN, zone) };
    const listed = values.toSorted().slice(0, room);
    latest.push(listed.map((value) => ({ ...period, scope: scopeInWords(definition, value) })));
    room -= listed.length;
  }
  return latest.reverse().flat();
}

function andOthers(found: unknown[]): string {
  return found.length > 1 ? `, and ${grouped(found.length - 1)} more` : '';
}

/** Names the values of some gaps, such as "no extract of branch=2, branch=7 for 2024-01-02". */
function missingValuesInWords(gaps: Gap[]): string {
  const values = [...new Set(gaps.map(({ scope }) => scope))];
  const named = values.slice(-VALUES_IN_DETAIL).sort().join(', ');
  const orMore = gaps.length === MOST_SCOPE_GAPS ? 'at least ' : '';
  const others = values.length - VALUES_IN_DETAIL;
  const all = others > 0 ? `${named} and ${orMore}${counted(others, 'other value')}` : named;
  const [first, last] = [gaps[0]?.from, gaps.at(-1)?.from];
  return first === last ? `no extract of ${all} for ${last}` : `extracts of ${all} are missing, from ${first} on`;
}

function detailOf({ refusals, gaps, newest }: Omit<TableStatus, 'state' | 'detail'>, isStale: boolean): string {
  const [ofTable, ofValues] = [gaps.filter(({ scope }) => !scope), gaps.filter(({ scope }) => scope)];
  const [refusal, gap] = [refusals.at(-1), ofTable.at(-1)];
  const problems = [
    refusal && `could not load ${refusal.source} at ${refusal.time} (${refusal.code})${andOthers(refusals)}`,
    isStale && (newest ? `nothing since ${newest}` : 'never loaded'),
    gap && `no extract for ${gap.from}${andOthers(ofTable)}`,
    ofValues.length && missingValuesInWords(ofValues),
  ];
  return problems.filter(Boolean).join('; ');
}

export function judge(facts: TableFacts, at: number, missing: MissingValues[], lag?: Lag): TableStatus {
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
    gaps: [...tableGaps(facts), ...scopeGaps(facts, missing, at)],
    lagSeconds: lag?.lagSeconds ?? null,
    lagBytes: lag?.lagBytes ?? null,
    slotBytes: lag?.slotBytes ?? null,
  };
  const state = found.refusals.length ? 'refused' : isStale ? 'stale' : found.gaps.length ? 'gap' : 'ok';
  const { table, ...details } = found;
  return { table, state, detail: detailOf(found, isStale), ...details };
}
