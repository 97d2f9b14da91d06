import * as Plot from '@observablehq/plot';
import { toMicros } from '../../../model/time.ts';
import type { KeyHistory, Version } from '../../replies.ts';
import { orderOf, typedTime } from '../../times.ts';
import { adjust } from '../address.ts';

const DAY_MICROS = 86_400_000_000;
/** The share of the width that open versions run on for. */
const OPEN_SHARE = 0.2;
const PIXELS = { character: 7, betweenTicks: 22, gap: 1, narrow: 5, stripe: 3 };

export const MARGINS = { marginLeft: 176, marginRight: 12 };

type Period = Pick<Version, 'from' | 'to'>;

/** The source's time, as the lanes and the plane share it. Its places are pixels from the left margin. */
export interface TimeAxis {
  /** Where to draw a period. It is parted from its neighbours by a gap, unless it is too narrow to have one. */
  tileOf(period: Period, width: number): { x1: number; x2: number; isNarrow: boolean };
  /** Null is the open end. A time outside the range is at its edge. */
  placeOf(time: string | null, width: number): number;
  scale(width: number): Plot.ScaleOptions;
  marks(width: number, label: string | null): Plot.Markish;
  /** Zooms to the changes on either side of a dragged range. */
  zoom(left: number, right: number, width: number): void;
}

/** Tiles that are too narrow to tell apart are striped by their place, so that they cannot pass for one long value. */
export const stripeOf = ({ x1 }: { x1: number }) => (Math.floor(x1 / PIXELS.stripe) % 2 ? 'dense' : 0);

const inner = (width: number) => width - MARGINS.marginLeft - MARGINS.marginRight;
const microsOf = (time: string) => Number(toMicros(orderOf(time)));

export function timeAxisOf(
  { versions, beliefs, from, to }: KeyHistory['drawn'],
  zone: string,
  isEven: boolean,
): TimeAxis {
  const periods = [...versions, ...beliefs];
  const all = new Set(
    [from, to, ...periods.flatMap((period) => [period.from, period.to])].flatMap((time) => time ?? []),
  );
  const micros = new Map([...all].map((time) => [time, microsOf(time)]));
  const instantOf = (time: string) => micros.get(time) ?? 0;
  const [earliest, latest] = [from ? instantOf(from) : -Infinity, to ? instantOf(to) : Infinity];
  const times = [...all].filter((time) => instantOf(time) >= earliest && instantOf(time) <= latest);
  times.sort((a, b) => instantOf(a) - instantOf(b));
  const places = new Map(times.map((time, at) => [time, isEven ? at : instantOf(time)]));
  const [start = 0, last = 0] = [places.get(times[0] ?? ''), places.get(times.at(-1) ?? '')];
  const span = last - start;
  const runOn = isEven
    ? 1
    : Math.max(span / times.length, span * (times.length > 50 ? OPEN_SHARE / 3 : OPEN_SHARE)) || DAY_MICROS;
  const isOpen = !to && periods.some((period) => period.to === null);
  const end = to && span ? last : last + (isOpen ? runOn : runOn / 4);

  function placeOf(time: string | null, width: number): number {
    const place = time === null ? end : (places.get(time) ?? (instantOf(time) < earliest ? start : end));
    return ((place - start) / (end - start)) * inner(width);
  }

  /** Ticks stand where something changed, as many as have room. */
  function ticks(width: number): Map<number, string> {
    const names = new Map<number, string>();
    let [free, half] = [-Infinity, 0];
    for (const time of times) {
      const place = placeOf(time, width);
      // Writing a time is slow, so those that could not fit anyway are passed over first.
      if (place - half < free) continue;
      const lines = typedTime(time, zone).split(' ');
      half = (Math.max(...lines.map(({ length }) => length)) * PIXELS.character) / 2;
      if (place - half < free) continue;
      names.set(place, lines.join('\n'));
      free = place + half + PIXELS.betweenTicks;
    }
    return isOpen && free < inner(width) ? names.set(inner(width), 'open') : names;
  }

  return {
    placeOf,
    tileOf(period, width) {
      const [x1, x2] = [placeOf(period.from, width), placeOf(period.to, width)];
      if (x2 - x1 < PIXELS.narrow) return { x1, x2: Math.max(x2, x1 + 1), isNarrow: true };
      return { x1: x1 + PIXELS.gap, x2: x2 - PIXELS.gap, isNarrow: false };
    },
    scale: (width) => ({ type: 'linear', domain: [0, inner(width)] }),
    marks(width, label) {
      const names = ticks(width);
      return Plot.axisX([...names.keys()], {
        tickFormat: (at: number) => names.get(at),
        label,
        labelAnchor: 'right',
        labelArrow: true,
        color: 'var(--quiet)',
      });
    },
    zoom(left, right, width) {
      const xOf = (time: string) => placeOf(time, width) + MARGINS.marginLeft;
      const first = times.findLast((time) => xOf(time) <= left) ?? times[0];
      const final = times.find((time) => time !== first && xOf(time) >= right) ?? to;
      adjust({ 'zoom-from': first && typedTime(first, zone), 'zoom-to': final && typedTime(final, zone) });
    },
  };
}
