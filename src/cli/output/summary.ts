import type { LoadSummary, SampleChange } from '../../model/results/summary.ts';
import { counted, grouped, quoted } from '../../model/words.ts';
import { escaped } from './escape.ts';
import { styled } from './streams.ts';

const LISTED_COLUMNS = 10;
const SIGNS = { added: '+', changed: '~', removed: '-' };
const KINDS = { extract: 'extract', partial: 'partial extract', changes: 'changes' };

function heading({ table, source, status, loadId, delivery, asOf, seconds, bytesBilled }: LoadSummary): string {
  const facts = [
    asOf ? `${KINDS[delivery]} as of ${asOf}` : KINDS[delivery],
    `${seconds.toFixed(2)} s`,
    ...(bytesBilled === undefined ? [] : [`${counted(bytesBilled, 'byte')} billed`]),
  ];
  return `${table}: ${status === 'dry-run' ? 'dry run' : `load ${loadId}`}, ${source} (${facts.join(', ')})`;
}

function keyCounts(summary: LoadSummary): string {
  const keys = (['new', 'changed', 'removed', 'unchanged'] as const).map((kind) => `${grouped(summary[kind])} ${kind}`);
  return `${counted(summary.rows, 'row')} read; keys: ${keys.join(', ')}`;
}

function pastCounts({ late, corrections }: LoadSummary): string[] {
  const counts = [late > 0 && counted(late, 'late row'), corrections > 0 && counted(corrections, 'correction')];
  return late + corrections === 0 ? [] : [counts.filter(Boolean).join(', ')];
}

function columnCounts({ columns }: LoadSummary): string[] {
  const changed = Object.entries(columns)
    .filter(([, count]) => count > 0)
    .sort(([, a], [, b]) => b - a);
  const listed = changed.slice(0, LISTED_COLUMNS).map(([name, count]) => `${name} (${grouped(count)})`);
  if (changed.length > listed.length) listed.push(`and ${changed.length - listed.length} more`);
  return listed.length === 0 ? [] : [`changed columns: ${listed.join(', ')}`];
}

function sampleLine({ key, change, columns }: SampleChange): string {
  const value = (cell: string | null) => (cell === null ? 'null' : /^-?[\d.]+$/.test(cell) ? cell : quoted(cell));
  const identity = Object.entries(key).map(([name, cell]) => `${name} ${value(cell)}`);
  const values = Object.entries(columns).map(([name, cells]) => {
    if (change === 'changed') return `${name} ${value(cells.old)} → ${value(cells.new)}`;
    return `${name} ${value(change === 'added' ? cells.new : cells.old)}`;
  });
  return `${SIGNS[change]} ${identity.join(', ')}${values.length > 0 ? ': ' : ''}${values.join(', ')}`;
}

/** A load's summary as text for a terminal. */
export function summaryText(summary: LoadSummary): string {
  const details = [
    keyCounts(summary),
    ...pastCounts(summary),
    ...columnCounts(summary),
    ...(summary.sample ?? []).map(sampleLine),
    ...(summary.bytesEstimated ? [`The load would be billed about ${counted(summary.bytesEstimated, 'byte')}.`] : []),
    ...(summary.status === 'dry-run' ? ['Nothing was written.'] : []),
  ];
  return `${styled(escaped(heading(summary)), 'bold')}\n${details.map((line) => `  ${escaped(line)}\n`).join('')}`;
}
