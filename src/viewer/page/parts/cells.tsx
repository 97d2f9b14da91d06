/** Single values, as they look in grids and beside charts. */
import { type ComponentChildren, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Cell, Entry } from '../../replies.ts';
import { typedTime } from '../../times.ts';
import { hrefOf } from '../address.ts';
import { cellText, entryName, grouped, isNumbered, type Moment, marksOf } from '../words.ts';

/** The zone of the table on show. */
export const Zone = createContext('UTC');

/** A stored value. Null and the empty text look unlike any text. */
export function Value({ cell }: { cell?: Cell }) {
  return <bdi class={cell ? 'value' : 'absent'}>{cellText(cell)}</bdi>;
}

/** Typed into a control, the text that this shows means the very same instant. */
export function Time({ cell, otherwise = '' }: { cell?: Cell; otherwise?: string }) {
  const zone = useContext(Zone);
  if (!cell) return <span class="absent">{otherwise}</span>;
  const [whole, fraction, offset] = typedTime(cell, zone).split(/(\.\d+)/);
  return (
    <time title={cell}>
      {whole}
      {fraction && <span class="quiet">{fraction}</span>}
      {offset}
    </time>
  );
}

export function Count({ count }: { count?: number }) {
  return <span class={count ? undefined : 'quiet'}>{count !== undefined && grouped(count)}</span>;
}

/** A load's source in full, as two may differ only in their folders. */
export function Source({ source }: { source?: string | null }) {
  return source ? <bdi class="value source">{source}</bdi> : null;
}

export function Badge({ kind, children = kind }: { kind: string; children?: ComponentChildren }) {
  return <span class={`badge ${kind}`}>{children}</span>;
}

export function Badges({ entry }: { entry: Entry }) {
  return [...marksOf(entry), ...(entry.undoneAt ? ['undone'] : [])].map((kind) => <Badge key={kind} kind={kind} />);
}

/** An entry that has no page of its own leads to the table as it was then known. */
export function entryHref(entry: Entry): string {
  const { table, loadId, action, time } = entry;
  if (!isNumbered(entry)) return hrefOf('rows', { table, 'known-at': time });
  return hrefOf('load', { table, load: String(loadId), undo: action === 'undo' ? 'true' : undefined });
}

export function EntryLink({ entry }: { entry: Moment }) {
  return (
    <>
      <a href={entryHref(entry)}>{entryName(entry)}</a>
      <Badges entry={entry} />
    </>
  );
}

export type Fact = [string, ComponentChildren];

export function Facts({ facts }: { facts: (Fact | false | null | undefined)[] }) {
  return (
    <dl>
      {facts.map(
        (fact, at) =>
          fact && (
            <div key={at}>
              <dt>{fact[0]}</dt>
              <dd>{fact[1]}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
