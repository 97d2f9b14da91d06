import * as Plot from '@observablehq/plot';
import { useCallback, useMemo } from 'preact/hooks';
import type { Cell, TableFacts, Version } from '../../replies.ts';
import { Facts, Time, Value } from '../parts/cells.tsx';
import { cellText } from '../words.ts';
import { Figure, pointable } from './figure.tsx';
import { fitted } from './text.ts';
import { MARGINS, stripeOf, type TimeAxis } from './time-axis.ts';

/** A lane with a line keeps its top for the labels. */
const HEIGHTS = { plain: 30, withLine: 96, labels: 28, belowLine: 8, between: 6, axis: 40 };

/** A period in which one column kept its value. */
interface Bar extends Pick<Version, 'from' | 'to'> {
  name: string;
  value: Cell;
  /** Its number among the bars of its lane. */
  number: number;
}

interface Lane {
  name: string;
  bars: Bar[];
  top: number;
  bottom: number;
  /** The lowest and highest value of a number that changes. Such a lane is drawn as a line. */
  extremes?: [string, string];
}

function barsOf(name: string, versions: Version[], cellOf: (version: Version) => Cell): Bar[] {
  const bars: Bar[] = [];
  for (const version of versions) {
    const [last, value] = [bars.at(-1), cellOf(version)];
    if (last?.to === version.from && last.value === value) last.to = version.to;
    else bars.push({ name, value, from: version.from, to: version.to, number: bars.length });
  }
  return bars;
}

const numberOf = (value: Cell) => (value !== null && Number.isFinite(Number(value)) ? Number(value) : Number.NaN);

function extremesOf(bars: Bar[]): Lane['extremes'] {
  const values = bars.flatMap(({ value }) => (Number.isNaN(numberOf(value)) ? [] : String(value)));
  values.sort((a, b) => Number(a) - Number(b));
  const [lowest = '', highest = ''] = [values[0], values.at(-1)];
  return Number(lowest) < Number(highest) ? [lowest, highest] : undefined;
}

function lanesOf({ versions, table, columns, isNumeric }: LanesProps): Lane[] {
  const contents = columns.map((at) => {
    const name = table.values[at] ?? '';
    const bars = barsOf(name, versions, ({ values }) => values[at] ?? null);
    return { name, bars, extremes: isNumeric[at] ? extremesOf(bars) : undefined };
  });
  let top = 0;
  const presence = { name: 'Key', bars: barsOf('Key', versions, () => 'present'), extremes: undefined };
  return (contents.length ? contents : [presence]).map((lane) => {
    const placed = { ...lane, top, bottom: top + (lane.extremes ? HEIGHTS.withLine : HEIGHTS.plain) };
    top = placed.bottom + HEIGHTS.between;
    return placed;
  });
}

/** A step line, which is broken where the key is absent or the value is null, and the values at its top and bottom. */
function lineOf({ bars, top, bottom, extremes }: Lane, axis: TimeAxis, width: number): Plot.Markish {
  if (!extremes) return null;
  const [lowest, highest] = extremes.map(Number) as [number, number];
  const [floor, ceiling] = [bottom - HEIGHTS.belowLine, top + HEIGHTS.labels];
  const yOf = (value: Cell) => floor + ((numberOf(value) - lowest) / (highest - lowest)) * (ceiling - floor);
  const points = bars.flatMap(({ from, to, value }, at) => [
    ...(bars[at - 1]?.to === from ? [] : [[0, Number.NaN]]),
    [axis.placeOf(from, width), yOf(value)],
    [axis.placeOf(to, width), yOf(value)],
  ]);
  return [
    Plot.line(points, { stroke: 'var(--accent)', strokeWidth: bars.length > width / 4 ? 1 : 1.75, className: 'line' }),
    Plot.text(extremes, {
      x: 0,
      y: yOf,
      dx: -8,
      text: (value) => fitted(value, MARGINS.marginLeft - 16, '11px'),
      textAnchor: 'end',
      fontSize: 11,
      fill: 'var(--quiet)',
    }),
  ];
}

function plotOf(lanes: Lane[], axis: TimeAxis, width: number): Plot.PlotOptions {
  const tiles = lanes.flatMap(({ bars, top, bottom, extremes }) =>
    bars.map((bar) => {
      const tile = axis.tileOf(bar, width);
      // Behind a line, the tiles stay pale.
      const shade = extremes ? 1 : tile.isNarrow ? stripeOf(tile) : bar.number % 2;
      return { ...tile, top, bottom, bar, fill: bar.value === null ? 'var(--wash)' : `var(--tile-${shade})` };
    }),
  );
  const height = lanes.at(-1)?.bottom ?? 0;
  const firstLine = ({ top }: { top: number }) => top + HEIGHTS.plain / 2;
  return {
    ...MARGINS,
    marginTop: 0,
    marginBottom: HEIGHTS.axis,
    height: height + HEIGHTS.between + HEIGHTS.axis,
    x: axis.scale(width),
    y: { domain: [height + HEIGHTS.between, 0], axis: null },
    marks: [
      axis.marks(width, null),
      Plot.text(lanes, {
        x: 0,
        y: (lane) => firstLine(lane) - (lane.extremes ? 4 : 0),
        dx: -8,
        textAnchor: 'end',
        text: ({ name }) => fitted(name, MARGINS.marginLeft - 16),
      }),
      Plot.rect(tiles, {
        x1: 'x1',
        x2: 'x2',
        y1: 'top',
        y2: 'bottom',
        fill: 'fill',
        className: 'tiles',
        render: pointable,
      }),
      lanes.map((lane) => lineOf(lane, axis, width)),
      Plot.text(
        tiles.filter(({ isNarrow }) => !isNarrow),
        {
          x: 'x1',
          y: firstLine,
          dx: 6,
          textAnchor: 'start',
          text: ({ bar, x1, x2 }) => fitted(cellText(bar.value), x2 - x1 - 10),
        },
      ),
    ],
  };
}

interface LanesProps {
  versions: Version[];
  table: TableFacts;
  /** The places of the values to draw. */
  columns: number[];
  isNumeric: boolean[];
}

function describe({ name, value, from, to }: Bar) {
  return (
    <Facts
      facts={[
        [name, <Value key="value" cell={value} />],
        ['From', <Time key="from" cell={from} />],
        ['To', <Time key="to" cell={to} otherwise="open" />],
      ]}
    />
  );
}

export function Lanes({ versions, table, columns, isNumeric, axis }: LanesProps & { axis: TimeAxis }) {
  const lanes = useMemo(() => lanesOf({ versions, table, columns, isNumeric }), [versions, table, columns, isNumeric]);
  const bars = useMemo(() => lanes.flatMap((lane) => lane.bars), [lanes]);
  const plot = useCallback((width: number) => plotOf(lanes, axis, width), [lanes, axis]);
  const first = (lanes[0]?.bars.length ?? 1) - 1;
  return (
    <Figure
      label="Each column's values over time"
      items={bars}
      plot={plot}
      describe={describe}
      first={first}
      onDrag={axis.zoom}
    />
  );
}
