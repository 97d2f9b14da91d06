import * as Plot from '@observablehq/plot';
import { useCallback, useMemo, useState } from 'preact/hooks';
import type { CountName, Entry } from '../../replies.ts';
import { EntryLink, Facts } from '../parts/cells.tsx';
import { countFacts, entryFacts } from '../parts/entry.tsx';
import { grouped, MARKS, type Mark, marksOf } from '../words.ts';
import { Figure, pointable } from './figure.tsx';

export const KINDS = { keys_new: 'added', keys_changed: 'changed', keys_removed: 'removed' };
/** So that a few loads are not drawn as walls. */
const FEWEST_PLACES = 12;
/** A load this many times as large as any other would flatten them. */
const TOWERING = 5;
/** The opacity of a load that has been undone. */
export const FADED = 0.3;

const isLoad = (entry?: Entry) => entry?.action === 'load' || entry?.action === 'amend';
export const countOf = (entry: Entry, field: string) => (isLoad(entry) && entry.counts[field as CountName]) || 0;
export const totalOf = (entry: Entry) => Object.keys(KINDS).reduce((sum, field) => sum + countOf(entry, field), 0);

function plotOf(entries: Entry[], width: number, ceiling: number): Plot.PlotOptions {
  const places = Math.max(entries.length, FEWEST_PLACES);
  const bars = entries.flatMap((entry, x) => {
    // A bar that is cut short keeps its proportions.
    const shrink = Math.min(1, ceiling / (totalOf(entry) || 1));
    return Object.entries(KINDS).map(([field, kind]) => ({
      x,
      y: countOf(entry, field) * shrink,
      fill: `var(--${kind})`,
      opacity: entry.undoneAt ? FADED : 1,
    }));
  });
  const tops = entries.map((entry, x) => ({ x, y: Math.min(totalOf(entry), ceiling), entry }));
  const cut = tops.filter(({ entry }) => totalOf(entry) > ceiling);
  const marked = tops.flatMap((top) => marksOf(top.entry).map((mark) => ({ ...top, mark })));
  const every = [1, 2, 5, 10, 20].find((step) => step >= (places * 44) / width) ?? 50;
  return {
    height: 240,
    marginLeft: 64,
    marginTop: 36,
    marginBottom: 40,
    x: {
      type: 'band',
      domain: Array.from({ length: places }, (_, x) => x),
      padding: places > 60 ? 0.15 : 0.3,
      round: false,
    },
    y: { domain: [0, ceiling] },
    marks: [
      Plot.gridY({ ticks: Math.min(4, ceiling), stroke: 'var(--line)', strokeOpacity: 1 }),
      Plot.axisY({ ticks: Math.min(4, ceiling), tickFormat: grouped, tickSize: 0, label: null, color: 'var(--quiet)' }),
      Plot.axisX(
        tops.map(({ x }) => x).filter((x) => isLoad(entries[x]) && Number(entries[x]?.loadId) % every === 0),
        {
          tickFormat: (x: number) => String(entries[x]?.loadId),
          tickSize: 0,
          label: 'Load number',
          labelAnchor: 'left',
          color: 'var(--quiet)',
        },
      ),
      Plot.barY(bars, { x: 'x', y: 'y', fill: 'fill', fillOpacity: { value: 'opacity', scale: null } }),
      Plot.barY(cut, { x: 'x', y1: ceiling * 0.88, y2: ceiling * 0.91, fill: 'var(--card)' }),
      Plot.text(cut, { x: 'x', y: 'y', dy: -24, text: ({ entry }) => grouped(totalOf(entry)), fill: 'var(--quiet)' }),
      ...(Object.keys(MARKS) as Mark[]).map((mark) =>
        Plot.text(
          marked.filter((one) => one.mark === mark),
          {
            x: 'x',
            y: 'y',
            dy: -10,
            text: ({ entry }) =>
              marksOf(entry)
                .map((own) => MARKS[own])
                .join(''),
            fill: `var(--${mark})`,
          },
        ),
      ),
      Plot.barY(tops, {
        x: 'x',
        y1: 0,
        y2: ceiling,
        insetLeft: -1,
        insetRight: -1,
        fill: 'transparent',
        className: 'columns',
        render: pointable,
      }),
    ],
  };
}

function describe(entry: Entry) {
  return (
    <>
      <h3>
        <EntryLink entry={entry} />
      </h3>
      <Facts facts={[...entryFacts(entry), ...countFacts(entry)]} />
    </>
  );
}

export function LoadsChart({ newestFirst }: { newestFirst: Entry[] }) {
  const entries = useMemo(() => newestFirst.toReversed(), [newestFirst]);
  const [isCut, setCut] = useState(true);
  const [tallest = 0, second = 0] = entries.map(totalOf).sort((a, b) => b - a);
  const towers = second > 0 && tallest > second * TOWERING;
  const ceiling = towers && isCut ? Math.ceil(second * 1.3) : Math.max(tallest, 1);
  const plot = useCallback((width: number) => plotOf(entries, width, ceiling), [entries, ceiling]);
  return (
    <>
      <Figure label="Keys changed by each load" items={entries} plot={plot} describe={describe} />
      <p class="legend">
        {Object.values(KINDS).map((kind) => (
          <span key={kind}>
            <b class={kind}>■</b> {kind === 'added' ? 'new' : kind}
          </span>
        ))}
        {Object.entries(MARKS).map(([mark, symbol]) => (
          <span key={mark}>
            <b class={mark}>{symbol}</b> {mark}
          </span>
        ))}
        <span>
          <b class="changed faded">■</b> undone
        </span>
        {towers && (
          <label>
            <input type="checkbox" checked={isCut} onChange={() => setCut(!isCut)} /> Cut the tallest bar short
          </label>
        )}
      </p>
    </>
  );
}
