import type { Cell, Entry } from '../replies.ts';

export { counted, grouped } from '../../model/words.ts';

export function cellText(cell: Cell | undefined): string {
  return cell === '' ? '""' : (cell ?? 'null');
}

/** A moment of the log. An undo of several loads has an entry for each, and is named by the first and the last. */
export interface Moment extends Entry {
  firstLoadId?: number | null;
}

/** Entries, oldest first, by their time. */
export function momentsOf(entries: Entry[]): Map<string, Moment> {
  const moments = new Map<string, Moment>();
  for (const entry of entries) {
    const earlier = moments.get(entry.time);
    moments.set(
      entry.time,
      earlier ? { ...entry, source: null, firstLoadId: earlier.firstLoadId ?? earlier.loadId } : entry,
    );
  }
  return moments;
}

const NUMBERED: Record<string, string> = { load: 'Load', amend: 'Amendment', undo: 'Undo of load' };
const UNNUMBERED: Record<string, string> = { erase: 'Erasure', rebuild: 'Rebuild', drop: 'Drop' };

/** Whether an entry changed what is believed, and so has a page. */
export const isNumbered = ({ action }: Entry) => action in NUMBERED;

export function entryName({ action, loadId, firstLoadId }: Moment): string {
  if (firstLoadId) return `Undo of loads ${firstLoadId} to ${loadId}`;
  return action in NUMBERED ? `${NUMBERED[action]} ${loadId}` : (UNNUMBERED[action] ?? action);
}

export function deliveryName({ delivery, isScoped }: Entry): string | null {
  return isScoped ? 'extract of a part' : delivery;
}

/** The ways in which a log entry can reach into the past. */
export const MARKS = { late: '◆', correction: '▲', amendment: '●', undo: '✕' };

export type Mark = keyof typeof MARKS;

export function marksOf({ action, counts }: Entry): Mark[] {
  if (action === 'undo') return ['undo'];
  if (action === 'amend') return ['amendment'];
  return [...(counts.late_rows ? ['late' as const] : []), ...(counts.corrections ? ['correction' as const] : [])];
}

export function beliefPhrase(parameters: URLSearchParams): string {
  const knownAt = parameters.get('known-at');
  return knownAt ? `as it was known at ${knownAt}` : 'as it is known now';
}
