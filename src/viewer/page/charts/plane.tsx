import * as Plot from '@observablehq/plot';
import { useCallback } from 'preact/hooks';
import type { Belief, KeyHistory, TableFacts } from '../../replies.ts';
import { typedTime } from '../../times.ts';
import { hrefOf } from '../address.ts';
import { Facts, Time, Value } from '../parts/cells.tsx';
import { Cause } from '../parts/entry.tsx';
import { cellText, entryName, MARKS, type Moment, marksOf } from '../words.ts';
import { Figure, pointable } from './figure.tsx';
import { fitted } from './text.ts';
import { MARGINS, stripeOf, type TimeAxis } from './time-axis.ts';

const HEIGHTS = { row: 68, most: 520, line: 15, gap: 1 };

interface PlaneProps {
  drawn: KeyHistory['drawn'];
  /** The log's entries, by their time. */
  causes: Map<string, Moment>;
  table: TableFacts;
  /** The places of the values in which the beliefs differ. */
  varying: number[];
  axis: TimeAxis;
}

/** Values keep the colour of the entry that brought them, however their ends move. Ordinary ones alternate in two shades. */
function painter(causes: PlaneProps['causes']): (belief: Belief, tile: ReturnType<TimeAxis['tileOf']>) => string {
  const shades = new Map<string, number>();
  return ({ values, from, broughtAt }, tile) => {
    const cause = causes.get(broughtAt);
    const mark = cause && cause.action !== 'undo' ? marksOf(cause).at(-1) : undefined;
    const version = JSON.stringify([from, values]);
    if (!shades.has(version)) shades.set(version, shades.size % 2);
    return `var(--tile-${mark ?? (tile.isNarrow ? stripeOf(tile) : shades.get(version))})`;
  };
}

/** Loads may be seconds or years apart, so each gets one row. */
function plotOf(
  { drawn: { beliefs, moments }, causes, table, varying, axis }: PlaneProps,
  width: number,
): Plot.PlotOptions {
  const rows = new Map(moments.map((time, row) => [time, row]));
  const rowHeight = Math.min(HEIGHTS.row, HEIGHTS.most / moments.length);
  const colourOf = painter(causes);
  const tiles = beliefs.map((belief) => {
    const tile = axis.tileOf(belief, width);
    const [y1, y2] = [rows.get(belief.knownFrom) ?? 0, rows.get(belief.knownTo ?? '') ?? moments.length];
    return { ...tile, belief, y1, y2, fill: colourOf(belief, tile) };
  });
  function rowName(place: number): string {
    const time = moments[Math.floor(place)] ?? '';
    const [cause, shown] = [causes.get(time), typedTime(time, table.timezone)];
    if (!cause) return shown;
    const heading = [...marksOf(cause).map((mark) => MARKS[mark]), entryName(cause), cause.undoneAt ? '(undone)' : '']
      .join(' ')
      .trim();
    return rowHeight >= 2.2 * HEIGHTS.line ? `${heading}\n${shown}` : heading;
  }
  return {
    ...MARGINS,
    marginTop: 26,
    marginBottom: 56,
    height: moments.length * rowHeight + 82,
    x: axis.scale(width),
    y: { domain: [0, moments.length] },
    marks: [
      Plot.frame({ fill: 'var(--wash)', rx: 4 }),
      axis.marks(width, 'Time at the source'),
      Plot.axisY(
        moments.map((_, row) => row + 0.5),
        {
          tickFormat: rowName,
          tickSize: 0,
          lineHeight: 1.3,
          label: 'Load time',
          labelArrow: true,
          color: 'var(--quiet)',
        },
      ),
      Plot.rect(tiles, {
        x1: 'x1',
        x2: 'x2',
        y1: 'y1',
        y2: 'y2',
        insetTop: HEIGHTS.gap,
        insetBottom: HEIGHTS.gap,
        fill: 'fill',
        className: 'tiles',
        render: pointable,
      }),
      Plot.text(
        tiles.filter(({ isNarrow }) => !isNarrow),
        {
          x: ({ x1, x2 }) => (x1 + x2) / 2,
          y: ({ y1, y2 }) => (y1 + y2) / 2,
          lineHeight: 1.25,
          text({ belief, x1, x2, y1, y2 }) {
            const values: string[] = (varying.length ? varying.map((at) => belief.values[at]) : belief.values).map(
              cellText,
            );
            const lines = (values.length + 1) * HEIGHTS.line <= (y2 - y1) * rowHeight ? values : [values.join(' · ')];
            const shown = lines.map((line) => fitted(line, x2 - x1 - 8));
            return shown.every(Boolean) ? shown.join('\n') : '';
          },
        },
      ),
    ],
  };
}

/** The times and the loads come first. The values scroll beneath them, with those that differ at the top. */
function describe(belief: Belief, { causes, table, varying }: PlaneProps) {
  const { values, from, to, knownFrom, knownTo, broughtAt, endedAt } = belief;
  const typed = (time: string) => typedTime(time, table.timezone);
  return (
    <>
      <Facts
        facts={[
          ['Valid from', <Time key="from" cell={from} />],
          ['Valid to', <Time key="to" cell={to} otherwise="open" />],
          ['Known from', <Time key="known from" cell={knownFrom} />],
          ['Known to', <Time key="known to" cell={knownTo} otherwise="still believed" />],
          ['Brought by', <Cause key="brought" entry={causes.get(broughtAt)} />],
          endedAt !== null && ['Ended by', <Cause key="ended" entry={causes.get(endedAt)} />],
        ]}
      />
      <div class="values">
        <Facts
          facts={[...new Set([...varying, ...values.keys()])].map((at) => [
            table.values[at] ?? '',
            <Value key={at} cell={values[at]} />,
          ])}
        />
      </div>
      <a href={hrefOf('rows', { table: table.name, at: typed(from), 'known-at': typed(knownFrom) })}>
        The whole table at this point
      </a>
    </>
  );
}

export function Plane(props: PlaneProps) {
  const { drawn, causes, table, varying, axis } = props;
  const plot = useCallback(
    (width: number) => plotOf({ drawn, causes, table, varying, axis }, width),
    [drawn, causes, table, varying, axis],
  );
  return (
    <Figure
      label="Beliefs on the bi-temporal plane"
      items={drawn.beliefs}
      plot={plot}
      describe={(belief) => describe(belief, props)}
      onDrag={axis.zoom}
    />
  );
}
