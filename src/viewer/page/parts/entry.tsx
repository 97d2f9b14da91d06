/** What the log says of one entry. */
import type { CountName, Entry } from '../../replies.ts';
import { deliveryName } from '../words.ts';
import { Count, EntryLink, type Fact, Source, Time } from './cells.tsx';

export const COUNT_NAMES: Record<CountName, string> = {
  rows_read: 'Rows',
  keys_new: 'New',
  keys_changed: 'Changed',
  keys_removed: 'Removed',
  keys_unchanged: 'Unchanged',
  late_rows: 'Late rows',
  corrections: 'Corrections',
};

/** The source time of an extract, or the first and last of a load of changes. */
export function Covers({ entry: { covers } }: { entry: Entry }) {
  return (
    <>
      <Time cell={covers[0]} />
      {covers[1] && ' to '}
      <Time cell={covers[1]} />
    </>
  );
}

/** The entry behind a part of a belief, with its source, or its note if a person made it. */
export function Cause({ entry }: { entry?: Entry }) {
  if (!entry) return null;
  const detail = entry.action === 'load' ? entry.source : entry.note;
  return (
    <>
      <EntryLink entry={entry} />{' '}
      <span class="quiet">
        <Source source={detail} />
      </span>
    </>
  );
}

export function entryFacts(entry: Entry): Fact[] {
  const { action, time, undoneAt, covers, source, user, note } = entry;
  const facts: (Fact | false | null | '')[] = [
    source && ['Source', <Source key="source" source={source} />],
    [action === 'load' ? 'Loaded' : 'Made', <Time key="time" cell={time} />],
    undoneAt && ['Undone', <Time key="undone" cell={undoneAt} />],
    covers.length > 0 && ['As of', <Covers key="covers" entry={entry} />],
    deliveryName(entry) !== null && ['Kind', deliveryName(entry)],
    user && ['By', <bdi key="user">{user}</bdi>],
    note && ['Note', <Source key="note" source={note} />],
  ];
  return facts.filter((fact) => Array.isArray(fact));
}

export function countFacts({ counts }: Entry): Fact[] {
  return Object.entries(COUNT_NAMES).flatMap(([field, name]): Fact[] => {
    const count = counts[field as CountName];
    return count ? [[name, <Count key={field} count={count} />]] : [];
  });
}
